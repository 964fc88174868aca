//! The fixpoint holds, is about the real source, and can fail.

use std::fs;
use std::process::Command;
use std::time::SystemTime;

use serde_json::Value;

use crate::support::{Sandbox, WORKSPACE, run, units};

/// The real driver, followed by `sabotage`, which knows the folder of `units` and the time `now`.
fn sabotaged(sabotage: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let main = format!(
        "import driver; import std.files; import std.fmt; import std.io; import std.list
        import std.process; import std.time
        fn main() -> int raises io.Error {{
            let code = driver.run(process.args()[1..])
            let units = process.args()[list.index_of(process.args(), \"--units\")! + 1]
            let now = time.monotonic()
            {sabotage}
            code
        }}\n"
    );
    fs::write(sandbox.path("compiler/src/main.lace"), main).unwrap();
    sandbox
}

fn differing_files(report: &Value) -> Vec<&str> {
    let differences = report["differences"].as_array().unwrap();
    differences
        .iter()
        .map(|difference| difference["path"].as_str().unwrap())
        .collect()
}

/// The stage and the input of each action of `step` that ran.
fn ran<'a>(report: &'a Value, step: &str) -> Vec<(&'a str, &'a str)> {
    let actions = report["explain"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| &entry["action"]);
    let describe = |action: &'a Value| {
        (
            action["stage"].as_str().unwrap(),
            action["input"].as_str().unwrap(),
        )
    };
    actions
        .filter(|action| action["step"] == step)
        .map(describe)
        .collect()
}

#[test]
fn stage_2_is_a_static_program_from_many_units_and_equals_stage_3() {
    let [second, third] = ["stage2", "stage3"].map(|stage| WORKSPACE.stage_compiler(stage));
    let program = fs::read(second).unwrap();
    assert!(program == fs::read(third).unwrap());
    assert!(units(&WORKSPACE.root.join(".bootlace/stage2/units")).len() >= 10);

    // ELF64: the offset and the count of the 56-byte program headers, each led by its type.
    let field =
        |offset: usize| usize::from(u16::from_le_bytes([program[offset], program[offset + 1]]));
    let types: Vec<usize> = (0..field(0x38))
        .map(|index| field(field(0x20) + index * 56))
        .collect();
    let [load, dynamic, interpreter] = [1, 2, 3].map(|kind| types.contains(&kind));
    assert!(load && !dynamic && !interpreter, "{types:?}");
}

#[test]
fn a_second_run_does_no_work() {
    let sandbox = Sandbox::new();
    sandbox.report(&["bootstrap"], 0);
    let report = sandbox.report(&["bootstrap"], 0);
    assert_eq!(report["verdict"], "fixpoint");
    assert_eq!(report["explain"].as_array().unwrap().len(), 0);
}

#[test]
fn an_edited_message_shows_in_stage_2_and_sends_one_unit_through_llvm() {
    let sandbox = Sandbox::new();
    sandbox.report(&["bootstrap"], 0);
    // The store outlives this test, and must never have seen the edit.
    let message = format!(
        "is unheard of ({})",
        SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos()
    );
    sandbox
        .copy
        .replace(
            "compiler/src/resolve/scopes.lace",
            "is not defined",
            &message,
        )
        .unwrap();

    let report = sandbox.report(&["bootstrap"], 0);
    let compiled = ran(&report, "compile");
    let stages: Vec<&str> = compiled.iter().map(|(stage, _)| *stage).collect();
    assert_eq!(stages, ["stage1", "stage2", "stage3"], "{compiled:?}");
    assert!(
        compiled.iter().all(|(_, unit)| unit.contains("resolve")),
        "{compiled:?}"
    );

    fs::write(sandbox.path("wrong.lace"), "fn main() { nothing() }\n").unwrap();
    let mut lacec = Command::new(sandbox.path(".bootlace/stage2/bin/lacec"));
    let (_, errors) = run(lacec.arg("check").arg(sandbox.path("wrong.lace")), 1);
    assert!(errors.contains(&format!("`nothing` {message}")), "{errors}");
}

#[test]
fn a_compiler_that_emits_something_else_each_time_is_caught() {
    let sandbox = sabotaged(
        r#"let unit = fmt.to_str("{units}/main.ll")
        files.write(unit, fmt.to_str("{files.read(unit)}\n@stamp = constant i64 {now}\n"))"#,
    );
    let report = sandbox.report(&["bootstrap"], 1);
    assert_eq!(report["verdict"], "nondeterministic");
    assert_eq!(differing_files(&report), ["units/main.ll", "units/main.o"]);
}

#[test]
#[ignore = "finding the cause builds a whole stage again"]
fn a_file_that_only_one_stage_has_is_caught() {
    let sandbox = sabotaged(r#"files.write(fmt.to_str("{units}/only-{now}"), "")"#);
    let report = sandbox.report(&["bootstrap"], 1);
    let files = differing_files(&report);
    assert!(
        files.len() == 2 && files.iter().all(|file| file.starts_with("units/only-")),
        "{files:?}"
    );
    let one_sided = |file: &Value| file["left"].is_null() != file["right"].is_null();
    assert!(
        report["differences"]
            .as_array()
            .unwrap()
            .iter()
            .all(one_sided)
    );
}
