//! The manifest's features, the starter and the schema.

use std::collections::BTreeSet;
use std::fs;

use bootlace::Settings;
use serde_json::Value;

use crate::machine::has_tools;
use crate::project::{Project, Run};

const LEVELS: &str = r#"
[variables]
level = { default = "default", env = "TOY_LEVEL" }
mode = { default = "a", choices = ["a", "b"] }

[[override]]
profile = "quick"
variables.level = "profile"

[[override]]
stage = 1
variables.level = "first"
"#;

#[test]
fn a_bom_and_crlf_work_in_scripts_too() {
    let project = Project::toy_with("echo one \\\n  two > $out/words");
    project.bootstrap().exits(0);
    project.write(
        "bootstrap.toml",
        format!(
            "\u{feff}{}",
            project.read("bootstrap.toml").replace('\n', "\r\n")
        ),
    );
    project.bootstrap().does_nothing();
    assert_eq!(project.read(".bootlace/stage2/words"), "one two\n");
}

#[test]
fn each_source_of_a_value_beats_those_before_it() {
    let project = Project::toy_with("printf %s \"$level\" > $out/level");
    project.add_tables(LEVELS);
    let levels = |arguments: &[&str], environment: &str| {
        Run::of(
            project
                .command(&[&["bootstrap"], arguments].concat())
                .env("TOY_LEVEL", environment),
        )
        .exits(0);
        [1, 2].map(|stage| project.read(format!(".bootlace/stage{stage}/level")))
    };
    assert_eq!(levels(&[], ""), ["first", "default"]);
    assert_eq!(levels(&["--profile", "quick"], ""), ["first", "profile"]);
    assert_eq!(levels(&[], "environment"), ["environment"; 2]);
    project.write("bootlace.local.toml", "variables.level = 'saved'");
    assert_eq!(levels(&[], "environment"), ["saved"; 2]);
    assert_eq!(
        levels(&["--set", "level=$(flag) 'x'"], "environment"),
        ["$(flag) 'x'"; 2]
    );
}

#[test]
fn a_choice_that_the_manifest_does_not_offer_is_refused() {
    let project = Project::toy();
    project.add_tables(LEVELS);
    project
        .run(&["bootstrap", "--set", "levle=1"])
        .exits(2)
        .says("did you mean `level`?");
    project
        .run(&["bootstrap", "--set", "mode=c"])
        .exits(2)
        .says("use one of: a, b");
    project
        .run(&["bootstrap", "--profile", "quik"])
        .exits(2)
        .says("did you mean `quick`?");
    project.write("bootlace.local.toml", "\njbos = 2");
    project
        .run(&["bootstrap"])
        .exits(2)
        .says("bootlace.local.toml:2:1")
        .says("did you mean `jobs`?");
}

#[test]
fn saved_settings_come_back_whole() {
    let project = Project::new();
    let text = "version = 1\ntargets = ['t']\nprofile = 'p'\njobs = 3\nprefix = 'a b'\nstore = 's'\n\
        store-limit-mb = 5\nbuild-root = '/r'\nvariables.x = 'y'";
    project.write("bootlace.local.toml", text);
    Settings::load(&project.root())
        .unwrap()
        .save(&project.root())
        .unwrap();
    let parse = |text: &str| text.parse::<toml::Table>().unwrap();
    assert_eq!(parse(&project.read("bootlace.local.toml")), parse(text));
}

#[test]
fn a_passed_variable_is_seen_and_keyed() {
    let project = Project::toy_with("echo ${FLAVOUR-unset} > $out/flavour");
    project.add_keys("pass = ['FLAVOUR']");
    project.bootstrap().exits(0);
    assert_eq!(project.read(".bootlace/stage2/flavour"), "unset\n");
    Run::of(
        project
            .command(&["bootstrap", "--explain"])
            .env("FLAVOUR", "mint"),
    )
    .says("variable FLAVOUR changed");
    assert_eq!(project.read(".bootlace/stage2/flavour"), "mint\n");
}

#[test]
fn variables_name_tools_and_inputs() {
    let project = Project::toy();
    project.add_keys("tools = ['$extra']");
    project.write("src/linux/os", "linux");
    project.add_tables("[variables]\nextra = ''\nos = 'linux'\n[[stage]]\ninputs = ['src/${os}']\nrun = 'cp src/*/* $out'");
    project.bootstrap().exits(0);
    assert_eq!(project.read(".bootlace/stage2/os"), "linux");
    project
        .run(&["bootstrap", "--set", "extra=no-such-cc"])
        .exits(2)
        .says("`no-such-cc` is not on PATH");
}

#[test]
fn a_later_step_may_change_and_remove_files() {
    let project = Project::units();
    project.add_tables("[[stage]]\nrun = 'rm $out/*.s $out/b.o; mkdir $out/b.o; echo more | tee -a $out/a.o > $out/b.o/x'");
    for _ in 0..2 {
        assert_eq!(project.bootstrap().exits(0).json()["stages"][2]["files"], 4);
        assert_eq!(project.read(".bootlace/stage2/a.o"), "echo one\nmore\n");
    }
}

#[test]
fn the_whole_folder_as_source_leaves_out_what_the_engine_and_git_write() {
    let project = Project::toy_with("ls -A > $out/listing");
    project.replace("bootstrap.toml", r#"["src"]"#, r#"[".", "!*.log"]"#);
    project.write("bootlace.local.toml", "store = 'kept'");
    project.write(".git/index", "");
    project.write("build.log", "");
    project.bootstrap().exits(0);
    assert_eq!(
        project.read(".bootlace/stage2/listing"),
        "bootstrap.toml\nsrc\n"
    );
    project.bootstrap().does_nothing();
}

#[test]
fn the_manifest_is_found_from_below_and_by_flag() {
    let project = Project::toy();
    Run::of(
        project
            .command(&["bootstrap"])
            .current_dir(project.path("src")),
    )
    .exits(0);
    let by_flag = [
        "bootstrap",
        "--json",
        "--explain",
        "--manifest",
        "my project/bootstrap.toml",
    ];
    Run::of(project.command(&by_flag).current_dir(project.outside(""))).does_nothing();
}

#[test]
fn the_starter_bootstraps_a_compiler_of_its_shape() {
    if !has_tools(&["cc"]) {
        return;
    }
    let project = Project::new();
    project.write(
        "src/main.c",
        "int pass(char **); int main(int count, char **words) { return pass(words); }",
    );
    project.write("src/driver/pass.c", "#include <unistd.h>\nint pass(char **words) { *words = \"cc\"; return execvp(\"cc\", words); }");
    project.run(&["init"]).exits(0).says("wrote bootstrap.toml");
    project.bootstrap().exits(0);
    assert!(project.path(".bootlace/stage2/driver/pass.o").exists());
}

#[test]
fn init_overwrites_nothing() {
    let project = Project::toy();
    let before = project.read("bootstrap.toml");
    project.run(&["init"]).exits(2).says("exists already");
    assert_eq!(project.read("bootstrap.toml"), before);
}

#[test]
fn the_reference_has_every_key_of_the_schema() {
    fn keys(schema: &Value) -> BTreeSet<&String> {
        let own = schema["properties"]
            .as_object()
            .into_iter()
            .flat_map(|table| table.keys());
        let members = schema
            .as_object()
            .into_iter()
            .flat_map(|table| table.values());
        let elements = schema.as_array().into_iter().flatten();
        own.chain(members.chain(elements).flat_map(keys)).collect()
    }
    let schema = Project::new().run(&["init", "--schema"]).exits(0).json();
    let reference =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/manifest.md")).unwrap();
    let keys = keys(&schema);
    for deep in ["located-by", "after-install", "choices", "each"] {
        assert!(keys.contains(&deep.to_owned()), "the schema lacks `{deep}`");
    }
    for key in keys {
        assert!(
            reference.contains(&format!("`{key}`")) || reference.contains(&format!("[{key}]")),
            "docs/manifest.md lacks `{key}`"
        );
    }
}

#[test]
fn the_examples_are_valid_manifests() {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples");
    let folders = std::fs::read_dir(examples).unwrap();
    let folders = folders.map(|folder| folder.unwrap().path());
    let projects = folders
        .filter(|folder| folder.join("bootstrap.toml").exists())
        .map(|folder| bootlace::Project::load(folder).unwrap());
    assert!(projects.count() >= 2);
}
