//! `dist` releases only what is proven, and anyone gets the same bytes.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use bootlace::{Digest, host_triple};
use serde_json::Value;

use crate::project::{Project, Run};

const COMMIT_TIME: u64 = 1_700_000_000;
pub const GIT: &str =
    "git -c user.name=Test -c user.email=test@example.invalid -c protocol.file.allow=always";
pub const WINDOWS: &str = "x86_64-pc-windows-gnu";

const TABLES: &str = r#"
[variables]
exe = ""

[[override]]
target = "*-windows-*"
variables = { exe = ".exe" }
compiler = "toy.exe"

[dist]
version = "1.2.0"
files = ["$compiler", "lib", "!lib/*.tmp"]
sources = ["LICENSE"]
"#;

/// A committed toy that can be released.
pub fn releasable() -> Project {
    let project = Project::toy_with(
        r#"[ -z "$exe" ] || mv "$out/toy" "$out/toy$exe"
mkdir "$out/lib"; cp src/*.txt "$out/lib"; ln -s "größe a.txt" "$out/lib/link"
touch "$out/lib/left-out.tmp" "$out/object.o""#,
    );
    project.write("src/größe a.txt", "library\n");
    project.write("LICENSE", "terms\n");
    project.write(
        format!("docs/{}.md", "long".repeat(40)),
        "no source of the build\n",
    );
    symlink("LICENSE", project.path("COPYING")).unwrap();
    project.add_tables(TABLES);
    shell(&project.root(), "git init -q");
    commit(&project);
    project
}

pub fn commit(project: &Project) {
    let date = format!("GIT_COMMITTER_DATE='@{COMMIT_TIME} +0000'");
    shell(
        &project.root(),
        &format!("git add -A && {date} {GIT} commit -qm change"),
    );
}

#[track_caller]
pub fn shell(folder: &Path, script: &str) -> String {
    let mut bash = Command::new("bash");
    bash.args(["-euo", "pipefail", "-c", script])
        .current_dir(folder);
    bash.env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("TZ", "UTC0")
        .env("LC_ALL", "C.UTF-8");
    Run::of(&mut bash).exits(0).stdout
}

pub fn dist_both(project: &Project) -> Command {
    project.command(&["dist", "--target", &host_triple(), "--target", WINDOWS])
}

pub fn host_archive() -> String {
    format!("dist/toy-1.2.0-{}.tar.gz", host_triple())
}

fn archives(project: &Project) -> BTreeMap<String, Digest> {
    let names = fs::read_dir(project.path("dist"))
        .unwrap()
        .map(|file| file.unwrap().file_name().into_string().unwrap());
    let digest = |name: &str| Digest::of(fs::read(project.path("dist").join(name)).unwrap());
    names
        .filter(|name| !name.ends_with(".json"))
        .map(|name| (name.clone(), digest(&name)))
        .collect()
}

fn provenance(project: &Project) -> Value {
    serde_json::from_str(&project.read("dist/toy-1.2.0.intoto.json")).unwrap()
}

fn parameters(project: &Project) -> Value {
    provenance(project)["predicate"]["buildDefinition"]["externalParameters"].clone()
}

#[test]
fn other_tools_read_the_archives() {
    let project = releasable();
    Run::of(&mut dist_both(&project)).exits(0);
    assert_eq!(
        shell(&project.path("dist"), "sha256sum --check SHA256SUMS")
            .lines()
            .count(),
        3
    );

    let listing = shell(
        &project.root(),
        &format!("tar -tvf {} --full-time | tr -s ' '", host_archive()),
    );
    let listing = listing.replace(&format!("toy-1.2.0-{}", host_triple()), "TOP");
    assert_eq!(
        listing.replace("2023-11-14 22:13:20", "TIME"),
        "drwxr-xr-x 0/0 0 TIME TOP/\n\
         -rw-r--r-- 0/0 6 TIME TOP/LICENSE\n\
         drwxr-xr-x 0/0 0 TIME TOP/lib/\n\
         -rw-r--r-- 0/0 8 TIME TOP/lib/größe a.txt\n\
         lrwxrwxrwx 0/0 0 TIME TOP/lib/link -> größe a.txt\n\
         -rwxr-xr-x 0/0 29 TIME TOP/toy\n"
    );

    let unzip = format!(
        "unzip -q dist/toy-1.2.0-{WINDOWS}.zip -d ../unzipped; cd ../unzipped/toy-1.2.0-{WINDOWS}"
    );
    let unzipped = shell(
        &project.root(),
        &format!("{unzip}; cat lib/link; stat -c '%a %Y' toy.exe"),
    );
    assert_eq!(unzipped, format!("library\n755 {COMMIT_TIME}\n"));
}

#[test]
fn the_provenance_names_archives_sources_tools_and_stages() {
    let project = releasable();
    let report = project.run(&["dist", "--json"]).exits(0).json();
    let statement = provenance(&project);
    assert_eq!(statement["_type"], "https://in-toto.io/Statement/v1");
    assert_eq!(statement["predicateType"], "https://slsa.dev/provenance/v1");
    let digests = |list: &Value| -> BTreeMap<String, Value> {
        let entry = |item: &Value| {
            (
                item["name"].as_str().unwrap().to_owned(),
                item["digest"].clone(),
            )
        };
        list.as_array().unwrap().iter().map(entry).collect()
    };
    let subjects = digests(&statement["subject"]);
    assert_eq!(subjects.len(), 2);
    for (name, digest) in subjects {
        assert_eq!(digest["sha256"], archives(&project)[&name].to_string());
    }
    let inputs = digests(&statement["predicate"]["buildDefinition"]["resolvedDependencies"]);
    assert_eq!(
        inputs["sources"]["bootlace"],
        project.bootstrap().json()["sources"]
    );
    assert_eq!(
        inputs["commit"]["gitCommit"],
        shell(&project.root(), "git rev-parse HEAD").trim()
    );
    assert!(
        shell(&project.root(), "sha256sum \"$(command -v bash)\"")
            .starts_with(inputs["bash"]["sha256"].as_str().unwrap())
    );
    let stages = digests(&statement["predicate"]["runDetails"]["byproducts"]);
    assert_eq!(stages["stage2"]["bootlace"], report["stages"][2]["digest"]);
    assert_eq!(
        stages["stage2/toy"]["sha256"],
        report["stages"][2]["compiler"]
    );
    assert_eq!(parameters(&project)["dirty"], false);
}

#[test]
fn only_the_digest_of_a_file_is_called_sha256() {
    let project = releasable();
    project.add_keys("tools = ['./docs', { command = 'echo 1.0' }, './LICENSE']");
    commit(&project);
    project.run(&["dist"]).exits(0);
    let predicate = &provenance(&project)["predicate"];
    let lists = [
        &predicate["buildDefinition"]["resolvedDependencies"],
        &predicate["runDetails"]["byproducts"],
    ];
    let digest = |name: &str| {
        let mut all = lists.iter().flat_map(|list| list.as_array().unwrap());
        all.find(|entry| entry["name"] == name).unwrap()["digest"].clone()
    };
    for name in ["sources", "stage2", "./docs", "echo 1.0"] {
        assert!(digest(name)["bootlace"].is_string() && digest(name)["sha256"].is_null());
    }
    assert_eq!(
        digest("./LICENSE")["sha256"],
        Digest::of("terms\n").to_string()
    );
    for (name, folder, top) in [("sources", ".", "src"), ("stage2", ".bootlace/stage2", "*")] {
        let script =
            format!("find {top} -type f | LC_ALL=C sort | xargs -d '\\n' sha256sum | sha256sum");
        assert_eq!(
            digest(name)["dirHash"],
            shell(&project.path(folder), &script)[..64]
        );
    }
}

#[test]
fn the_provenance_has_the_commits_place_and_the_time_that_steps_saw() {
    let project = releasable();
    project.replace(
        "bootstrap.toml",
        "touch ",
        "echo $SOURCE_DATE_EPOCH > $out/epoch; touch ",
    );
    let check = |place: &str| {
        commit(&project);
        Run::of(
            project
                .command(&["dist"])
                .env("SOURCE_DATE_EPOCH", "1234567890"),
        )
        .exits(0);
        let seen: u64 = project
            .read(".bootlace/stage2/epoch")
            .trim()
            .parse()
            .unwrap();
        assert_eq!(parameters(&project)["sourceDateEpoch"], seen);
        let id = shell(&project.root(), "git rev-parse HEAD");
        let dependencies =
            &provenance(&project)["predicate"]["buildDefinition"]["resolvedDependencies"];
        assert_eq!(dependencies[2]["uri"], format!("{place}{}", id.trim()));
        fs::remove_dir_all(project.path("dist")).unwrap();
        seen
    };
    assert_eq!(check("gitoid:commit:sha1:"), 946_684_800);
    shell(
        &project.root(),
        "git remote add origin https://me:secret@example.org/toy.git",
    );
    project.add_keys("pass = ['SOURCE_DATE_EPOCH']");
    assert_eq!(check("git+https://example.org/toy.git@"), 1_234_567_890);
}

#[test]
fn a_step_that_looks_for_git_in_vain_is_told_about() {
    let project = releasable();
    assert!(!project.run(&["dist"]).exits(0).stderr.contains(".git"));
    project.replace("bootstrap.toml", "touch ", "git describe || true; touch ");
    project.run(&["bootstrap"]).exits(0);
    for command in [["dist", "--allow-dirty"], ["install", "--prefix=../prefix"]] {
        let run = Run::of(project.command(&command).arg("--json")).exits(0);
        assert_eq!(run.json()["missed_git"], serde_json::json!(["build"]));
        run.says("the step `build` looked for .git");
    }
}

#[test]
fn only_a_watched_result_is_released_from_the_cache() {
    let project = releasable();
    let library = project.outside("library");
    project.replace(
        "bootstrap.toml",
        "touch ",
        &format!("cp {} $out/lib; touch ", library.display()),
    );
    commit(&project);
    project.write(&library, "old");
    project.run(&["bootstrap", "--no-watch"]).exits(0);
    project.write(&library, "new");
    project.run(&["dist", "--no-watch"]).exits(0);
    let released = format!("tar -xOf {} --wildcards '*/library'", host_archive());
    assert_eq!(shell(&project.root(), &released), "new");

    project.run(&["dist"]).exits(0);
    project.run(&["dist", "--json", "--explain"]).does_nothing();
}

#[test]
fn another_path_umask_time_zone_and_day_give_the_same_bytes() {
    let (first, second) = (releasable(), Project::new());
    Run::of(&mut dist_both(&first)).exits(0);
    shell(
        &first.root(),
        &format!("umask 077; git clone -q . '{}'", second.root().display()),
    );
    shell(&second.root(), "touch -d 2001-02-03 LICENSE src/*");
    let dist = dist_both(&second);
    let mut varied = Command::new("bash");
    varied
        .args(["-c", r#"umask 077; exec "$@""#, "-"])
        .arg(dist.get_program())
        .args(dist.get_args());
    varied
        .current_dir(second.root())
        .env_remove("SOURCE_DATE_EPOCH")
        .env("TMPDIR", second.outside("tmp"));
    Run::of(varied.env("TZ", "Pacific/Auckland").env("USER", "other")).exits(0);
    assert_eq!(archives(&first), archives(&second));
}

#[test]
fn the_source_archive_gives_the_same_archives_without_git() {
    let (first, second) = (releasable(), Project::new());
    Run::of(dist_both(&first).env("SOURCE_DATE_EPOCH", "1234567890")).exits(0);
    assert_eq!(parameters(&first)["archiveTime"], 1_234_567_890);
    let source = first.path("dist/toy-1.2.0-source.tar.gz");
    shell(
        &second.root(),
        &format!(
            "git init -q ..; tar -xf '{}' --strip-components=1",
            source.display()
        ),
    );
    assert_eq!(second.read("COPYING"), "terms\n");
    Run::of(&mut dist_both(&second)).exits(0);
    assert_eq!(archives(&first), archives(&second));

    second.write("LICENSE", "other terms\n");
    second.run(&["dist"]).exits(2).says("dirty").says("LICENSE");
}

#[test]
fn a_dirty_tree_is_refused_unless_allowed() {
    let changes = [
        ("echo more >> src/toy.sh", "src/toy.sh"),
        ("echo more >> LICENSE; git add LICENSE", "LICENSE"),
        ("rm COPYING", "COPYING"),
        ("touch notes", "notes"),
        ("mkdir src/empty", "src/empty (an empty folder"),
        (
            "git update-index --assume-unchanged LICENSE; echo >> LICENSE",
            "LICENSE",
        ),
        (
            "git update-index --skip-worktree LICENSE; echo >> LICENSE",
            "LICENSE",
        ),
        (
            "echo '*.txt~' > .git/info/exclude; touch src/a.txt~",
            "src/a.txt~",
        ),
    ];
    for (change, path) in changes {
        let project = releasable();
        shell(&project.root(), change);
        project
            .run(&["dist"])
            .exits(2)
            .says("--allow-dirty")
            .says(path);
        assert!(!project.path("dist").exists());
    }
    let project = releasable();
    project.write("notes", "");
    project
        .run(&["dist", "--allow-dirty"])
        .exits(0)
        .says("dirty");
    assert_eq!(parameters(&project)["dirty"], true);
}

#[test]
fn its_own_files_leave_the_tree_clean_and_earlier_targets_stay_listed() {
    let project = releasable();
    project.write("bootlace.local.toml", "jobs = 1\n");
    shell(
        &project.root(),
        "git update-index --assume-unchanged LICENSE",
    );
    project.run(&["dist", "--target", WINDOWS]).exits(0);
    project.run(&["dist"]).exits(0).says("made again");
    assert_eq!(
        shell(&project.path("dist"), "sha256sum --check SHA256SUMS")
            .lines()
            .count(),
        3
    );
}

#[test]
fn nothing_is_released_without_a_fixpoint_and_passing_tests() {
    let refused = |old: &str, new: &str, code: i32, reason: &str| {
        let project = releasable();
        project.run(&["dist"]).exits(0);
        let before = archives(&project);
        project.replace("bootstrap.toml", old, new);
        commit(&project);
        project.run(&["dist"]).exits(code).says(reason);
        assert_eq!(archives(&project), before);
    };
    refused("touch ", "date +%N | tee ", 1, "nothing was released");
    refused(
        "[dist]",
        "[[test]]\nrun = '\"$compiler\" src/toy.sh; false'\n[dist]",
        3,
        "test",
    );
    refused("\"$compiler\", ", "", 2, "leaves out the compiler");
    refused(
        "\"lib\", ",
        "\"lid\", ",
        2,
        "`lid` in `files` matches nothing",
    );
    refused(
        "\"1.2.0\"",
        "\"../1\"",
        2,
        "cannot be part of an archive's name",
    );
    refused("ln -s \"größe a.txt\"", "ln -s ../../elsewhere", 2, "link");
}

#[test]
fn a_file_outside_the_comparison_must_still_repeat_to_be_released() {
    let project = releasable();
    project.add_keys("compare = [\"toy\"]");
    project.replace(
        "bootstrap.toml",
        "touch ",
        "date +%N > \"$out/lib/stamp\"; touch ",
    );
    commit(&project);
    project
        .run(&["dist"])
        .exits(2)
        .says("`lib/stamp` is to be released, but differs");
}

#[test]
fn a_project_without_git_is_released_with_a_fixed_time() {
    let project = releasable();
    fs::remove_dir_all(project.path(".git")).unwrap();
    fs::set_permissions(project.path("LICENSE"), fs::Permissions::from_mode(0o600)).unwrap();
    project.run(&["dist"]).exits(0);
    let listing = shell(&project.root(), "tar -tvf dist/toy-1.2.0-source.tar.gz");
    assert!(
        listing.contains("-rw-r--r-- 0/0               6 2000-01-01 00:00 toy-1.2.0/LICENSE"),
        "{listing}"
    );
    Run::of(project.command(&["dist"]).env("SOURCE_DATE_EPOCH", "today"))
        .exits(2)
        .says("SOURCE_DATE_EPOCH is `today`");
}

#[test]
fn this_machines_program_is_not_released_under_another_target() {
    let project = Project::new();
    // The extra byte keeps it from being the program that stage 0 uses.
    shell(
        &project.root(),
        "mkdir src; { cat /usr/bin/base64; echo; } | base64 > src/input",
    );
    project.write(
        "bootstrap.toml",
        r#"version = 1
name = "tool"
sources = ["src"]
compiler = "tool"
[[stage0]]
run = 'base64 -d src/input > "$out/tool"; chmod +x "$out/tool"'
[[stage]]
run = '"$compiler" -d src/input > "$out/tool"; chmod +x "$out/tool"'
[dist]
version = "1"
files = ["tool"]
"#,
    );
    project
        .run(&["dist", "--target", WINDOWS])
        .exits(2)
        .says("the same program as stage 2");
    project.run(&["dist"]).exits(0);
    let archive = format!("dist/tool-1-{}.tar.gz", host_triple());
    project
        .run(&["verify", &archive])
        .exits(0)
        .says("stage 0 is this same compiler");
}
