//! A clean release is made of its commit's own bytes, whatever git's "clean" allows for.

use std::fs;

use crate::project::{Project, Run};
use crate::release::{GIT, commit, releasable, shell};

const SOURCE: &str = "dist/toy-1.2.0-source.tar.gz";

/// A clone of `project`, made with these arguments.
fn clone(project: &Project, arguments: &str) -> Project {
    let clone = Project::new();
    let origin = project.root().display().to_string();
    shell(
        &clone.root(),
        &format!("{GIT} clone -q {arguments} '{origin}' ."),
    );
    clone
}

#[track_caller]
fn sums(project: &Project) -> String {
    project.run(&["dist"]).exits(0);
    project.read("dist/SHA256SUMS")
}

fn unpacked(archive: std::path::PathBuf) -> Project {
    let project = Project::new();
    let unpack = format!("tar -xf '{}' --strip-components=1", archive.display());
    shell(&project.root(), &unpack);
    project
}

#[test]
fn a_converted_file_is_released_as_committed_or_named() {
    let project = releasable();
    project.write(
        ".gitattributes",
        "/src/** -text\nLICENSE -text\n*.toml -text\n*.bat eol=crlf\n",
    );
    project.write_program("build.bat", "one\ntwo\n");
    commit(&project);
    let converted = clone(&project, "-c core.autocrlf=true");
    assert_eq!(converted.read("build.bat"), "one\r\ntwo\r\n");
    assert_eq!(sums(&converted), sums(&project));
    assert_eq!(sums(&unpacked(converted.path(SOURCE))), sums(&project));
    converted.write("build.bat", "three\r\n");
    converted
        .run(&["dist"])
        .exits(2)
        .says("build.bat (other content)");

    project.write(".gitattributes", "*.txt eol=crlf\n");
    commit(&project);
    clone(&project, "")
        .run(&["dist"])
        .exits(2)
        .says("src/größe a.txt (converted by git");
}

#[test]
fn what_git_calls_clean_is_still_compared() {
    let changes = [
        ("git config core.fileMode false; chmod +x src/toy.sh", "src/toy.sh (another mode)"),
        ("git config core.symlinks false; rm COPYING; git checkout -q .", "COPYING (no longer a link)"),
        ("git sparse-checkout set --no-cone '/*' '!*.txt'", "a.txt (missing)"),
        (
            "old=$(git rev-parse HEAD:LICENSE); echo >> LICENSE
             git replace $old $(git hash-object -w LICENSE); git update-index --assume-unchanged LICENSE",
            "LICENSE (other content)",
        ),
        (
            "echo '*.sh filter=f' > .git/info/attributes; git config filter.f.clean 'grep -v hidden'
             echo hidden >> src/toy.sh; git add -u",
            "src/toy.sh (converted",
        ),
    ];
    for (change, said) in changes {
        let project = releasable();
        assert_eq!(
            shell(&project.root(), &format!("{change}; git status -s")),
            ""
        );
        project.run(&["dist"]).exits(2).says(said);
    }
}

#[test]
fn a_submodule_is_part_of_the_commit() {
    let (project, library) = (releasable(), Project::new());
    library.write("std.txt", "std\n");
    shell(&library.root(), "git init -q");
    commit(&library);
    let add = format!(
        "{GIT} submodule -q add '{}' vendor",
        library.root().display()
    );
    shell(&project.root(), &add);
    commit(&project);
    clone(&project, "")
        .run(&["dist"])
        .exits(2)
        .says("vendor (a submodule that is missing");

    let whole = clone(&project, "--recursive");
    assert_eq!(sums(&whole), sums(&project));
    assert_eq!(unpacked(whole.path(SOURCE)).read("vendor/std.txt"), "std\n");
    whole.write("vendor/new", "");
    whole
        .run(&["dist"])
        .exits(2)
        .says("vendor/new (not in the commit)");
    shell(
        &whole.path("vendor"),
        &format!("rm new; echo > std.txt; {GIT} commit -qam next"),
    );
    whole
        .run(&["dist"])
        .exits(2)
        .says("vendor/std.txt (other content)");
}

#[test]
fn what_lies_behind_a_link_is_held_to_the_commit() {
    let project = releasable();
    let layout =
        "mkdir ../inner; mv * ../inner; mv ../inner .; mkdir std; ln -s ../../std inner/src/std
        echo a > std/a; echo b > std/b; echo c > other; echo .env > .gitignore";
    shell(&project.root(), layout);
    commit(&project);
    let dist = || {
        Run::of(
            project
                .command(&["dist"])
                .current_dir(project.path("inner")),
        )
    };
    project.write("other", "no part of the release");
    dist().exits(0);
    let again = unpacked(project.path("inner").join(SOURCE));
    assert_eq!(sums(&again), project.read("inner/dist/SHA256SUMS"));
    for (change, said) in [
        ("echo >> std/a", "../std/a (other content)"),
        ("rm std/a", "../std/a (missing)"),
        ("rm -r std", "../std/b (missing)"),
        ("touch std/.env", "../std/.env (not in the commit)"),
    ] {
        shell(&project.root(), &format!("git checkout -q .; {change}"));
        dist().exits(2).says(said);
    }
    let submodule =
        "rm std/.env; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub
        mkdir sub; ln -s ../../sub/lib inner/src/lib";
    shell(&project.root(), submodule);
    commit(&project);
    dist().exits(2).says("../sub (a submodule that is missing");
    shell(&project.root(), "mv std ..; ln -s ../std std");
    commit(&project);
    dist()
        .exits(2)
        .says("src/std/a (behind a link that leaves the repository)");
}

#[test]
fn the_users_files_in_dist_are_released_and_never_replaced() {
    let project = releasable();
    project.write("dist/toy.spec", "spec\n");
    commit(&project);
    project.write("dist/notes", "not committed, and no source");
    for name in ["dist/SHA256SUMS", SOURCE, "dist/toy-1.2.0.intoto.json"] {
        project.write(name, "mine\n");
        project.run(&["dist"]).exits(2).says(name);
        assert_eq!(project.read(name), "mine\n");
        fs::remove_file(project.path(name)).unwrap();
    }
    fs::remove_file(project.path("dist/notes")).unwrap();
    let first = sums(&project);
    let again = unpacked(project.path(SOURCE));
    assert_eq!(again.read("dist/toy.spec"), "spec\n");
    assert_eq!(sums(&again), first);

    project.write("dist/toy.spec", "edited\n");
    project.run(&["dist"]).exits(2).says("dist/toy.spec (other");
    commit(&project);
    project
        .run(&["dist"])
        .exits(2)
        .says("would replace dist/SHA256SUMS");
    assert_eq!(project.read("dist/SHA256SUMS"), first);
}
