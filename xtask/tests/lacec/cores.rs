//! A second core changes nothing that `lacec` writes, and its failures are `lacec`'s.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::project::{Outcome, Project, WORKSPACE};

/// Runs `lacec` on one core and on two, which `-j 2` asks for even where there is only one.
fn alike(project: &Project, arguments: &str) -> Outcome {
    let [one, two] = [1, 2].map(|cores| project.run(&format!("lacec {arguments} -j {cores}")));
    assert_eq!((one.code, &one.stderr), (two.code, &two.stderr));
    assert!(one.stdout == two.stdout, "`{arguments}` gives two outputs");
    two
}

#[test]
fn lacec_is_translated_alike() {
    let project = Project::with("empty", "");
    let source = WORKSPACE.root.join("compiler/src/main.lace");
    for flags in ["", "-g", "--ir core"] {
        let ir = alike(&project, &format!("emit {source:?} {flags} -o -")).success();
        assert!(ir.contains("backend.Worker.work"));
    }
}

const PROCEDURES: usize = 1500;

/// Each procedure has a line, counted from 2, and gives `operand(number)`. The last is the entry.
fn phy_program(operand: impl Fn(usize) -> String) -> String {
    let mut text = "(Module (TypeDefs (ProcTy (Int 8))) (GlobalDefs) (ProcDefs\n".to_owned();
    for number in 0..PROCEDURES {
        let body = format!("(Stmts (Return {}))", operand(number));
        text += &format!("(ProcDef (Type 0) (Params) (Locals) {body})\n");
    }
    text + "))"
}

/// The sum of the previous procedure's result and of a literal that is too large for a node.
fn running_sum(number: usize) -> String {
    match number {
        0 => "(IntVal 0)".to_owned(),
        _ => format!(
            "(Add (Int 8) (Call (Proc {})) (IntVal {}))",
            number - 1,
            number << 32
        ),
    }
}

#[test]
fn the_halves_of_a_phy_program_are_joined() {
    let project = Project::with("a.txt", phy_program(running_sum));
    alike(&project, "emit --source L25 a.txt -o -").success();
    let sum = (0..PROCEDURES).sum::<usize>() << 32;
    let printed = alike(&project, "run --source L25 --runner a.txt").stdout;
    assert_eq!(printed, format!("(Done {sum})\n"));
}

#[test]
fn the_first_error_of_either_half_is_reported() {
    let last = PROCEDURES - 1;
    // `Module`, `ProcDefs`, `ProcDef`, `Stmts` and `Return` lie around it.
    let deep = "(Not ".repeat(1995) + "(IntVal 0)" + &")".repeat(1995);
    for (wrong, message) in [
        ("(IntVol 0)", "did you mean `IntVal`?"),
        ("(FloatVal .5x)", "expected a float"),
        (&deep, "nested more than 2000 deep"),
    ] {
        for (places, first) in [([3, last], 3), ([last - 1, last], last - 1)] {
            let program = phy_program(|number| match places.contains(&number) {
                true => wrong.to_owned(),
                false => running_sum(number),
            });
            let outcome = alike(&Project::with("a.txt", program), "check --source L25 a.txt");
            outcome.fails(1, message);
            outcome.fails(1, &format!("a.txt:{}:", first + 2));
        }
    }
}

/// Prints `text`, which is a global, through an import that follows `gap` and a procedure.
fn printed(text: &str, gap: &str) -> String {
    let size = text.len();
    let program = format!(
        r#"(Module
            (TypeDefs (ProcTy (Void)) (ProcTy (Void) (Ptr) (Int 8)) (Array {size} 1 {size} (UInt 1)))
            (GlobalDefs (GlobalLoc (Type 2) (Data (Type 2) "{text}")))
            (ProcDefs {gap}
                (ProcDef (Type 0) (Params) (Locals) (Stmts (Return)))
                (Import (Type 1) "core.writ\x65")
                (ProcDef (Type 0) (Params) (Locals)
                    (Stmts (Call (Proc 1) (Addr (Global 0)) (IntVal {size})) (Return)))))"#
    );
    alike(&Project::with("a.txt", program), "run --source L25 a.txt").success()
}

#[test]
fn each_half_keeps_its_strings() {
    assert_eq!(printed("first", &" ".repeat(100_000)), "first");
}

#[test]
fn a_procedure_in_a_string_is_text() {
    let text = "(ProcDef (Type 0) (Params) (Locals) (Stmts (Unreachable))) ".repeat(2000);
    assert!(printed(&text, "") == text);
}

#[test]
fn a_failure_of_the_worker_ends_the_process() {
    let project = Project::with("failing.lace", include_str!("cores/failing.lace"));
    let modules = WORKSPACE.root.join("compiler/src");
    let build = format!("lacec build failing.lace -I {modules:?}");
    project.run(&build).success();

    for (arguments, message) in [
        ("first-is-invalid 1", "invalid Core for p.0:"),
        ("first-is-invalid 2", "invalid Core for p.0:"),
        ("last-is-invalid 2", "invalid Core for p.19999:"),
        ("allocates 1", "allocated in the main arena"),
    ] {
        let outcome = project.run(&format!("./failing {arguments}"));
        outcome.fails(70, message);
    }

    let mut command = project.command("env");
    command.args(["--default-signal", "./failing", "hangs", "2"]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    let mut text = String::new();
    output.read_line(&mut text).unwrap();
    let kill = format!("sh -c 'kill -TERM {}'", child.id());
    project.run(&kill).success();
    // This ends only when the worker, which shares the pipe, has gone too.
    output.read_to_string(&mut text).unwrap();
    assert_eq!(text, "started\n");
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
}
