//! No command loses a file of the user's, or takes the checkout away from its owner.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use crate::machine;
use crate::project::{Project, Run, wait_until};
use crate::release::{host_archive, releasable, shell};

const MOUNTS: &str = "unshare --map-root-user --mount";

/// Runs a script in the project, with `bootlace` on `PATH`.
pub fn with_bootlace(project: &Project, script: &str) -> String {
    let copy = project.outside("bin/bootlace");
    if !copy.exists() {
        let program = env!("CARGO_BIN_EXE_bootlace");
        shell(
            &project.root(),
            &format!("cp '{program}' '{}'", copy.display()),
        );
    }
    let setting = "export PATH=${PWD%/*}/bin:$PATH TMPDIR=${PWD%/*}/tmp; unset GITHUB_STEP_SUMMARY";
    shell(&project.root(), &format!("{setting}\n{script}"))
}

pub fn can_mount() -> bool {
    machine::allows(
        &format!("{MOUNTS} mount -t tmpfs none /mnt"),
        "nothing can be mounted here",
    )
}

/// The same as [`with_bootlace`], in a namespace that takes its mounts with it.
pub fn with_mounts(project: &Project, script: &str) -> String {
    with_bootlace(
        project,
        &format!("{MOUNTS} bash -eu <<'END'\n{script}\nEND"),
    )
}

/// The start of a script in which `as N COMMAND` runs a command as that user.
pub fn as_other_users() -> Option<&'static str> {
    let script = r#"chmod 755 ..; chmod 1777 ../tmp
        as() { setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"; }"#;
    let probe = "setpriv --reuid 4242 --regid 4242 --clear-groups true";
    machine::allows(probe, "only root can act as other users").then_some(script)
}

#[test]
fn a_state_folder_that_is_shared_with_the_user_loses_nothing() {
    let project = Project::toy();
    project.add_tables("[[test]]\nrun = '\"$compiler\" src/toy.sh'");
    let mine = [
        ".gitignore",
        "lock",
        "logs/a",
        "stage2/a",
        "test/a",
        "thesis/a",
    ];
    for file in mine {
        project.write(format!("../disk/{file}"), "mine");
    }
    symlink("../disk", project.path(".bootlace")).unwrap();
    project.run(&["bootstrap", "--test"]).exits(0);
    project.bootstrap().does_nothing();
    project.run(&["clean"]).exits(0).says("/stage2 (");
    for file in mine {
        assert_eq!(project.read(format!("../disk/{file}")), "mine");
    }
    assert_eq!(project.bootstrap().ran().len(), 4);
}

#[test]
fn clean_says_what_goes_and_what_stays() {
    let project = releasable();
    fs::create_dir(project.outside("disk")).unwrap();
    symlink("../disk", project.path(".bootlace")).unwrap();
    project.run(&["dist"]).exits(0);
    project.run(&["verify", &host_archive()]).exits(0);
    project.write(".bootlace/notes", "mine");
    let planned = project.run(&["clean", "--dry-run", "--json"]).json();
    assert!(project.path(".bootlace/stage2/toy").exists());
    assert!(planned["freed_bytes"].as_u64() > Some(0));
    assert_eq!(project.run(&["clean", "--json"]).json(), planned);
    project.run(&["clean"]).says("kept .bootlace/notes");
    assert_eq!(
        shell(&project.outside("disk"), "find . -type f | sort"),
        "./.gitignore\n./lock\n./notes\n./store/bootlace-v1.lock\n"
    );
}

#[test]
fn a_trace_or_a_report_replaces_only_its_like() {
    let project = Project::toy();
    project.write("src/page.html", "<title>Mine</title>");
    project.write("run.html.new", "mine");
    symlink("src/toy.sh", project.path("link")).unwrap();
    for (flag, file) in [
        ("--trace", "bootstrap.toml"),
        ("--trace", "link"),
        ("--report", "src/page.html"),
    ] {
        let before = project.read(file);
        project.run(&["bootstrap", flag, file]).exits(2).says(file);
        assert_eq!(project.read(file), before);
    }
    for _ in 0..2 {
        let arguments = ["bootstrap", "--trace", "run.json", "--report", "run.html"];
        project.run(&arguments).exits(0);
    }
    assert_eq!(project.read("run.html.new"), "mine");
}

#[test]
fn a_tilde_is_the_home_folder() {
    let project = Project::toy();
    let at_home = |arguments: &[&str]| {
        Run::of(
            project
                .command(arguments)
                .env("HOME", project.outside("home")),
        )
    };
    project.write(
        "bootlace.local.toml",
        "prefix = '~/.local'\nstore = '~/store'\nbuild-root = '~/root'",
    );
    at_home(&["install"]).exits(0);
    at_home(&["install", "--prefix=~/opt", "--trace=~/trace"]).exits(0);
    assert_eq!(
        shell(&project.outside("home"), "ls -A"),
        ".local\nopt\nroot\nstore\ntrace\n"
    );
    project.run(&["install"]).exits(2).says("needs HOME");
    for path in ["~other/x", "$HOME/x"] {
        project.write("bootlace.local.toml", format!("store = '{path}'"));
        at_home(&["bootstrap"]).exits(2).says(path);
    }
    assert!(!project.path("~").exists());
}

#[test]
fn a_store_or_a_build_root_among_the_sources_hides_none() {
    let project = Project::toy_with("find src -mindepth 1 | sort > \"$out/seen\"");
    project.write("src/lib/a", "");
    for (store, build_root) in [
        ("src/lib", "src/new/root"),
        ("src/new/../new/store", "src/lib"),
    ] {
        let settings = format!("store = '{store}'\nbuild-root = '{build_root}'");
        project.write("bootlace.local.toml", settings);
        project.replace("bootstrap.toml", "sort", "sort ");
        shell(&project.root(), "rm -rf src/new src/lib/bootlace*");
        project.write("src/lib/a", store);
        Run::of(&mut project.command(&["bootstrap"])).exits(0);
        project.bootstrap().does_nothing();
        assert_eq!(
            project.read(".bootlace/stage2/seen"),
            "src/lib\nsrc/lib/a\nsrc/toy.sh\n"
        );
    }
}

#[test]
fn what_root_writes_belongs_to_the_owner_of_the_checkout() {
    let Some(start) = as_other_users() else {
        return;
    };
    let script = "chown -R 4242:4242 .
        bootlace install --prefix ../usr; bootlace dist --allow-dirty
        echo '# edit' >> src/toy.sh; as 4242 bootlace bootstrap; as 4242 bootlace clean
        echo roots: $(find . -user 0).";
    let printed = with_bootlace(&releasable(), &format!("{start}\n{script}"));
    assert!(printed.ends_with("roots: .\n"), "{printed}");
}

#[test]
fn verify_needs_no_writable_checkout() {
    if can_mount() {
        let project = releasable();
        project.run(&["dist"]).exits(0);
        let script = r#"mount --bind -o ro "$PWD" "$PWD"; cd "$PWD"; test ! -w .
            bootlace verify .bootlace/stage2; bootlace verify dist/*linux*.tar.gz"#;
        assert_eq!(
            with_mounts(&project, script)
                .matches("\nverified: ")
                .count(),
            2
        );
    }
}

#[test]
fn an_archive_that_cannot_be_unpacked_is_not_verified() {
    if can_mount() {
        let project = releasable();
        project.write("src/large.txt", vec![0; 1 << 20]);
        project.run(&["dist", "--allow-dirty"]).exits(0);
        let script = "mount -t tmpfs -o size=512k none ../tmp
            bootlace verify dist/*linux*.tar.gz --build-root ../root 2>&1 || echo exit $?";
        let printed = with_mounts(&project, script);
        assert!(
            printed.contains("cannot unpack") && printed.ends_with("exit 2\n"),
            "{printed}"
        );
    }
}

#[test]
fn no_name_controls_the_terminal_or_forges_a_verdict() {
    for script in ["date +%N > $out/$stem.o", "false"] {
        let project = Project::toy();
        let script = script.replace(
            "$out/$stem.o",
            "\"$out/$stem.o\" | tee \"$out/fixpoint: b\"",
        );
        project.add_tables(&format!("[[stage]]\neach = 'src/*.txt'\nrun = '{script}'"));
        project.write("src/a\x1b[2J\u{9b}\r\nfixpoint: it holds\n.txt", "");
        for command in [&["bootstrap", "--explain"][..], &["install", "--prefix=p"]] {
            let Run {
                code,
                stdout,
                stderr,
            } = project.run(command);
            let text = format!("\n{stdout}{stderr}");
            assert!(
                matches!(code, Some(1 | 3)) && text.contains("it holds"),
                "{text}"
            );
            assert!(!text.contains(['\x1b', '\u{9b}', '\r']), "{text:?}");
            assert!(!text.contains("\nfixpoint"), "{text}");
        }
    }
}

#[test]
fn a_signal_need_not_wait_for_a_large_file() {
    let project = Project::toy();
    let image = File::create(project.path("src/disk.img")).unwrap();
    // Hours of hashing, and no space on the disk.
    image.set_len(4 << 40).unwrap();
    let child = std::cell::RefCell::new(project.start());
    let id = child.borrow().id();
    wait_until("it took the lock", || {
        project.path(".bootlace/.gitignore").exists()
    });
    shell(&project.root(), &format!("kill -TERM {id}"));
    wait_until("it ended", || {
        child.borrow_mut().try_wait().unwrap().is_some()
    });
    Run::end_of(child.into_inner()).exits(130);
}

#[test]
fn json_fails_cleanly_on_a_path_that_is_not_unicode() {
    let project = Project::toy();
    let folder = project.outside("").join(OsStr::from_bytes(b"caf\xe9"));
    let run = |command: &mut std::process::Command| {
        let error = Run::of(command).exits(2).json()["error"].clone();
        assert_eq!(error["kind"], "usage");
    };
    run(project
        .command(&["install", "--json", "--prefix"])
        .arg(folder.with_extension("usr")));
    fs::rename(project.root(), &folder).unwrap();
    run(project
        .command(&["bootstrap", "--json"])
        .current_dir(&folder));
    fs::write(folder.join("bootstrap.toml"), "version = ").unwrap();
    run(project
        .command(&["bootstrap", "--json"])
        .current_dir(folder.join("src")));
}
