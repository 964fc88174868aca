//! A diagnosis must blame the right thing: the command that varies, and no condition by chance.

use serde_json::{Value, json};

use crate::machine::{allows, can_vary, has_tools};
use crate::project::Project;

fn report(project: &Project, arguments: &[&str], code: i32) -> Value {
    let arguments = [arguments, &["--json"]].concat();
    project.run(&arguments).exits(code).json()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value}"))
}

#[track_caller]
fn row<'a>(report: &'a Value, condition: &str) -> &'a Value {
    let mut rows = report["conditions"].as_array().unwrap().iter();
    rows.find(|row| row["condition"] == condition).unwrap()
}

/// A counter stands in for a race: the output departs in the runs for which `when` holds of `n`.
fn racing(when: &str) -> Project {
    let project = Project::toy();
    let runs = project.outside("runs");
    project.add_tables(&format!(
        "[[stage]]\nrun = 'echo >> {0}; n=$(wc -l < {0}); echo $(({when})) > $out/race'",
        runs.display()
    ));
    project
}

#[test]
fn a_race_is_blamed_on_no_condition_whatever_its_pace() {
    for when in ["n % 8 == 3", "n % 2", "n == 3"] {
        let verdict = report(&racing(when), &["bootstrap"], 1);
        assert_eq!(
            (&verdict["verdict"], &verdict["causes"]),
            (&json!("nondeterministic"), &json!([])),
            "{when}"
        );
        let is_too_rare = text(&verdict["next_step"]).contains("--repeat 100");
        assert_eq!(is_too_rare, when == "n == 3", "{verdict:#}");
    }
    let repro = report(&racing("n % 4 == 0"), &["repro"], 1);
    assert_eq!(repro["causes"], json!(["random"]));
}

#[test]
fn repeating_catches_a_race_that_one_comparison_misses() {
    for (command, verdict) in [
        ("bootstrap", "nondeterministic"),
        ("repro", "unreproducible"),
    ] {
        report(&racing("n % 8 == 0"), &[command], 0);
        let found = report(&racing("n % 8 == 0"), &[command, "--repeat", "8"], 1);
        assert_eq!(found["verdict"], verdict);
        report(&Project::toy(), &[command, "--repeat", "2"], 0);
    }
}

#[test]
fn the_time_of_a_file_that_the_step_wrote_is_time() {
    if !has_tools(&["ar", "cc"]) {
        return;
    }
    let library = Project::toy_with("cc -c src/a.c; ar rcU $out/a.a a.o");
    library.write("src/a.c", "int a;");
    // The members' modes and owners are recorded too.
    let found = report(&library, &["repro", "--skip", "umask,user"], 1);
    assert_eq!(found["causes"], json!(["time"]));
    assert_eq!(
        found["findings"][0]["origin"]["command"],
        "ar rcU $out/a.a a.o"
    );

    let year = Project::toy_with("touch new; date -r new +%Y | cksum > $out/year");
    assert_eq!(report(&year, &["repro"], 1)["causes"], json!(["time"]));

    // As Free Pascal, which libfaketime cannot reach, records the time of an include file.
    let stamp = Project::toy_with("echo > new; $prev/stamp > $out/unit; cp $prev/stamp $out");
    stamp.write(
        "src/stamp.c",
        "#include <stdio.h>\n#include <sys/stat.h>\nint main() { struct stat s; stat(\"new\", &s);\n\
         printf(\"%lx%lx\", s.st_mtim.tv_sec, s.st_mtim.tv_nsec); }",
    );
    stamp.add_tables("[[stage0]]\nrun = 'cc -static src/stamp.c -o $out/stamp'");
    assert_eq!(report(&stamp, &["bootstrap"], 1)["causes"], json!(["time"]));
}

#[test]
fn the_order_in_which_a_step_lists_what_it_wrote_is_file_order() {
    if !can_vary("file-order") {
        return;
    }
    for script in [
        "mkdir obj; touch obj/{a,b,c}; find obj > $out/list",
        "mkdir obj; touch obj/{c,b,a}; ls -f obj > $out/list",
        "touch src/generated; find src > $out/list",
        "mkdir obj; touch obj/{a,b}; tar --mtime=@0 --owner=0 --group=0 --mode=644 -cf $out/list obj",
    ] {
        let found = report(&Project::toy_with(script), &["repro"], 1);
        assert_eq!(found["causes"], json!(["file-order"]), "{script}");
        assert_eq!(found["findings"][0]["error"], Value::Null, "{script}");
    }
}

#[test]
fn a_step_that_fixes_order_and_times_itself_is_reproducible() {
    if !can_vary("file-order") {
        return;
    }
    let project = Project::toy_with(
        "mkdir obj; touch obj/{c,a,b}; find obj -exec touch -d @$SOURCE_DATE_EPOCH {} +\n\
         tar --sort=name --owner=0 --group=0 --mode=644 -cf $out/all.tar obj; rm -r obj",
    );
    let found = report(&project, &["repro"], 0);
    assert_eq!(row(&found, "file-order")["status"], "passed");
    assert_eq!(found["warnings"], json!([]));
}

#[test]
fn a_build_for_this_very_processor_is_warned_of() {
    let warnings = |script: &str, flags: &[&str]| {
        let found = report(&Project::toy_with(script), &[&["repro"], flags].concat(), 0);
        found["warnings"].to_string()
    };
    let flag = "env echo -march=native > $out/object";
    assert!(warnings(flag, &[]).contains("uses -march=native"));
    assert!(warnings(flag, &["--no-watch"]).contains("uses -march=native"));
    let reads = "grep -c . /proc/cpuinfo > $out/model";
    assert!(warnings(reads, &[]).contains("reads /proc/cpuinfo"));
    assert_eq!(warnings("env echo -march=native > unused", &[]), "[]");
    if cfg!(target_arch = "x86_64") && has_tools(&["gcc"]) {
        let hidden = "echo -march=native > flags; gcc @flags -E -P -xc - <<<a > $out/object";
        assert!(warnings(hidden, &[]).contains("has gcc tune for this processor"));
    }
}

#[test]
#[ignore = "waits for a build that hangs"]
fn a_condition_whose_means_breaks_the_build_is_not_tried() {
    if !can_vary("time") {
        return;
    }
    for harm in ["sleep 600", "false", "touch $out/fallback"] {
        let project =
            Project::toy_with(&format!("! grep -q libfaketime /proc/self/maps || {harm}"));
        let found = report(&project, &["repro"], 0);
        let time = row(&found, "time");
        assert_eq!(time["status"], "not-tried", "{harm}");
        assert!(text(&time["detail"]).contains("under libfaketime"));
    }
    let fails = "! grep -q libfaketime /proc/self/maps || false";
    let required = ["repro", "--require", "time"];
    Project::toy_with(fails).run(&required).exits(2);
    let unsteady = Project::toy_with(&format!("{fails}; echo $SRANDOM > $out/number"));
    let run = unsteady.bootstrap().exits(1);
    run.says("time was not tried (the build does not work the same under libfaketime)");

    let expires = Project::toy_with(&format!("(( $(date +%s) < {} ))", tomorrow()));
    assert_eq!(report(&expires, &["repro"], 1)["causes"], json!(["time"]));
}

fn tomorrow() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 86_400
}

#[test]
fn a_build_that_needs_the_machines_own_users_is_not_blamed_on_the_hostname() {
    if !can_vary("hostname") || !allows("grep -q 4294967295 /proc/self/uid_map", "in a container") {
        return;
    }
    let project = Project::toy_with("grep -q 4294967295 /proc/self/uid_map");
    let found = report(&project, &["repro"], 0);
    for condition in ["hostname", "user"] {
        assert_eq!(row(&found, condition)["status"], "not-tried");
    }
}

/// Two units, a log that differs first, and a stripped program. `generate` writes part of one unit.
fn stripped(generate: &str, flags: &str) -> Project {
    let project = Project::toy_with(&format!(
        "date +%N > log; {generate}\n\
         cc -c src/main.c & cc -c {flags} src/part.c; wait; cc -s main.o part.o -o $out/program"
    ));
    project.write(
        "src/main.c",
        "int part(void);\nint main(void) { return part(); }",
    );
    project.write(
        "src/part.c",
        "int other(void) { return 1; }\nint part(void) { return NUMBER; }",
    );
    project
}

#[test]
fn the_first_command_that_varies_is_named_and_its_own_file_compared() {
    if !has_tools(&["cc"]) {
        return;
    }
    let project = stripped("unset SOURCE_DATE_EPOCH", "-DNUMBER=__TIME__[7]");
    let origin = &report(&project, &["repro"], 1)["findings"][0]["origin"];
    assert!(
        origin
            .to_string()
            .contains("cc -c -DNUMBER=__TIME__[7] src/part.c"),
        "{origin:#}"
    );
    let items = origin["evidence"]["diff"]["files"][0]["items"].to_string();
    assert!(
        items.contains(r#""name":".LC0""#) || items.contains(r#""name":"part""#),
        "{items}"
    );

    let generate = "od -An -N2 -tu2 /dev/urandom > number; sed 's/^/#define NUMBER/' number > n.h";
    let project = stripped(generate, "-include n.h");
    let origin = &report(&project, &["bootstrap"], 1)["origin"];
    assert_eq!(
        (&origin["command"], &origin["file"], &origin["read"]),
        (
            &json!("od -An -N2 -tu2 /dev/urandom"),
            &json!("number"),
            &json!(["/dev/urandom"])
        )
    );

    let project = stripped("", "-DNUMBER=$(shuf -n1 -i1-999999)");
    let run = project.run(&["bootstrap"]).exits(1);
    let run = run.says("got `-DNUMBER=").says("along with shuf -n1");
    assert!(run.stdout.contains("\n  cc -c -DNUMBER="), "{}", run.stdout);
}

#[test]
fn a_difference_is_followed_through_pipes_renames_and_earlier_steps() {
    let origin = |script: &str| {
        let project = Project::toy_with(script);
        project.add_tables("[[stage]]\nrun = 'cksum < $out/early > $out/late; rm $out/early'");
        report(&project, &["repro"], 1)["findings"][0]["origin"].clone()
    };
    let piped = origin("head -c8 /dev/urandom | cksum > a; mv a b; cat b >> $out/early");
    assert_eq!(
        (
            &piped["action"]["step"],
            &piped["command"],
            &piped["along_with"]
        ),
        (
            &json!("build"),
            &json!("cksum"),
            &json!(["head -c8 /dev/urandom"])
        )
    );
    assert_eq!(piped["read"], json!(["/dev/urandom"]));
    let renamed = origin("a=$(mktemp -p .); date +%N > $a; mv $a $out/early");
    assert_eq!(
        (&renamed["file"], &renamed["evidence"]),
        (&json!("$out/early"), &Value::Null)
    );
    let stamped = origin("cat src/toy.sh > $out/early; echo $RANDOM$RANDOM >> $out/early");
    assert_eq!(
        (&stamped["command"], &stamped["file"]),
        (&Value::Null, &json!("$out/early"))
    );
    let script = origin("echo $PWD > a; cp a b; read -r line < b; cp b $out/early");
    assert_eq!(
        (&script["command"], &script["file"]),
        (&Value::Null, &json!("a"))
    );
}

#[test]
fn link_time_optimisation_without_a_seed_gets_its_next_step() {
    if !has_tools(&["gcc"]) {
        return;
    }
    let project = Project::toy_with("gcc -flto -c src/a.c -o $out/a.o");
    project.write("src/a.c", "int a(void) { return 1; }");
    for arguments in [&["bootstrap"][..], &["bootstrap", "--no-watch"]] {
        let found = report(&project, arguments, 1);
        assert!(
            text(&found["next_step"]).contains("-frandom-seed"),
            "{found:#}"
        );
    }
    project.replace("bootstrap.toml", "-flto", "-flto -frandom-seed=a.c");
    project.bootstrap().exits(0);
}
