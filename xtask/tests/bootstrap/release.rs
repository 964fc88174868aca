//! What `install` and `dist` give works away from the checkout.

use std::fs;
use std::path::Path;
use std::process::Command;

use lace_llvm::{HOST, Target};

use crate::support::{Sandbox, WORKSPACE, run};

const HELLO: &str = "import std.io\nfn main() { io.println(\"hello, {6 * 7}\") }\n";

/// `lacec` with no variables, in a folder that holds `hello.lace`.
fn bare(prefix: &Path, folder: &Path, arguments: &[&str]) -> Command {
    fs::write(folder.join("hello.lace"), HELLO).unwrap();
    let mut lacec = Command::new(prefix.join("bin/lacec"));
    lacec
        .args(arguments)
        .env_clear()
        .env("PATH", "")
        .current_dir(folder);
    lacec
}

#[test]
fn an_installation_needs_neither_the_checkout_nor_rust() {
    let sandbox = Sandbox::new();
    sandbox.report(&["install", "--prefix", "../my prefix"], 0);
    fs::remove_dir_all(&sandbox.copy.root).unwrap();
    let (folder, prefix) = (
        sandbox.folder.path(),
        sandbox.folder.path().join("my prefix"),
    );
    assert_eq!(
        run(&mut bare(&prefix, folder, &["run", "hello.lace"]), 0).0,
        "hello, 42\n"
    );
    let (files, _) = run(
        Command::new(prefix.join("bin/lace-llvm"))
            .env_clear()
            .arg("--print-files"),
        0,
    );
    assert_eq!(
        files.matches("my prefix/lib/lace/llvm/").count(),
        2,
        "{files}"
    );
}

#[test]
fn an_unpacked_archive_works_and_says_what_building_needs() {
    let sandbox = Sandbox::new();
    let report = sandbox.report(&["dist", "--target", HOST], 0);
    let name = report["archives"][0]["name"].as_str().unwrap();
    let folder = sandbox.folder.path();
    run(
        Command::new("tar")
            .arg("-xf")
            .arg(sandbox.path("dist").join(name))
            .current_dir(folder),
        0,
    );
    fs::remove_dir_all(&sandbox.copy.root).unwrap();
    let prefix = &folder.join(name.strip_suffix(".tar.gz").unwrap());

    let (version, _) = run(&mut bare(prefix, folder, &["--version"]), 0);
    assert!(
        version.contains(name.split('-').nth(1).unwrap()),
        "{name} holds {version}"
    );
    run(&mut bare(prefix, folder, &["check", "hello.lace"]), 0);
    run(
        &mut bare(prefix, folder, &["emit", "hello.lace", "-o", "hello.ll"]),
        0,
    );
    let (_, advice) = run(
        &mut bare(prefix, folder, &["build", "hello.lace", "-o", "hello"]),
        2,
    );
    assert!(
        advice.contains("lace-llvm") && advice.contains("clang"),
        "{advice}"
    );
    let mut with_llvm = bare(prefix, folder, &["run", "hello.lace"]);
    assert_eq!(
        run(with_llvm.env("PATH", &WORKSPACE.tools), 0).0,
        "hello, 42\n"
    );
}

#[test]
#[ignore = "cross-builds for every target, and bootstraps again without the cache"]
fn a_cross_built_archive_is_verified_from_another_folder() {
    let (publisher, user) = (Sandbox::new(), Sandbox::new());
    let report = publisher.report(&["dist"], 0);
    let archives = report["archives"].as_array().unwrap();
    let name_for = |target: Target| {
        let archive = archives
            .iter()
            .find(|archive| archive["target"] == target.triple());
        archive.unwrap()["name"].as_str().unwrap()
    };
    let [_, _, windows] = Target::ALL.map(name_for);
    let archive = publisher.path("dist").join(windows);
    run(user.copy.bootlace(&["verify"]).arg(archive), 0);
}
