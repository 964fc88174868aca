//! Watching a step: all that it used is in its key, and it runs as it would unwatched.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::lineage::is_clean;
use crate::machine::{allows, has_tools};
use crate::project::{Project, Run};

/// The toy, whose step also runs `script`. `$there` is a folder outside the project.
fn toy_using(script: &str) -> Project {
    let project = Project::toy_with(&format!("there=THERE\n{script}"));
    let there = project.outside("there");
    fs::create_dir(&there).unwrap();
    project.replace("bootstrap.toml", "THERE", there.to_str().unwrap());
    project
}

fn shell_there(project: &Project, script: &str) {
    let mut command = Command::new("bash");
    command.args(["-ec", script]);
    Run::of(command.current_dir(project.outside("there"))).exits(0);
}

/// After `change`, the step runs again because of `named`, and writes `expected` to `$out/seen`.
#[track_caller]
fn sees_change(project: &Project, change: impl FnOnce(), named: &str, expected: &str) {
    project.bootstrap().exits(0);
    project.bootstrap().does_nothing();
    change();
    let reasons = project.bootstrap().exits(0).json()["explain"].to_string();
    assert!(reasons.contains(named), "no {named} in {reasons}");
    assert_eq!(project.read(".bootlace/stage2/seen").trim(), expected);
    project.bootstrap().does_nothing();
}

#[test]
fn a_change_to_anything_outside_that_a_step_used_runs_it_again() {
    for (before, script, change, named) in [
        ("echo old > f", "cat $there/f", "echo new > f", "there/f"),
        (
            "echo old > f",
            "env -i /bin/cat $there/f",
            "echo new > f",
            "there/f",
        ),
        (
            "echo old > a; echo new > b; ln -s a f",
            "cat $there/f",
            "ln -sf b f",
            "there/f",
        ),
        (
            "mkdir a b; echo old > a/f; echo new > b/f; ln -s a d",
            "cd $there/d; cat f",
            "ln -sfn b d",
            "there/d",
        ),
        (
            "mkdir d; touch d/old",
            "ls $there/d",
            "mv d/old d/new",
            "there/d",
        ),
        ("", "cat $there/f || echo old", "echo new > f", "there/f"),
        (
            "echo new > f",
            "cat $there/d/../f || echo old",
            "mkdir d",
            "there/d",
        ),
        (
            "",
            "echo > $there/d/f && echo new || echo old",
            "mkdir d",
            "there/d",
        ),
        (
            "touch f",
            "[ -e $there/f ] && echo old || echo new",
            "rm f",
            "there/f",
        ),
        (
            "mkdir a b; echo 'echo old' > b/tool; chmod +x b/tool",
            "PATH=$there/a:$there/b tool",
            "echo 'echo new' > a/tool; chmod +x a/tool",
            "there/a",
        ),
    ] {
        let project = toy_using(&format!("({script}) > \"$out/seen\""));
        shell_there(&project, before);
        sees_change(&project, || shell_there(&project, change), named, "new");
    }
}

#[test]
fn headers_libraries_and_static_programs_are_seen() {
    if !has_tools(&["gcc"]) {
        return;
    }
    let library = |word: &str| {
        format!("echo 'char *word = \"{word}\";' | gcc -xc -shared -fPIC - -o libword.so")
    };
    let user = "echo 'extern char *word; int main() { puts(word); }' |
                gcc -w -xc - -L. -lword -Wl,-rpath,$PWD -o user";
    let reader = "echo 'int main(int n, char **v) { char b[3]; read(open(v[1], 0), b, 3); write(1, b, 3); }' |
                  gcc -w -xc - -static -o reader; echo old > f";
    for (before, script, change, named) in [
        (
            "mkdir a b; echo old > b/h.h",
            "echo '#include <h.h>' | gcc -E -P -I$there/a -I$there/b -",
            "echo new > a/h.h",
            "a/h.h",
        ),
        (
            &format!("{}; {user}", library("old")),
            "$there/user",
            &library("new"),
            "libword.so",
        ),
        (reader, "$there/reader $there/f", "echo new > f", "there/f"),
    ] {
        let project = toy_using(&format!("({script}) > \"$out/seen\""));
        shell_there(&project, before);
        sees_change(&project, || shell_there(&project, change), named, "new");
    }
}

#[test]
fn a_program_earlier_on_path_is_seen() {
    let project = toy_using(r#"basename old > "$out/seen""#);
    let shadow = || symlink("/bin/echo", project.outside("bin/basename")).unwrap();
    sees_change(&project, shadow, "bin/basename", "old");
}

#[test]
fn a_result_that_a_rebuild_contradicts_is_never_served_again() {
    // The clock is not keyed.
    let project = Project::toy_with(r#"date +%N > "$out/time""#);
    project.add_keys(r#"compare = ["toy"]"#);
    project.bootstrap().exits(0);
    project.bootstrap().does_nothing();
    let first = project.read(".bootlace/stage2/time");
    project.run(&["verify", ".bootlace/stage2/toy"]).exits(0);
    project.bootstrap().exits(0);
    assert_ne!(project.read(".bootlace/stage2/time"), first);
}

#[test]
fn an_unwatched_result_does_not_serve_a_run_that_can_watch() {
    let project = Project::toy();
    project.run(&["bootstrap", "--no-watch"]).exits(0);
    assert_eq!(project.bootstrap().exits(0).ran().len(), 4);
}

#[test]
fn verify_lists_the_outside_files_that_were_used() {
    let project = toy_using("cat $there/f");
    shell_there(&project, "echo one > f");
    project.bootstrap().exits(0);
    let there = project.outside("there").display().to_string();
    let verify = ["verify", ".bootlace/stage2", "--json"];
    let document = project.run(&verify).exits(0).json();
    let mut folders = document["outside"].as_array().unwrap().iter();
    let folder = folders.find(|folder| folder["folder"] == there).unwrap();
    let digest = bootlace::Digest::of("one\n").to_string();
    assert_eq!(folder["files"]["f"], digest);
    project.run(&verify[..2]).says(&format!("{there}/f"));
}

/// Builds `source` as `$there/program`, and has every stage run `script`.
fn runs_undisturbed(source: &str, build: &str, script: &str) {
    let project = toy_using(script);
    project.write(project.outside("there/source"), source);
    shell_there(&project, build);
    is_clean(&project);
}

#[test]
fn a_parallel_make_is_undisturbed() {
    let makefile = "all: $(shell seq 24)\n\tcat $^ | sort -n | tail -1 | grep -x 24\n\
                    %:\n\techo $@ > $@.tmp; mv $@.tmp $@\n";
    if has_tools(&["make"]) {
        runs_undisturbed(makefile, "", "make -r -j8 -f $there/source");
    }
}

#[test]
fn a_shell_that_takes_signals_while_it_opens_files_is_undisturbed() {
    let script = "i=0; while [ $i -lt 150 ]; do true & echo $i > f; read n < f; [ $n = $i ]; i=$((i + 1)); done; wait";
    if has_tools(&["dash"]) {
        runs_undisturbed(script, "", "dash -e $there/source");
    }
}

/// Go's runtime does the same, to preempt its goroutines.
#[test]
fn a_program_under_a_hail_of_signals_is_undisturbed() {
    let source = r#"#include <fcntl.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>
void ignore(int signal) {}
int main(void) {
    timer_t timer;
    int signals[] = {SIGCONT, SIGPROF, SIGPWR, SIGURG, SIGWINCH, SIGXCPU};
    for (int i = 0; i < 6; i++) {
        sigaction(signals[i], &(struct sigaction){.sa_handler = ignore}, 0);
        timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = signals[i]}, &timer);
        timer_settime(timer, 0, &(struct itimerspec){{0, 600000}, {0, 100000 * (i + 1)}}, 0);
    }
    for (int i = 0; i < 500; i++)
        if (close(open("new", O_WRONLY | O_CREAT | O_EXCL, 0600)) || unlink("new")) return 1;
}"#;
    if has_tools(&["gcc"]) {
        runs_undisturbed(source, "gcc -xc source -o program", "$there/program");
    }
}

#[test]
fn an_alarm_still_breaks_off_a_call() {
    let source = "$SIG{ALRM} = sub {}; open my $slow, 'sleep 9 |'; ualarm 20000, 20000;
                  sysread $slow, my $byte, 1; _exit($!{EINTR} ? 0 : 1)";
    if has_tools(&["perl"]) {
        let script = "perl -MTime::HiRes=ualarm -MPOSIX=_exit $there/source 2> errors";
        runs_undisturbed(source, "", script);
    }
}

#[test]
fn a_go_program_is_undisturbed() {
    let source = r#"package main
import ("os"; "runtime")
func main() {
    go func() { for { runtime.GC() } }()
    for i := 0; i < 200; i++ {
        if os.WriteFile("f", nil, 0600) != nil || os.Remove("f") != nil { os.Exit(1) }
    }
}"#;
    let build = "cp source main.go; GOCACHE=$PWD/cache GOPATH=$PWD/go CGO_ENABLED=0 go build -o program main.go";
    if has_tools(&["go"]) {
        runs_undisturbed(source, build, "$there/program");
    }
}

#[test]
fn the_leak_checker_still_finds_a_leak() {
    let source =
        "#include <stdlib.h>\nint main(int n, char **v) { while (--n) malloc(9), malloc(9); }";
    let script =
        "$there/program; ! $there/program leak 2> report; grep 'detected memory leaks' report";
    if has_tools(&["gcc"]) {
        let build = "gcc -w -xc -fsanitize=address source -o program";
        runs_undisturbed(source, build, script);
    }
}

#[test]
fn a_debugger_still_stops_at_a_breakpoint() {
    let script =
        "gdb -nx -batch -ex 'break main' -ex run $there/program | grep 'Breakpoint 1, .*main'";
    if has_tools(&["gcc", "gdb"]) {
        // At its first start on a machine, gdb writes the bytecode of its Python modules.
        let build = "gcc -xc source -o program; gdb -nx -batch -ex run program";
        runs_undisturbed("int main(void) {}", build, script);
    }
}

#[test]
fn what_a_32_bit_program_reads_is_seen() {
    // Opens its argument, and copies three bytes of it to its output.
    let source = ".globl _start\n_start: mov $5, %eax; mov 8(%esp), %ebx; xor %ecx, %ecx; int $128
        mov %eax, %ebx; mov $3, %eax; mov %esp, %ecx; mov $3, %edx; int $128
        mov $4, %eax; mov $1, %ebx; int $128; mov $1, %eax; xor %ebx, %ebx; int $128\n";
    let project = toy_using(r#"$there/program $there/f > "$out/seen""#);
    project.write(project.outside("there/source"), source);
    let build = format!(
        "cd {}; as --32 source -o o && ld -m elf_i386 o -o program && echo old > f && ./program f",
        project.outside("there").display()
    );
    if allows(&build, "32-bit x86 programs do not run here") {
        let change = || shell_there(&project, "echo new > f");
        sees_change(&project, change, "there/f", "new");
    }
}

#[test]
fn a_daemon_goes_on_working_after_its_step() {
    let daemon = "until [ -e $1/go -o ! -d $1 ]; do sleep 0.05; done; echo done >> $1/log";
    let script = "setsid sh $there/source $there < /dev/null > /dev/null 2>&1 & sleep 0.1";
    let project = toy_using(script);
    project.write(project.outside("there/source"), daemon);
    let run = project.bootstrap();
    project.write(project.outside("there/go"), "");
    run.exits(0);
    let log = || fs::read_to_string(project.outside("there/log")).unwrap_or_default();
    crate::project::wait_until("a daemon wrote its line", || log().contains("done"));
}

#[test]
fn listing_the_build_root_is_no_input() {
    let project = toy_using("ls ../..");
    project.bootstrap().exits(0);
    project.bootstrap().does_nothing();
}

#[test]
fn a_log_outside_is_no_input() {
    let project = toy_using("echo built >> $there/log");
    shell_there(&project, "echo start > log");
    is_clean(&project);
    project.bootstrap().does_nothing();
    assert_eq!(
        project.read(project.outside("there/log")).lines().count(),
        4
    );
}

#[test]
fn bootlace_runs_within_bootlace() {
    let inner = Project::toy();
    let script = format!(
        "cp -R '{}' inner; cd inner; '{}' bootstrap > report; grep '^fixpoint' report; grep 'not watched' report",
        inner.root().display(),
        env!("CARGO_BIN_EXE_bootlace")
    );
    let run = Project::toy_with(&script).bootstrap().exits(0);
    assert_eq!(run.json()["verdict"], "fixpoint");
}

#[test]
fn an_ordinary_user_can_watch() {
    let unshare = ["--map-user=1000", "--map-group=1000"];
    let probe = format!("unshare {} true", unshare.join(" "));
    if !allows(&probe, "user namespaces are not allowed") {
        return;
    }
    let project = Project::toy();
    let mut command = Command::new("unshare");
    command.args(unshare).arg(env!("CARGO_BIN_EXE_bootlace"));
    command.args(["bootstrap", "--strict"]);
    command.env("TMPDIR", project.outside("tmp"));
    Run::of(command.current_dir(project.root())).exits(0);
}
