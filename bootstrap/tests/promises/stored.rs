//! What users stored with a release opens whole. `record` wrote these files with that release.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use bootlace::manifest::Tool;
use bootlace::{SETTINGS_FILE, Settings};
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::project::Project;
use crate::{RISCV, WINDOWS, released, restore, toy, toy_with};

const PROVENANCE: &str = "dist/toy-1.0.0.intoto.json";

#[test]
fn a_manifest_means_what_it_meant() {
    let project = toy();
    project.write("src/left-out.tmp", "");
    project.add_tables("[[test]]\nrun = '[ ! -e src/left-out.tmp ]'");
    project.run(&["bootstrap", "--test"]).exits(0);
    assert_eq!(project.read(".bootlace/stage1/note"), "first \n");
    assert_eq!(project.read(".bootlace/stage2/note"), "none \n");
    assert_eq!(project.read(".bootlace/stage2/lib/words"), "the library\n");
    project
        .run(&["bootstrap", "--set", "flavour=bitter"])
        .exits(2);
    project.run(&["doctor"]).exits(0).says("do without it");

    let manifest = bootlace::Project::load(project.root()).unwrap().manifest;
    let tools: Vec<Tool> = manifest
        .tools
        .into_iter()
        .map(|tool| tool.into_inner())
        .collect();
    let expected = [
        Tool::Named("grep".into()),
        Tool::Command("echo 1.0".into()),
        Tool::LocatedBy("command -v cat".into()),
    ];
    assert_eq!(tools, expected);
}

#[test]
fn settings_are_read_obeyed_and_saved_as_they_were() {
    let project = toy();
    restore(SETTINGS_FILE, &project.root());
    let mut expected = Settings::default();
    expected.targets = vec![WINDOWS.into()];
    expected.profile = Some("dessert".into());
    expected.jobs = NonZeroUsize::new(3);
    expected.prefix = Some("my prefix".into());
    expected.store = Some("my store".into());
    expected.store_limit_mb = Some(64);
    expected.build_root = Some("../my builds".into());
    expected.variables.insert("note".into(), "mine".into());
    assert_eq!(Settings::load(&project.root()).unwrap(), expected);

    project.run(&["install"]).exits(0);
    assert_eq!(project.read("my prefix/flavour"), "sweet\n");
    assert_eq!(project.read(".bootlace/stage2/note"), "mine \n");
    assert!(project.path("my store").is_dir() && project.outside("my builds").is_dir());

    expected.save(&project.root()).unwrap();
    assert_eq!(
        project.read(SETTINGS_FILE),
        project.read(released(SETTINGS_FILE))
    );
}

/// The old store alone holds the content `sour`. This finds it wherever a migration may have put it.
fn holds_old_content(store: &Path) -> bool {
    let files = WalkDir::new(store).into_iter().flatten();
    files
        .filter_map(|file| fs::read(file.path()).ok())
        .any(|content| content == b"sour\n")
}

fn with_old_store(project: &Project) -> PathBuf {
    let store = project.outside("store");
    restore("store", &store);
    assert!(holds_old_content(&store));
    project.write(SETTINGS_FILE, "store = '../store'\nstore-limit-mb = 1\n");
    store
}

/// Its results need not be hits: a later release may ask more of a result before it trusts one.
#[test]
fn a_store_opens_and_loses_nothing() {
    let project = toy();
    let store = with_old_store(&project);
    project.bootstrap().exits(0);
    project.bootstrap().does_nothing();
    assert!(holds_old_content(&store));
    project
        .run(&["bootstrap", "--set", "flavour=sour"])
        .exits(0);
    assert_eq!(project.read(".bootlace/stage2/flavour"), "sour\n");
}

#[test]
fn clean_empties_a_store() {
    let project = toy();
    let store = with_old_store(&project);
    project.run(&["clean"]).exits(0);
    let entries = WalkDir::new(store).into_iter().flatten();
    let left =
        entries.filter(|entry| entry.file_type().is_file() && entry.metadata().unwrap().len() > 0);
    let left: Vec<_> = left.collect();
    assert!(left.is_empty(), "{left:?}");
}

#[test]
fn the_size_limit_covers_a_store() {
    let project = toy_with("head -c 2000000 /dev/zero > $out/large");
    let store = with_old_store(&project);
    project.bootstrap().exits(0);
    assert!(!holds_old_content(&store));
}

/// The archives' time is in the provenance alone, so they verify only if it is understood.
#[test]
fn archives_verify_by_their_provenance() {
    let project = toy();
    restore("dist", &project.root());
    let verify = |name: &str| project.run(&["verify", "--any-tools", &format!("dist/{name}")]);
    let archive = format!("toy-1.0.0-{RISCV}.tar.gz");
    verify(&archive).exits(0);
    verify(&format!("toy-1.0.0-{WINDOWS}.zip")).exits(0);
    fs::remove_file(project.path(PROVENANCE)).unwrap();
    verify(&archive).exits(1);
}

#[test]
fn a_provenance_tells_dist_which_targets_to_make_again() {
    let project = toy();
    restore("dist", &project.root());
    project.run(&["dist", "--target", RISCV]).exits(0);
    assert!(project.read("dist/SHA256SUMS").contains(WINDOWS));
}

#[test]
fn a_source_archive_gives_its_release_again() {
    let project = Project::new();
    let archive = released("dist/toy-1.0.0-source.tar.gz");
    bootlace::diff::unpack(&archive, &project.outside("")).unwrap();
    fs::rename(project.outside("toy-1.0.0"), project.root()).unwrap();
    project.run(&["dist"]).exits(0);
    assert_eq!(
        project.read("dist/SHA256SUMS"),
        project.read(released("dist/SHA256SUMS"))
    );

    let origin = |file: PathBuf| {
        let statement: Value = serde_json::from_str(&project.read(file)).unwrap();
        let build = &statement["predicate"]["buildDefinition"];
        let mut dependencies = build["resolvedDependencies"].as_array().unwrap().iter();
        let commit = dependencies
            .find(|entry| entry["name"] == "commit")
            .unwrap();
        json!([commit, build["externalParameters"]["dirty"]])
    };
    assert_eq!(origin(PROVENANCE.into()), origin(released(PROVENANCE)));

    project.write("LICENSE", "Other terms.\n");
    project.run(&["dist"]).exits(2).says("LICENSE");
}

#[test]
fn a_receipt_tells_install_which_files_are_its_own() {
    let project = toy();
    let prefix = project.outside("prefix");
    restore("prefix", &prefix);
    project.write(prefix.join("lib/mine"), "");
    project.replace(
        "bootstrap.toml",
        r#""$compiler", "lib", "flavour""#,
        r#""$compiler""#,
    );
    project.write(prefix.join("flavour"), "changed since\n");
    project.run(&["install", "--prefix", "../prefix"]).exits(0);
    assert!(!prefix.join("lib/words").exists());
    assert!(prefix.join("toy").is_file() && prefix.join("lib/mine").is_file());
    assert_eq!(project.read(prefix.join("flavour")), "changed since\n");
}
