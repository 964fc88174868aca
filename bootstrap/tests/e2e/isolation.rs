//! What an action can see, and what it can change.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::damage::stages;
use crate::project::{Project, Run};

#[test]
fn an_undeclared_file_is_out_of_reach() {
    let project = Project::toy_with("cat secret");
    project.write("secret", "");
    project.bootstrap().exits(3).says("secret: No such file");
}

#[test]
fn a_narrowed_action_sees_only_its_inputs() {
    let project = Project::units();
    project.write("src/include/a.h", "");
    project.write("src/include/all.h", "");
    project.write("src/include/old.h", "");
    project.add_tables(
        r#"[[stage]]
each = "src/[ab].sh"
inputs = ["$input", "src/include/$stem.h", "src/include/???.h", "!**/old.h", "$out/$stem.o", "$prev/t*y"]
run = 'cd ..; seen=$(find src out prev -type f | sort); echo $seen > $out/$stem.seen'"#,
    );
    project.bootstrap().exits(0);
    let seen = |stem| project.read(format!(".bootlace/stage2/{stem}.seen"));
    assert_eq!(
        seen("a"),
        "out/a.o prev/toy src/src/a.sh src/src/include/a.h src/src/include/all.h\n"
    );
    assert_eq!(
        seen("b"),
        "out/b.o prev/toy src/src/b.sh src/src/include/all.h\n"
    );
}

#[test]
fn the_surroundings_are_the_same_for_every_caller() {
    let project = Project::toy_with(
        r#"exec > $out/seen
env | cut -d= -f1 | sort | xargs
echo $TZ $LC_ALL $SOURCE_DATE_EPOCH $(umask) $(stat -c '%Y %a' src/toy.sh src) "[$(ls -A $HOME $TMPDIR | grep -v / | xargs)$(cat)]"
touch $HOME/litter $TMPDIR/litter"#,
    );
    let mut caller = Command::new("bash");
    caller.args([
        "-c",
        "umask 077; echo typed | \"$0\" bootstrap",
        env!("CARGO_BIN_EXE_bootlace"),
    ]);
    caller
        .envs([
            ("TZ", "Asia/Tokyo"),
            ("CFLAGS", "-O3"),
            ("SOURCE_DATE_EPOCH", "5"),
        ])
        .env("TMPDIR", project.outside("tmp"));
    Run::of(caller.current_dir(project.root())).exits(0);
    assert_eq!(
        project.read(".bootlace/stage2/seen"),
        "HOME LC_ALL PATH PWD SHLVL SOURCE_DATE_EPOCH TMPDIR TZ _ compiler out prev seed target\n\
         UTC0 C 946684800 0022 946684800 644 946684800 755 []\n"
    );
}

#[test]
fn an_action_has_one_folder_in_every_stage_and_checkout() {
    let [first, second] =
        [(); 2].map(|()| Project::toy_with("echo $PWD $out $compiler > $out/where"));
    first.bootstrap().exits(0);
    Run::of(
        second
            .command(&["bootstrap"])
            .env("TMPDIR", first.outside("tmp")),
    )
    .exits(0);
    let folders = first.read(".bootlace/stage1/where");
    assert_eq!(folders.split(' ').count(), 3);
    assert_eq!(folders, second.read(".bootlace/stage3/where"));
}

#[test]
fn an_action_cannot_change_the_sources_the_stages_or_the_store() {
    let vandal = "[[stage]]\nrun = 'for file in src/* $prev/*; do echo ruined >> $file; done; rm src/b.sh; chmod -R a-w . $prev'";
    let [project, reference] = [(); 2].map(|()| Project::units());
    project.write(project.outside("elsewhere"), "echo far\n");
    for project in [&project, &reference] {
        project.write("undeclared", "echo near\n");
        symlink(project.path("undeclared"), project.path("src/near.sh")).unwrap();
    }
    symlink("../../elsewhere", project.path("src/far.sh")).unwrap();
    reference.write("src/far.sh", "echo far\n");
    project.add_tables(vandal);
    project.bootstrap().exits(0);
    reference.bootstrap().exits(0);
    assert_eq!(stages(&project), stages(&reference));
    for file in ["src/a.sh", "src/b.sh", "src/near.sh", "src/far.sh"] {
        assert_eq!(project.read(file), reference.read(file));
    }
    for stored in fs::read_dir(project.path(".bootlace/store/bootlace-v1/files"))
        .unwrap()
        .map(Result::unwrap)
    {
        assert_eq!(
            stored.file_name(),
            *bootlace::Digest::of(fs::read(stored.path()).unwrap()).to_string()
        );
    }
}

#[test]
fn an_output_that_has_a_second_name_is_not_shared_with_the_store() {
    let project = Project::toy_with("ln OTHER $out/linked");
    project.replace(
        "bootstrap.toml",
        "OTHER",
        &project.outside("other").to_string_lossy(),
    );
    project.write(project.outside("other"), "first");
    project.bootstrap().exits(0);
    project.write(project.outside("other"), "second");
    assert_eq!(
        project.read(format!(
            ".bootlace/store/bootlace-v1/files/{}",
            bootlace::Digest::of("first")
        )),
        "first"
    );
}

#[test]
fn no_action_finds_what_another_did_to_shared_inputs() {
    let project = Project::toy();
    for index in 0..10 {
        project.write(format!("src/shared/{index}"), "same\n");
    }
    let changes = [
        "echo edit > src/shared/1; touch -d @$SOURCE_DATE_EPOCH src/shared/1",
        "touch src/shared/2",
        "chmod g+w src/shared/3",
        "rm src/shared/4; touch -d @$SOURCE_DATE_EPOCH src/shared",
        "touch -d @$SOURCE_DATE_EPOCH extra .",
        "mkdir extra; touch -d @$SOURCE_DATE_EPOCH extra .",
        "ln src/shared/5 $out/linked",
    ];
    for (index, change) in changes.iter().enumerate() {
        project.write(format!("src/jobs/{index}a"), change);
        project.write(format!("src/jobs/{index}b"), " ".repeat(change.len()));
    }
    let look = "{ find . -printf '%p %m %n %T@\\n' | sort; cat src/shared/*; } > $out/$stem.seen";
    project.add_tables(&format!(
        "[[stage]]\neach = 'src/jobs/*'\nrun = '''{look}; . $input'''"
    ));
    project.run(&["bootstrap", "-j1"]).exits(0);
    let seen: Vec<_> = stages(&project)
        .into_iter()
        .filter(|(path, _)| path.extension() == Some("seen".as_ref()))
        .collect();
    assert_eq!(seen.len(), changes.len() * 6);
    assert!(seen.iter().all(|(_, listing)| *listing == seen[0].1));
}

#[test]
fn a_build_root_that_others_can_write_to_is_refused() {
    let project = Project::toy();
    fs::create_dir_all(project.outside("open/mine")).unwrap();
    fs::set_permissions(project.outside("open"), fs::Permissions::from_mode(0o777)).unwrap();
    for root in ["../open", "../open/mine"] {
        project
            .run(&["bootstrap", "--build-root", root])
            .exits(2)
            .says("another user can change");
    }
}
