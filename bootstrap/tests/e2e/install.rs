//! `install` puts the proven compiler under a prefix, and touches nothing else there.

use std::fs;

use crate::own_files::{can_mount, with_bootlace, with_mounts};
use crate::project::{Project, Run, wait_until};
use crate::release::{releasable, shell};

#[test]
fn the_installed_compiler_works_without_the_checkout() {
    let project = releasable();
    project
        .run(&["install", "--prefix", "../my prefix"])
        .exits(0)
        .says("my prefix/toy");
    fs::remove_dir_all(project.root()).unwrap();
    let prefix = project.outside("my prefix");
    assert_eq!(
        shell(&prefix, "./toy lib/link; ls -A"),
        "library\nlib\nshare\ntoy\n"
    );
}

#[test]
fn installing_again_removes_only_its_own_stale_files() {
    let project = releasable();
    project.write("bootlace.local.toml", "prefix = \"../prefix\"\n");
    project.write("src/old.txt", "old\n");
    project.write("src/edited.txt", "old\n");
    project.run(&["install"]).exits(0);
    shell(
        &project.root(),
        "rm src/{old,edited}.txt; cd ../prefix/lib; echo mine | tee edited.txt mine.txt",
    );
    project.run(&["install"]).exits(0);
    assert_eq!(
        shell(&project.outside("prefix/lib"), "ls"),
        "edited.txt\ngröße a.txt\nlink\nmine.txt\n"
    );
}

#[test]
fn only_a_proven_compiler_is_installed() {
    let project = Project::toy_with("date +%N > \"$out/stamp\"");
    project.run(&["install"]).exits(2).says("--prefix");
    project
        .run(&["install", "--prefix", "../prefix"])
        .exits(1)
        .says("stamp");
    assert!(!project.outside("prefix").exists());
    project.replace("bootstrap.toml", "date +%N", "true");
    project.run(&["install", "--prefix", "../prefix"]).exits(0);
    assert_eq!(shell(&project.outside("prefix"), "ls"), "share\ntoy\n");
}

#[test]
fn the_manifest_can_add_to_an_installation() {
    let project = releasable();
    project.add_tables(r#"after-install = 'cp LICENSE "$prefix/terms"'"#);
    project.run(&["install", "--prefix", "../prefix"]).exits(0);
    assert_eq!(project.read("../prefix/terms"), "terms\n");
    project.replace("bootstrap.toml", "cp LICENSE", "cp MISSING");
    project
        .run(&["install", "--prefix", "../prefix"])
        .exits(3)
        .says("MISSING");
}

#[test]
fn uninstall_removes_what_the_script_says_that_it_added() {
    let project = releasable();
    project.add_tables(
        r#"after-install = '''
install -D LICENSE "$prefix/lib/more/a b"; cp LICENSE "$prefix/terms"; cp LICENSE "$prefix/unlisted"
printf '%s\n' "lib/more/a b" "$prefix/terms" >> "$added"'''"#,
    );
    install(&project, &[]).exits(0);
    install(&project, &[]).exits(0);
    assert_eq!(project.read("../prefix/lib/more/a b"), "terms\n");
    project
        .run(&["uninstall", "--prefix", "../prefix"])
        .exits(0);
    assert_eq!(listing(&project), "./unlisted\n");

    let manifest = project.read("bootstrap.toml");
    for wrong in ["../my project/LICENSE", "$PWD/LICENSE", "lib", "missing"] {
        let list = format!("\"{wrong}\" >>");
        project.write("bootstrap.toml", manifest.replace(">>", &list));
        install(&project, &[]).exits(3).says("no file in");
    }
}

fn install(project: &Project, more: &[&str]) -> Run {
    project.run(&[&["install", "--prefix", "../prefix"], more].concat())
}

fn listing(project: &Project) -> String {
    shell(&project.outside("prefix"), "find . -mindepth 1 | sort")
}

#[test]
fn a_file_that_is_not_the_projects_is_never_lost() {
    let project = releasable();
    project.write("../prefix/lib", "mine");
    install(&project, &[])
        .exits(2)
        .says("lib (not installed by Bootlace)");
    assert_eq!(listing(&project), "./lib\n");
    install(&project, &["--force"]).exits(0).says("lib.old");
    for edit in ["first", "second"] {
        project.write("../prefix/toy", edit);
        install(&project, &[]).exits(2).says("toy (changed since");
        install(&project, &["--force"]).exits(0);
    }
    let kept = shell(
        &project.outside("prefix"),
        "cat lib.old toy.old toy.old.old",
    );
    assert_eq!(kept, "minefirstsecond");
}

#[test]
fn projects_with_like_names_share_a_prefix() {
    for names in [
        ["a-b", "a.b"],
        ["acme-research-compiler-v1", "acme-research-compiler-v2"],
    ] {
        let prefix = Project::new().outside("prefix");
        let [first, second] = names.map(|name| {
            let project = releasable();
            project.replace("bootstrap.toml", "\"toy\"", &format!("'{name}'"));
            project.replace("bootstrap.toml", "$out/toy", &format!("$out/{name}"));
            project
        });
        let run = |project: &Project, command: &str| {
            project.run(&[command, "--prefix", prefix.to_str().unwrap()])
        };
        run(&first, "install").exits(0);
        run(&second, "install").exits(0);
        assert!(prefix.join(names[0]).exists());
        second.write("src/größe a.txt", "another library");
        run(&second, "install").exits(2).says("(another project's)");
        run(&first, "uninstall").exits(0);
        assert!(!prefix.join(names[0]).exists() && prefix.join(names[1]).exists());
        assert!(prefix.join("lib/link").exists());
        fs::remove_dir_all(prefix.parent().unwrap()).unwrap();
    }
}

#[test]
fn uninstall_removes_what_install_wrote_and_no_more() {
    let project = releasable();
    let uninstall = || project.run(&["uninstall", "--prefix", "../prefix"]);
    uninstall().exits(2).says("not installed");
    project.write("src/same.txt", "same");
    project.write("../prefix/lib/same.txt", "same");
    install(&project, &[]).exits(0);
    project.write("../prefix/toy", "edited");
    uninstall().exits(0).says("toy, which has changed");
    assert_eq!(listing(&project), "./lib\n./lib/same.txt\n./toy\n");
}

#[test]
fn a_file_can_become_a_folder_and_back() {
    let project = releasable();
    project.replace(
        "bootstrap.toml",
        "touch ",
        "cp -R src/part $out/lib; touch ",
    );
    for file in ["part", "part/deep/file", "part"] {
        shell(&project.root(), "rm -rf src/part");
        project.write(format!("src/{file}"), file);
        install(&project, &[]).exits(0);
        assert_eq!(project.read(format!("../prefix/lib/{file}")), file);
    }
}

#[test]
fn a_killed_installation_is_made_good_by_the_next() {
    let project = releasable();
    for number in 0..300 {
        project.write(format!("src/{number}.txt"), "old");
    }
    let mut child = project
        .command(&["install", "--prefix", "../prefix"])
        .spawn()
        .unwrap();
    wait_until("it began", || project.outside("prefix/lib").exists());
    child.kill().unwrap();
    child.wait().unwrap();
    shell(&project.root(), "rm src/[1-9]*.txt; echo new > src/0.txt");
    install(&project, &[]).exits(0);
    assert_eq!(
        shell(&project.outside("prefix"), "ls -A . lib"),
        ".:\nlib\nshare\ntoy\n\nlib:\n0.txt\ngröße a.txt\nlink\n"
    );
}

#[test]
fn a_package_is_staged_under_destdir_for_everyone_to_read() {
    let project = releasable();
    project.add_tables(
        r#"after-install = 'echo "$final_prefix" | tee -a "$prefix/toy" > "$prefix/home"'"#,
    );
    let script = "umask 077; export DESTDIR=../staged
        for again in 1 2; do bootlace install --prefix /opt/toy >&2; done
        cd ../staged; cat opt/toy/home; find . ! -type l -printf '%m\n' | sort -u";
    assert_eq!(with_bootlace(&project, script), "/opt/toy\n644\n755\n");
}

#[test]
fn a_prefix_can_span_file_systems() {
    if can_mount() {
        let script = "mkdir -p ../prefix/lib; mount -t tmpfs none ../prefix/lib
            bootlace install --prefix ../prefix >&2; cat ../prefix/lib/link";
        assert_eq!(with_mounts(&releasable(), script), "library\n");
    }
}
