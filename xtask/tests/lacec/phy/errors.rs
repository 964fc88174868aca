//! Bad input gets its place and its cause. `^` marks the place, and is removed.

use super::module;
use crate::project::Project;

#[track_caller]
fn refused(level: &str, marked: &str, message: &str) {
    let (before, after) = marked.split_once('^').unwrap();
    let line = before.matches('\n').count() + 1;
    let column = before.rsplit('\n').next().unwrap().chars().count() + 1;
    let project = Project::with("bad.phy", format!("{before}{after}"));
    let outcome = project.run(&format!("lacec emit --source {level} bad.phy -o bad.ll"));
    outcome.fails(1, &format!("bad.phy:{line}:{column}: error: {message}"));
    assert_eq!(project.list("."), ["bad.phy"]);
}

/// Reads lines of the form `CODE => MESSAGE`.
fn cases(table: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = table.trim().lines();
    lines.map(|line| line.trim_start().split_once(" => ").unwrap())
}

/// The locals are an integer, a float, a record and an array; global 0 is a constant.
fn with_body(body: &str) -> String {
    module(
        "(Record 16 8 (Field 0 (Int 8)) (Field 8 (Ptr))) (Array 8 4 2 (Int 4)) (ProcTy (Void) (Ptr))",
        "(GlobalDef (Int 8) (IntVal 1))",
        r#"(Import (Type 3) "free")"#,
        "(Int 8) (Float 8) (Type 1) (Type 2)",
        &format!("{body} (Unreachable)"),
    )
}

#[test]
fn syntax() {
    let table = r#"
        ^ => expected `(Module ...)`, but the file ends
        (Module ^(TypeDefs => this `(TypeDefs` is never closed
        (Module) ^) => expected the end of the file
        ^) => this `)` closes nothing
        (Module (^TypeDef)) => unknown node `TypeDef`; did you mean `TypeDefs`?
        (Module (^)) => expected the name of a node
        (Module ^maybe) => expected a node, a number or a string, found `maybe`
        (Module "é" ^"abc) => this string is never closed
        (IntVal ^9223372036854775808) => this integer does not fit in 64 signed bits
        (IntVal ^1.5) => expected an integer, found `1.5`
        (IntVal 1 ^2) => expected `)`: `IntVal` holds one value
        (FloatVal ^1e) => expected a float, found `1e`
        ^(Local -1) => `(Local -1)` is out of range
        ^discard """ => a `discard` header needs `--runner`
        ^(TypeDefs) => expected `Module`, found `TypeDefs`
        ^(Module (TypeDefs) (GlobalDefs)) => `Module` has too few operands: it lacks a `ProcDefs`
    "#;
    for (code, message) in cases(table) {
        refused("L25", code, message);
    }
}

#[test]
fn statements() {
    let table = "
        (Drop (Copy ^(Local 4))) => local 4 is out of range: there are 4
        (Drop (Copy ^(Global 1))) => global 1 is out of range
        (Call ^(Proc 2)) => procedure 2 is out of range
        (Drop (Load ^(Type 4) (Nil))) => type 4 is out of range
        (Drop (Copy (Field (Local 2) ^2))) => field 2 is out of range
        ^(Goto 7) => missing label 7
        (Join 1) ^(Join 1) => duplicate label 1
        ^(Goto 1) (Except 1 (Local 0)) => label 1 is an `Except`
        (Raise (Nil) ^(Goto 1)) (Join 1) => an exception goes to an `Except`
        ^(Except 1 (Local 0)) => control falls into this `Except`
        (Drop ^(Add (Int 8) (IntVal 1))) => `Add` has too few operands: it lacks an expression
        (Drop (Nil) ^(Nil)) => `Drop` has too many operands
        ^(Call (Proc 0)) => expected 1 arguments, found 0
        ^(IntVal 1) => expected a statement of L25, found `IntVal`
        (Drop ^(Local 0)) => expected an expression, found `Local`
        (Drop (Load (Int 8) ^1.5)) => expected a pointer, found a float
        (Call (Proc 0) ^(Copy (Local 1))) => expected a pointer, found a float
        (Asgn (Local 1) ^(IntVal 1)) => expected a float, found an integer
        (Branch ^1.0 (Goto 1) (Goto 1)) (Join 1) => expected an integer, found a float
        (Asgn (Local 2) ^(Copy (Local 3))) => expected a record or union of 16 bytes, found an array
        (Drop (Copy (Field ^(Local 3) 0))) => expected a record or union, found an array
        (Drop (Copy (At (Local 0) ^(IntVal 0)))) => this indexes an array, but follows an integer
        (Drop (Shl ^(Float 8) 1.0 1.0)) => `Shl` takes integers, not floats
        (Drop (Neg ^(Type 1) (Copy (Local 2)))) => expected a numeric type
        (Drop ^(Zext (Int 8) (Float 8) 1.0)) => `Zext` cannot turn a float into an integer
        (Drop ^(Reinterp (Int 4) (Float 8) 1.0)) => `Reinterp` cannot turn a float into an integer of
        (Drop (Neg ^(Int 3) (IntVal 1))) => an integer has 1, 2, 4 or 8 bytes, not 3
        (Asgn (Local 0) ^(Call (Proc 0) (Nil))) => expected a value
        (Call ^(Type 1) (Nil)) => expected a procedure type
        (Drop (Load ^(Type 3) (Nil))) => expected the type of a value
        (Asgn ^(Global 0) (IntVal 1)) => global 0 is a `GlobalDef`
        ^(Return) => the procedure gives an integer, but this `Return` has no operand
        (Select (Int 8) (IntVal 1) (Choice ^1.0 (Goto 1))) (Join 1) => expected an integer, found a
        ^(Break 0) => L25 has no `Break`; L30 is the lowest level with it
        (Drop ^(Offset (Nil) (IntVal 1) (IntVal 1))) => L25 has no `Offset`; L2 is the highest
    ";
    for (code, message) in cases(table) {
        refused("L25", &with_body(code), message);
    }
    let no_construct = with_body("(Block ^(Break 1))");
    refused("L30", &no_construct, "depth 1 is out of range");
    refused("L30", &with_body("^(Join 1)"), "L30 has no `Join`");
}

#[test]
fn definitions() {
    let table = r#"
        L3 (Record 8 8 (Field 0 ^(Type 1))) | | => type 1 contains itself
        L3 (Array 8 8 1 (Type 2)) (Union 8 8 ^(Type 1)) | | => type 1 contains itself
        L3 (Array ^-1 8 1 (Int 1)) | | => the size -1 is out of range
        L0 ^(Int 8) | | => L0 has no `Int` among the `TypeDefs`
        L0 (ProcTy ^(Ptr)) | | => L0 has no `Ptr`
        L0 | (GlobalDef (Int 8) ^1.5) | => expected an integer, found a float
        L6 (Array 3000000000 1 1 (Int 1)) | ^(GlobalLoc (Type 1) (Data (Type 1))) | => 3000000000 bytes
        L3 (Union 1 1 (Int 1)) (ProcTy (Type 1)) | | (Import ^(Type 2) "f") => L3 has no aggregate as
        L0 | | (ProcDef (Type 0) 8 (Locals) (List (Block ^(Params) (Return)))) => expected 1 parameters
        L2 | | (ProcDef (Type 0) (Locals) (List ^(Block (Params)))) => this block does not end with
        L2 | | (ProcDef (Type 0) (Locals) (List (Block (Params) ^(Goto 1)))) => missing label 1
        L2 | | (ProcDef (Type 0) (Locals) (List (Block (Params) (Return ^1.0)))) => expected an integer
        L25 | | (ProcDef (Type 0) (Params) (Locals) ^(Stmts (Join 0))) => control can reach the end
        L30 | | (ProcDef (Type 0) (Params) (Locals) ^(Loop (Break 0))) => control can reach the end
        L0 | | (Import (Type 0) ^"a b")) (List (Export "f" (Proc 0)) => a name cannot hold spaces
        L0 | | (Import (Type 0) "a")) (List (Export ^"main" (Proc 0)) => the name `main` is taken
    "#;
    for (code, message) in cases(table) {
        let (level, code) = code.split_once(' ').unwrap();
        let [types, globals, procedures] = code.split('|').collect::<Vec<_>>()[..] else {
            panic!("{code}")
        };
        let source = format!(
            "(Module (TypeDefs (ProcTy (Int 8)) {types}) (GlobalDefs {globals}) (ProcDefs {procedures}))"
        );
        refused(level, &source, message);
    }
}

#[test]
fn nesting_works_up_to_its_limit_and_is_refused_past_it() {
    let nested = |depth: usize| {
        let (open, close) = ("(Not ".repeat(depth), ")".repeat(depth));
        module("", "", "", "", &format!("(Return {open}(Nil){close})"))
    };
    let chained = |length: usize| {
        let link = |index: usize| format!("(Union 1 1 (Type {}))", index + 1);
        let types: String = (1..length).map(link).collect();
        module(&(types + "(Int 1)"), "", "", "", "(Return (IntVal 1))")
    };
    for (source, refusal) in [
        (nested(1993), None),
        (nested(1_000_000), Some("nodes are nested more than 2000")),
        (chained(2000), None),
        (chained(100_000), Some("types are nested more than 2000")),
    ] {
        let outcome = Project::with("deep.phy", source).run("lacec run --source L25 deep.phy");
        match refusal {
            Some(message) => outcome.fails(1, message),
            None => assert_eq!((outcome.code, outcome.stderr.as_str()), (Some(1), "")),
        }
    }
}
