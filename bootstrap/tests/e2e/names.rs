//! Awkward file names, links and empty folders.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::project::Project;

#[test]
fn any_name_is_just_a_name() {
    let project = Project::toy();
    project.replace(
        "bootstrap.toml",
        r#"["src"]"#,
        r#"["src", "*.[uh]", "deep"]"#,
    );
    project.add_tables(
        r#"[[stage]]
each = "**/*.u"
inputs = ["$input", "$compiler", "$stem.h"]
run = '"$compiler" "$input" | cat - "./$stem.h" > "$out/$stem.o"'"#,
    );

    let long = "n".repeat(240);
    let names = [
        "a b",
        "it's",
        "\"quoted\"",
        "$(touch pwned)",
        "`id`",
        "-rf",
        "naïve-日本語",
        "star*",
        "[x]",
        "{a,b}",
        "line\nbreak",
        "back\\slash",
        "!bang",
        "$out",
        ".hidden",
        "deep/er still/x.y",
        &long,
    ];
    for name in names {
        project.write(format!("{name}.u"), format!("unit {name}\n"));
        project.write(format!("{name}.h"), "header");
    }
    project.bootstrap().exits(0);
    for name in names {
        assert_eq!(
            project.read(format!(".bootlace/stage2/{name}.o")),
            format!("unit {name}\nheader")
        );
    }
    project.bootstrap().does_nothing();
}

#[test]
fn links_and_empty_folders_reach_the_action_and_the_stage() {
    let project = Project::toy_with("cp -RP src/tree $out; ln -s $out/toy $out/tree/absolute");
    fs::create_dir_all(project.path("src/tree/empty/er")).unwrap();
    project.write("src/tree/file", "content");
    let links = [
        ("to-file", "file"),
        ("to-folder", "empty"),
        ("to-here", "."),
        ("dangling", "nowhere"),
        ("loop", "loop"),
    ];
    for (link, target) in links {
        symlink(target, project.path("src/tree").join(link)).unwrap();
    }
    project.bootstrap().exits(0);
    let tree = project.path(".bootlace/stage2/tree");
    assert!(tree.join("empty/er").is_dir());
    for (link, target) in links.into_iter().chain([("absolute", "../toy")]) {
        assert_eq!(fs::read_link(tree.join(link)).unwrap(), Path::new(target));
    }
    project.bootstrap().does_nothing();
}

#[test]
fn a_linked_input_brings_its_target_and_is_keyed_on_it() {
    let project = Project::units();
    project.write("src/real/inner.txt", "echo inner\n");
    project.write(project.outside("vendor/outer.txt"), "echo outer\n");
    symlink("real", project.path("src/alias")).unwrap();
    symlink("alias/inner.txt", project.path("src/inner.sh")).unwrap();
    symlink("../../vendor", project.path("src/vendor")).unwrap();
    symlink("vendor/outer.txt", project.path("src/outer.sh")).unwrap();
    project.bootstrap().exits(0);
    project.write("src/real/inner.txt", "echo new inner\n");
    project.write(project.outside("vendor/outer.txt"), "echo new outer\n");
    project.bootstrap().exits(0);
    assert_eq!(project.read(".bootlace/stage2/inner.o"), "echo new inner\n");
    assert_eq!(project.read(".bootlace/stage2/outer.o"), "echo new outer\n");
}

#[test]
fn a_link_to_a_folder_around_the_project_is_refused() {
    let project = Project::toy();
    symlink("../..", project.path("src/up")).unwrap();
    project
        .bootstrap()
        .exits(2)
        .says("`src/up` leads to a folder that holds it");
    project.replace("bootstrap.toml", r#"["src"]"#, r#"["src", "!src/up"]"#);
    project.bootstrap().exits(0);
}

#[test]
fn what_cannot_be_stored_is_named() {
    Project::toy_with("mkfifo $out/pipe")
        .bootstrap()
        .exits(2)
        .says("pipe is not a file, a folder or a link");
    Project::toy_with(r"touch $out/$'caf\xe9'")
        .bootstrap()
        .exits(2)
        .says("is not UTF-8");
}

#[test]
fn a_glob_looks_behind_a_link_to_a_folder_elsewhere() {
    let project = Project::toy_with("echo $(find src -name '*.sh' | sort) > $out/found");
    project.replace("bootstrap.toml", r#"["src"]"#, r#"["src/**/*.sh"]"#);
    project.write("../vendor/deep/far.sh", "");
    project.write("src/real/near.sh", "");
    for (link, target) in [
        ("src/vendor", "../../vendor"),
        ("src/alias", "real"),
        ("src/up", ".."),
        ("../vendor/deep/back", ".."),
    ] {
        symlink(target, project.path(link)).unwrap();
    }
    project.bootstrap().exits(0);
    assert_eq!(
        project.read(".bootlace/stage2/found"),
        "src/real/near.sh src/toy.sh src/vendor/deep/far.sh\n"
    );
}
