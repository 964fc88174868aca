//! The crate installs from git and from its package, and works away from the checkout.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::machine::has_tools;
use crate::project::{Project, Run};

fn cargo(arguments: &[&str]) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    // Unoptimised, and in one folder for both installs, so that the dependencies are built quickly and once.
    cargo.env(
        "CARGO_TARGET_DIR",
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("install"),
    );
    cargo
        .env("CARGO_PROFILE_DEV_OPT_LEVEL", "0")
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .env("CARGO_INCREMENTAL", "0");
    cargo.args(arguments);
    cargo
}

fn install_and_bootstrap(project: &Project, origin: &[&str]) {
    let root = project.outside("installed");
    let mut install = cargo(&["install", "--debug", "--locked", "--force", "--root"]);
    Run::of(install.arg(&root).args(origin).current_dir(project.root())).exits(0);
    let bootlace = |arguments: &[&str]| {
        let mut command = Command::new(root.join("bin/bootlace"));
        Run::of(
            command
                .args(arguments)
                .current_dir(project.root())
                .env("TMPDIR", project.outside("tmp")),
        )
    };
    bootlace(&["bootstrap", "--no-cache"])
        .exits(0)
        .says("fixpoint");
    bootlace(&["init", "--manifest", "starter.toml"]).exits(0);
    fs::remove_file(project.path("starter.toml")).unwrap();
}

#[test]
#[ignore = "builds the crate twice"]
fn installs_from_git_and_from_its_package() {
    if !has_tools(&["git", "tar"]) {
        return;
    }
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let project = Project::toy();
    let clone = project.outside("clone");
    Run::of(
        Command::new("git")
            .args(["clone", "--quiet"])
            .arg(checkout)
            .arg(&clone),
    )
    .exits(0);
    install_and_bootstrap(
        &project,
        &["--git", &format!("file://{}", clone.display()), "bootlace"],
    );

    Run::of(
        cargo(&[
            "package",
            "--package",
            "bootlace",
            "--no-verify",
            "--locked",
        ])
        .current_dir(&clone),
    )
    .exits(0);
    fs::remove_dir_all(clone).unwrap();
    let name = concat!("bootlace-", env!("CARGO_PKG_VERSION"));
    let package = format!(
        "{}/install/package/{name}.crate",
        env!("CARGO_TARGET_TMPDIR")
    );
    Run::of(
        Command::new("tar")
            .args(["-xzf", &package])
            .current_dir(project.outside("")),
    )
    .exits(0);
    install_and_bootstrap(&project, &["--path", &format!("../{name}")]);
}
