//! A signal to `lacec` ends what it has started, and leaves no temporary folder.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::project::{LACEC, Project};

const HELLO: &str = "import std.io\nfn main() { io.println(\"hello\") }\n";

/// Sends `signal` once the command has printed a line, and waits until all who share its output
/// have gone. Gives the signal that ended it, and the rest of the output.
fn interrupt(project: &Project, command: &mut Command, signal: &str) -> (Option<i32>, String) {
    fs::create_dir_all(project.path("tmp")).unwrap();
    command.env("TMPDIR", project.path("tmp"));
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    let mut text = String::new();
    output.read_line(&mut text).unwrap();
    assert_eq!(text, "started\n");
    assert_ne!(project.list("tmp"), [""; 0]);

    project
        .run(&format!("sh -c 'kill -{signal} {}'", child.id()))
        .success();
    text.clear();
    output.read_to_string(&mut text).unwrap();
    let status = child.wait().unwrap();
    assert_eq!(project.list("tmp"), [""; 0]);
    (status.signal(), text)
}

/// An LLVM whose own child does the work, as a compiler driver's does.
fn project_with_slow_llvm(seconds: u32) -> Project {
    let project = Project::with("a.lace", HELLO);
    let work = format!("echo started; sleep {seconds}; echo survived");
    project.write_script("slow/lace-llvm", &format!("sh -c '{work}'\nexit 1"));
    project
}

#[test]
fn llvm_and_its_children_end_with_lacec() {
    for (line, name, number) in [
        ("build a.lace", "TERM", libc::SIGTERM),
        ("run a.lace -j 1", "HUP", libc::SIGHUP),
        ("emit a.lace --ir bitcode -o a.bc", "TERM", libc::SIGTERM),
    ] {
        let project = project_with_slow_llvm(20);
        let mut lacec = project.command("env");
        lacec.arg("--default-signal").arg(&*LACEC);
        lacec.args(line.split(' ')).arg("--llvm=slow/lace-llvm");
        assert_eq!(
            interrupt(&project, &mut lacec, name),
            (Some(number), String::new())
        );
        assert_eq!(project.list("."), ["a.lace", "slow", "tmp"]);
    }
}

#[test]
fn the_program_of_run_ends_too() {
    let source = r#"
import std.io
import std.time
fn main() {
    io.println("started")
    io.flush()
    let start = time.monotonic()
    while time.monotonic() - start < 20_000_000_000 {}
    io.println("survived")
}"#;
    let project = Project::with("a.lace", source);
    let mut lacec = project.command("env");
    lacec
        .arg("--default-signal")
        .arg(&*LACEC)
        .args(["run", "a.lace"]);
    assert_eq!(
        interrupt(&project, &mut lacec, "INT"),
        (Some(libc::SIGINT), String::new())
    );
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let project = project_with_slow_llvm(1);
    let mut lacec = project.command("env");
    lacec.args(["--ignore-signal=HUP,CHLD"]).arg(&*LACEC);
    lacec
        .args(["build", "a.lace", "--llvm=slow/lace-llvm"])
        .stderr(Stdio::null());
    assert_eq!(
        interrupt(&project, &mut lacec, "HUP"),
        (None, "survived\n".to_owned())
    );
}
