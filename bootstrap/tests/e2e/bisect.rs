//! Miscompiles are planted in a small compiler, and `bisect` must name what each one hit.
//!
//! The compiler is a shell script, joined from units. It copies a unit, and its bug turns the word
//! `right` into `wrong`.

use serde_json::{Value, json};

use crate::machine::has_tools;
use crate::project::{Gate, Project, Run};
use crate::release::{commit, shell};

const SOUND: &str = "cat \"$1\"\n";
const BUGGY: &str = "sed 's/r[i]ght/wrong/' \"$1\"\n";

const HEAD: &str = r#"version = 1
name = "joined"
sources = ["src"]
compiler = "cc"

[[stage0]]
run = '''printf '#!/bin/sh\ncat "$1"\n' > $out/cc; chmod +x $out/cc'''
"#;

pub const ONE_ACTION_PER_FILE: &str = r#"
[[stage]]
each = "src/*.sh"
inputs = ["$input", "$compiler"]
run = '"$compiler" "$input" > "$out/$stem.o"'

[[stage]]
run = 'cat $out/*.o > $out/cc; chmod +x $out/cc'
"#;

/// The compiler is the linker too.
const ONE_SCRIPT: &str = r#"
[[stage]]
run = '''
for unit in src/*.sh; do "$compiler" "$unit" > "$unit.o"; done
cat src/*.o > all
"$compiler" all > $out/cc; chmod +x $out/cc
'''
"#;

/// Each of the `units` holds a variable that the bug changes, and `last` then looks at them.
pub fn planted(steps: &str, units: usize, last: &str) -> Project {
    let project = Project::new();
    project.write("bootstrap.toml", [HEAD, steps].concat());
    project.write("src/a.sh", "#!/bin/sh\n");
    for unit in 0..units {
        project.write(format!("src/u{unit:02}.sh"), format!("v{unit}=right\n"));
    }
    project.write("src/y.sh", format!("{last}\n"));
    project.write("src/z.sh", BUGGY);
    project
}

pub const CRASH: &str = "[ $v2 != wrong ] || kill -SEGV $$";

fn bisect(project: &Project, arguments: &[&str], code: i32) -> Value {
    let arguments = [&["bisect", "--json"], arguments].concat();
    project.run(&arguments).exits(code).json()
}

#[track_caller]
fn units(report: &Value) -> Vec<&str> {
    assert_eq!(report["verdict"], "miscompiled", "{report:#}");
    let culprits = report["culprits"].as_array().unwrap().iter();
    culprits
        .map(|culprit| culprit["unit"].as_str().unwrap())
        .collect()
}

#[test]
fn a_crash_is_bisected_at_once_and_leaves_the_stages_and_the_failure_as_they_were() {
    let project = planted(ONE_ACTION_PER_FILE, 4, CRASH);
    let report = project.run(&["bootstrap", "--json"]).exits(3).json();
    assert_eq!(units(&report["bisect"]), ["src/u02.sh"]);
    let folder = report["bisect"]["culprits"][0]["evidence"]["folder"]
        .as_str()
        .unwrap();
    assert_eq!(project.read(format!("{folder}/good/u02.o")), "v2=right\n");
    assert_eq!(project.read(format!("{folder}/bad/u02.o")), "v2=wrong\n");

    assert!(!project.read(".bootlace/stage2/cc").contains("=right"));
    assert!(!project.path(".bootlace/bisect").exists());
    let rerun = report["error"]["failure"]["rerun"].as_str().unwrap();
    let rerun = Run::of(std::process::Command::new("bash").args(["-c", rerun]));
    assert!(matches!(rerun.code, None | Some(139)), "{rerun:?}");

    let report = project
        .run(&["bootstrap", "--json", "--bisect-time", "0"])
        .exits(3)
        .json();
    assert_eq!(report["bisect"]["builds"], 0);
    assert!(
        report["bisect"]["next_step"]
            .as_str()
            .unwrap()
            .ends_with("bootlace bisect")
    );
}

#[test]
fn two_units_that_are_needed_together_take_few_builds() {
    let last = "[ $v5$v20 != wrongwrong ] || exit 1";
    let report = bisect(&planted(ONE_ACTION_PER_FILE, 29, last), &[], 1);
    assert_eq!(units(&report), ["src/u05.sh", "src/u20.sh"]);
    assert_eq!(report["calls"], 32);
    // Both ends, six for each unit, the rest together, and up to four repeats of two.
    assert!(
        report["builds"].as_u64().unwrap() <= 2 + 2 * 7 + 1 + 8,
        "{report:#}"
    );
}

#[test]
fn a_bug_with_many_victims_has_the_first_of_them_named() {
    let last = "case $v0$v1$v2$v3$v4 in *wrong*) exit 1;; esac";
    let report = bisect(&planted(ONE_ACTION_PER_FILE, 9, last), &[], 1);
    assert_eq!(units(&report), ["src/u00.sh"]);
    assert!(report["summary"].as_str().unwrap().contains("more units"));
}

#[test]
fn a_mix_that_fails_on_another_input_has_the_same_fault() {
    let last = "case $v0$v1$1 in wrongwrong*u03.sh) ;; \
                wrongwrong* | *wrong*u03.sh) echo \"cannot compile $1\" >&2; exit 1;; esac";
    let report = bisect(&planted(ONE_ACTION_PER_FILE, 4, last), &[], 1);
    assert_eq!(units(&report), ["src/u00.sh"]);
}

#[test]
fn a_command_that_prints_its_process_id_fails_in_the_same_way_each_time() {
    let last =
        "case $1$v0$v1 in --say*wrong*) echo \"process $$ gave up\"; exit 1;; --say*) exit;; esac";
    let project = planted(ONE_ACTION_PER_FILE, 4, last);
    let report = bisect(&project, &["--command", r#""$compiler" --say"#], 1);
    assert_eq!(units(&report), ["src/u00.sh"]);
}

#[test]
fn a_command_that_passes_does_not_hide_a_stage_that_fails() {
    let project = planted(ONE_ACTION_PER_FILE, 4, CRASH);
    assert_eq!(
        units(&bisect(&project, &["--command", "true"], 1)),
        ["src/u02.sh"]
    );
}

#[test]
fn an_interpreted_compiler_is_bisected_through_its_interpreter() {
    for start in ["$interpreter", "sh"] {
        let steps = ONE_ACTION_PER_FILE.replace("run = '\"$c", &format!("run = '{start} \"$c"));
        let project = planted(&steps.replace("; chmod +x $out/cc", ""), 4, CRASH);
        project.add_keys("interpreter = 'sh -e'");
        let report = bisect(
            &project,
            &["--command", r#"$interpreter "$compiler" src/a.sh"#],
            1,
        );
        assert_eq!(units(&report), ["src/u02.sh"]);
    }
}

#[test]
fn calls_within_one_step_are_told_apart_even_when_that_step_fails() {
    let steps = ONE_SCRIPT.replace(r#""$compiler" all"#, "cat all").replace(
        "chmod +x $out/cc",
        "chmod +x $out/cc; $out/cc all > /dev/null",
    );
    let report = bisect(&planted(&steps, 4, CRASH), &[], 1);
    assert_eq!(units(&report), ["src/u02.sh"]);
    assert_eq!(report["fault"], "stage 2 fails to build");
}

#[test]
fn a_second_call_that_brings_the_fault_by_itself_is_named_too() {
    let report = bisect(&planted(ONE_SCRIPT, 4, CRASH), &[], 1);
    let named = [json!(units(&report)), report["others"][0].clone()];
    assert_eq!(
        named,
        [json!(["src/u02.sh"]), json!(["$compiler all > $out/cc"])]
    );
}

#[test]
fn stages_that_differ_are_bisected_and_still_exit_with_1() {
    let project = planted(
        ONE_ACTION_PER_FILE,
        4,
        "[ $v1 != wrong ] || [ $1 != src/u03.sh ] || echo",
    );
    let report = project.run(&["bootstrap", "--json"]).exits(1).json();
    assert_eq!(report["verdict"], "late");
    assert_eq!(units(&report["bisect"]), ["src/u01.sh"]);
}

#[test]
fn a_failing_test_or_command_is_a_fault() {
    let project = planted(
        ONE_ACTION_PER_FILE,
        4,
        "[ $1 != --say ] || exec echo $v1 $v3",
    );
    assert_eq!(bisect(&project, &[], 0)["verdict"], "no-fault");
    let command = r#"[[ $("$compiler" --say) == *right ]]"#;
    assert_eq!(
        units(&bisect(&project, &["--command", command], 1)),
        ["src/u03.sh"]
    );
    assert_eq!(
        bisect(&project, &["--command", "false"], 2)["verdict"],
        "good-fails"
    );
    assert_eq!(
        bisect(&project, &["--command", "true"], 0)["verdict"],
        "no-fault"
    );

    project.add_tables(
        r#"[[test]]
run = '[[ $("$compiler" --say) == right* ]]'"#,
    );
    project
        .run(&["bootstrap", "--test"])
        .exits(3)
        .says("bisect --test");
    assert_eq!(units(&bisect(&project, &[], 1)), ["src/u01.sh"]);
}

/// Stage 0 is the source itself, so it has the bug already.
fn from_its_own_source(last: &str) -> Project {
    let project = planted(ONE_ACTION_PER_FILE, 4, last);
    project.replace(
        "bootstrap.toml",
        r#"printf '#!/bin/sh\ncat "$1"\n'"#,
        "cat src/*.sh",
    );
    project
}

#[test]
fn the_good_compiler_is_the_given_one_or_else_the_last_proven() {
    let project = from_its_own_source(CRASH);
    project.add_keys("settles-at = 1");
    project
        .run(&["bootstrap"])
        .exits(3)
        .says("bootlace bisect --good PATH");
    project.run(&["bisect"]).exits(2).says("no good compiler");
    project.write_program(
        project.outside("bin/old-cc"),
        &["#!/bin/sh\n", SOUND].concat(),
    );
    assert_eq!(
        units(&bisect(&project, &["--good", "old-cc"], 1)),
        ["src/u02.sh"]
    );

    project.write("src/z.sh", SOUND);
    project.bootstrap().exits(0);
    project.write("src/z.sh", BUGGY);
    let report = bisect(&project, &[], 1);
    assert_eq!(units(&report), ["src/u02.sh"]);
    assert_eq!(
        (&report["stage"], &report["good"]),
        (&json!("stage1"), &json!("the last proven compiler"))
    );
}

#[test]
fn with_nothing_proven_a_commit_gives_the_good_compiler() {
    if !has_tools(&["git"]) {
        return;
    }
    let project = from_its_own_source(CRASH);
    project.write("src/z.sh", SOUND);
    project.write(".gitignore", ".bootlace\n");
    shell(&project.root(), "git init -q");
    commit(&project);
    project.write("src/z.sh", BUGGY);
    let report = bisect(&project, &[], 1);
    assert_eq!(units(&report), ["src/u02.sh"]);
    assert_eq!(report["good"], "the compiler of HEAD");

    commit(&project);
    let report = bisect(&project, &["--good", "HEAD~1"], 1);
    assert_eq!(units(&report), ["src/u02.sh"]);
    let named = |good| project.run(&["bisect", "--good", good]);
    named("HEAD").exits(3).says("the good revision `HEAD`");
    named("v9").exits(2).says("v9 does not exist");
    project.write("src/y.sh", format!("{CRASH} # edited\n"));
    let report = bisect(&project, &[], 1);
    assert_eq!(
        (&report["verdict"], &report["good"]),
        (&json!("compiler-fails"), &json!("stage 0"))
    );
}

#[test]
fn settles_at_1_sees_a_miscompile_that_dies_out() {
    let project = from_its_own_source("[ $v0 != wrong ] || [ $1 != src/u03.sh ] || echo");
    project.bootstrap().exits(0);
    project.add_keys("settles-at = 1");
    let report = project.bootstrap().exits(1).json();
    assert_eq!(
        (&report["verdict"], &report["settles_at"]),
        (&json!("late"), &json!(2))
    );
    assert_eq!(report["evidence"]["diff"]["left"], "stage 1");
    project
        .run(&["install", "--prefix", "here"])
        .exits(1)
        .says("stages 1 and 2 differ");
    project
        .run(&["bootstrap", "--stage0", ".bootlace/stage0"])
        .exits(0);

    project.replace("bootstrap.toml", "settles-at = 1", "settles-at = 3");
    project
        .bootstrap()
        .exits(2)
        .says("must settle at stage 1 or 2");
}

#[test]
fn a_seed_that_cannot_take_the_source_is_called_too_old() {
    let project = planted(ONE_ACTION_PER_FILE, 1, "");
    project.write("src/z.sh", SOUND);
    project.replace(
        "bootstrap.toml",
        r#"\ncat "$1""#,
        r#"\n! grep -q new "$1" && cat "$1""#,
    );
    project.bootstrap().exits(0);
    project.write("src/y.sh", "new=1\n");
    let run = project.bootstrap().exits(3).says("too old");
    assert_eq!(run.json()["bisect"]["verdict"], "compiler-fails");
    project.run(&["clean"]).exits(0);
    project.bootstrap().exits(3).says("too old");
}

#[test]
fn compilers_whose_outputs_do_not_work_together_get_no_culprit() {
    let agree = r#"[ "$(printf '%s\n' $v0 $v1 $v2 $v3 $v4 $v5 | uniq | wc -l)" = 1 ] || exit 9"#;
    let report = bisect(
        &planted(ONE_ACTION_PER_FILE, 6, &format!("{agree}\n{CRASH}")),
        &[],
        2,
    );
    assert_eq!(
        (&report["verdict"], &report["culprits"]),
        (&json!("unmixable"), &json!([]))
    );
}

#[test]
fn a_fault_that_comes_and_goes_gets_no_culprit() {
    let project = planted(ONE_ACTION_PER_FILE, 4, "");
    project.write(project.outside("runs"), "");
    let command = "echo >> ../runs; (( $(wc -l < ../runs) % 3 == 2 ))";
    let report = bisect(&project, &["--command", command], 2);
    assert_eq!(
        (&report["verdict"], &report["culprits"]),
        (&json!("flaky"), &json!([]))
    );
}

#[test]
fn an_interrupted_hunt_leaves_nothing_mixed_and_goes_on_from_the_cache() {
    let project = planted(ONE_ACTION_PER_FILE, 4, "");
    let gate = Gate::new(&project);
    let fault = r#"grep -q v2=right "$compiler""#;
    let waits = format!(
        r#"if grep -q =wrong "$compiler" && {fault}; then {}; fi; {fault}"#,
        gate.script()
    );
    let hunt = project
        .command(&["bisect", "--command", &waits])
        .spawn()
        .unwrap();
    gate.wait();
    Run::of(std::process::Command::new("bash").args(["-c", &format!("kill -INT {}", hunt.id())]))
        .exits(0);
    Run::end_of(hunt).exits(130);
    assert!(!project.path(".bootlace/bisect").exists());
    project.bootstrap().does_nothing();
    assert!(!project.read(".bootlace/stage2/cc").contains("=right"));
    assert_eq!(
        units(&bisect(&project, &["--command", fault], 1)),
        ["src/u02.sh"]
    );
}

/// A C unit whose three functions and table the bug all changes. `check` is the fault.
fn culprit_in_c(build: &str, check: &str) -> Value {
    let project = planted(ONE_ACTION_PER_FILE, 0, "");
    let compile = "case $1 in *.c) sed \"$bug\" $1 | gcc -xc $3 - -o $2;; *) cat $1;; esac\n";
    project.write("src/z.sh", format!("bug=s/7/8/\n{compile}"));
    project.replace(
        "bootstrap.toml",
        r#"printf '#!/bin/sh\ncat "$1"\n'"#,
        "{ cat src/a.sh; sed 1d src/z.sh; }",
    );
    project.write(
        "src/unit.c",
        format!(
            "int table[] = {{7}};\nstatic int first(int n) {{ return n + 7; }}\n\
             static int second(int n) {{ return n + 7; }}\nint third(int n) {{ return n + 7; }}\n\
             int main(void) {{ first(0); second(0); return {check} != 3 + 4; }}\n"
        ),
    );
    project.add_tables(&format!("[[stage]]\nrun = '''{build}'''"));
    let report = bisect(&project, &["--command", r#""$prev/program""#], 1);
    assert_eq!(units(&report), ["src/unit.c"]);
    report["culprits"][0].clone()
}

#[test]
fn of_the_functions_that_differ_only_the_one_that_matters_is_named() {
    if !has_tools(&["gcc"]) {
        return;
    }
    let object = "o=$(mktemp --suffix .o); $compiler src/unit.c $o -c; gcc $o -o $out/program";
    let assembly = "$compiler src/unit.c unit.s -S; gcc -c unit.s; gcc unit.o -o $out/program";
    for build in [object, assembly] {
        let culprit = culprit_in_c(build, "second(0)");
        assert_eq!(
            (&culprit["functions"], &culprit["narrowed"]),
            (&json!(["second"]), &json!(true))
        );
        let items = culprit["evidence"]["diff"]["files"][0]["items"]
            .as_array()
            .unwrap();
        assert_eq!((items.len(), &items[0]["name"]), (1, &json!("second")));
    }
    assert_eq!(culprit_in_c(object, "table[0]")["narrowed"], false);
}
