//! phy programs outside the runner: their exit codes, their size, and other people's tools.

use std::fmt::Write;

use xtask::bench::harness::{Bench, Contender};
use xtask::platform::available;

use super::module;
use crate::project::{LACEC, Project, WORKSPACE};

fn entry(body: &str) -> Project {
    Project::with("a.phy", module("", "", "", "", body))
}

#[test]
fn a_native_program_exits_with_its_result_or_says_why_not() {
    let run = |project: Project| project.run("lacec run --source L25 a.phy");
    let outcome = run(entry("(Return (IntVal 42))"));
    assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(42), ""));
    run(entry("(Unreachable)")).fails(70, "a.phy:5: trap: unreachable");
    run(entry("(Return\n(Mod (Int 1) (Nil) (Nil)))")).fails(70, "a.phy:6: trap: division by zero");
    run(entry("(Return (Call (Type 0) (Nil)))")).fails(70, "nil procedure");
    run(entry("(Raise (IntVal 7) (Unwind))")).fails(1, "unhandled exception: 7");
    let empty = Project::with("a.phy", "(Module (TypeDefs) (GlobalDefs) (ProcDefs))");
    run(empty).fails(1, "nothing to run");
}

#[test]
fn clearing_a_large_global_takes_no_memory() {
    let array = "(Array 1048576000 1 1048576000 (UInt 1))";
    let global = "(GlobalLoc (Type 1) (Data (Type 1)))";
    let body = "(Clear (Addr (Global 0)) (IntVal 1048576000)) (Return (IntVal 0))";
    let project = Project::with("a.phy", module(array, global, "", "", body));
    project.run("lacec build --source L25 a.phy").success();
    let bench = Bench {
        workspace: &WORKSPACE,
        folder: &project.path("."),
        input: None,
        tenfold: None,
        rounds: None,
        counts_cpu: false,
    };
    let [run] = bench
        .measure(1, [Contender::new(project.command(project.path("a")))])
        .unwrap();
    assert!(run.megabytes < 500.0, "{} MB", run.megabytes);
}

#[test]
fn a_byte_order_mark_crlf_and_trailing_spaces_are_fine() {
    let text = format!(
        "\u{feff}discard \"\"\"\n\"\"\"\n{}\n",
        module("", "", "", "", "(Return\t(IntVal 5))")
    );
    let project = Project::with("a.phy", text.replace('\n', " \r\n"));
    let outcome = project.run("lacec run --runner --source=L25 a.phy");
    assert_eq!(outcome.success(), "(Done 5)\n");
}

#[test]
fn a_program_holds_only_the_imports_that_it_uses() {
    let imports = r#"(Import (Type 0) "pe.paramCount") (Import (Type 0) "cio.fopen")"#;
    let source = module("", "", imports, "", "(Return (Call (Proc 0)))");
    let project = Project::with("a.phy", source);
    let ir = project.run("lacec emit --source L25 a.phy").success();
    assert!(ir.contains("@phy_pe_paramCount"));
    for absent in ["paramStr", "phy_cio", "phy_core", "phy_done_float"] {
        assert!(!ir.contains(absent), "{absent}");
    }
}

#[test]
fn phys_spelling_writes_one_file_and_times_the_passes() {
    let project = entry("(Return (IntVal 42))");
    let line = "lacec --source:L25 --target:llvm --measure c a.phy";
    let times = project.run(line).success();
    let rows = times.lines().map(|row| row.split_once(',').unwrap());
    let (mut passes, seconds): (Vec<&str>, Vec<&str>) = rows.unzip();
    passes.sort_unstable();
    let expected = [
        "check", "lower", "read", "runtime", "ssa", "verify", "write",
    ];
    assert_eq!(passes, expected);
    assert!(seconds.iter().all(|cell| cell.parse::<f64>().is_ok()));
    assert_eq!(project.list("."), ["a.phy", "out.ll"]);
}

#[test]
#[ignore = "needs llvm-19 and clang-19"]
fn that_file_builds_with_llvms_own_tools() {
    if !available("llc-19").unwrap() || !available("clang-19").unwrap() {
        return;
    }
    let project = entry("(Return (IntVal 42))");
    for line in [
        "lacec --source:L25 --target:llvm c a.phy",
        "llvm-as-19 out.ll -o out.bc",
        "llc-19 -O2 -relocation-model=pic -filetype=obj out.bc -o out.o",
        "clang-19 out.o -o program",
    ] {
        project.run(line).success();
    }
    assert_eq!(project.run("./program").code, Some(42));
}

#[test]
fn c_sees_the_exports() {
    if !available("cc").unwrap() {
        return;
    }
    let source = r#"(Module
        (TypeDefs (ProcTy (Int 4)) (ProcTy (Int 1) (Int 1)))
        (GlobalDefs (GlobalDef (Int 2) (IntVal -3)) (GlobalLoc (Int 4) (Data (Int 4) "\x05")))
        (ProcDefs
          (Import (Type 0) "from.c")
          (ProcDef (Type 1) (Params (Local 0)) (Locals (Int 1))
            (Return (Neg (Int 1) (Copy (Local 0)))))
          (ProcDef (Type 0) (Params) (Locals)
            (Return (Add (Int 4) (Call (Proc 0)) (Copy (Global 1))))))
        (List (Export "module.negate" (Proc 1)) (Export "three" (Global 0))
              (Export "counter" (Global 1))))"#;
    let project = Project::with("a.phy", source);
    let caller = "extern short three; extern int counter; signed char module_negate(signed char);
        int from_c(void) { counter *= 2; return module_negate(three); }";
    project.write("caller.c", caller);
    project.run("cc -c caller.c").success();
    let outcome = project.run("lacec run --source L30 a.phy caller.o");
    assert_eq!(outcome.code, Some(13), "{outcome:?}");
}

/// Procedures of 9,000 statements and 1,900 locals, as skully writes them.
#[test]
fn a_large_module_is_split_and_still_works() {
    const LOCALS: usize = 1900;
    let mut body = String::new();
    for step in 0..2250 {
        let (local, taken, next) = (step % LOCALS, 2 * step, 2 * step + 1);
        let sum = format!("(Add (Int 8) (Copy (Global 0)) (Copy (Local {local})))");
        writeln!(
            body,
            "(Branch (Copy (Global 0)) (Goto {next}) (Goto {taken})) (Join {taken}) \
             (Asgn (Local {local}) {sum}) (Join {next})"
        )
        .unwrap();
    }
    for local in 0..LOCALS {
        let sum = format!("(Add (Int 8) (Copy (Global 1)) (Copy (Local {local})))");
        writeln!(body, "(Asgn (Global 1) {sum})").unwrap();
    }
    let locals = "(Int 8)".repeat(LOCALS);
    let procedure =
        format!("(ProcDef (Type 0) (Params) (Locals {locals}) (Stmts {body} (Return (Nil))))");
    let source = module(
        "",
        r#"(GlobalLoc (Int 8) (Data (Int 8) "\x01")) (GlobalLoc (Int 8) (Data (Int 8)))"#,
        &procedure.repeat(2),
        "",
        "(Call (Proc 0)) (Call (Proc 1)) (Return (Copy (Global 1)))",
    );
    let project = Project::with("a.phy", source);
    let emit = "lacec emit --source L25 a.phy --units units";
    project.run(emit).success();
    let mut pieces = project.list("units");
    pieces.retain(|name| name.starts_with("phy"));
    assert!(pieces.len() > 1, "{pieces:?}");
    let outcome = project.run("lacec run --runner --source L25 a.phy");
    assert_eq!(outcome.success(), "(Done 4500)\n");
}

/// skully's cleanup code: each handler frees one local, and raises to the handler before it.
#[test]
fn a_long_chain_of_handlers_takes_little_memory() {
    const LENGTH: usize = 10_000;
    let mut body = String::new();
    for step in 1..=LENGTH {
        let call = format!("(CheckedCallAsgn (Local {step}) (Proc 0) (Goto {step}))");
        writeln!(body, "(Asgn (Local {step}) (Copy (Global 0))) {call}").unwrap();
    }
    body += "(Return (Nil))";
    for step in (1..=LENGTH).rev() {
        let free = format!("(Asgn (Global 0) (Copy (Local {step})))");
        let raise = format!("(Raise (Nil) (Goto {}))", step - 1);
        writeln!(body, "(Except {step} (Local 0)) {free} {raise}").unwrap();
    }
    let source = module(
        "",
        "(GlobalLoc (Int 8) (Data (Int 8)))",
        "(ProcDef (Type 0) (Params) (Locals) (Stmts (Raise (Nil) (Unwind))))",
        &"(Int 8)".repeat(LENGTH + 1),
        &(body + "(Except 0 (Local 0)) (Unreachable)"),
    );
    let limited = r#"sh -c 'ulimit -v 1000000 && "$LACEC" emit --source L25 a.phy -o a.ll'"#;
    let project = Project::with("a.phy", source);
    let outcome = project.run_with(limited, |shell| shell.env("LACEC", &*LACEC));
    outcome.success();
}
