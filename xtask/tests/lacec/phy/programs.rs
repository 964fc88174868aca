//! Runs `compiler/tests/phy/LEVEL/*.test`. A file's header gives its `output`, and may give its
//! `arguments`, both in quotes, with `\n` as the only escape.

use std::fs;
use std::path::Path;

use lace_llvm::Target;
use walkdir::WalkDir;
use xtask::platform::{Platform, available};

use crate::project::{Project, WORKSPACE};

struct Program {
    name: String,
    level: String,
    text: String,
}

fn all() -> Vec<Program> {
    let name_of = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
    let folder = WORKSPACE.root.join("compiler/tests/phy");
    let entries = WalkDir::new(folder).min_depth(2).sort_by_file_name();
    let paths = entries.into_iter().map(|entry| entry.unwrap().into_path());
    paths
        .map(|path| Program {
            name: name_of(&path),
            level: name_of(path.parent().unwrap()),
            text: fs::read_to_string(&path).unwrap(),
        })
        .collect()
}

impl Program {
    fn field(&self, name: &str) -> Option<String> {
        let (_, rest) = self.text.split_once(&format!("\n  {name}: \""))?;
        Some(rest.split_once("\"\n")?.0.replace("\\n", "\n"))
    }

    fn check(&self, platform: &Platform, flags: &str) {
        let Self { name, level, text } = self;
        let uses_c = text.contains("\"cio.") || text.contains("\"abs\"");
        if uses_c && !available(&platform.c_compiler()).unwrap() {
            return;
        }
        let project = Project::with(name, text);
        let (target, program) = (platform.target, platform.program_name("program"));
        let build = format!("lacec build --runner --source {level} --target {target} {flags}");
        let build = format!("{build} {name} -o {program}");
        project.run(&build).success();

        let arguments = self.field("arguments").unwrap_or_default();
        let mut command = platform.command(project.path(program));
        command.args(shlex::split(&arguments).unwrap());
        let output = command.current_dir(project.path(".")).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout).replace('\r', "");
        let expected = self.field("output").unwrap() + "\n";
        assert_eq!(printed, expected, "{build}: {output:?}");
        assert!(output.status.success(), "{build}: {output:?}");
    }
}

fn check_all(target: Target, flags: &str) {
    let Some(platform) = Platform::open(&WORKSPACE, target).unwrap() else {
        return;
    };
    for program in all() {
        // Only these differ from target to target.
        let differs = program.text.contains("(Import") || program.text.contains("(Clear");
        if target == Target::host().unwrap() || differs {
            program.check(&platform, flags);
        }
    }
}

#[test]
fn programs_unoptimised_with_line_tables() {
    check_all(Target::host().unwrap(), "-O0 -g");
}

#[test]
fn programs_optimised() {
    check_all(Target::host().unwrap(), "-O2");
}

#[test]
#[ignore = "needs qemu-user, wine and their C compilers"]
fn imports_work_on_the_other_targets() {
    for target in Target::ALL {
        if target != Target::host().unwrap() {
            check_all(target, "-O2");
        }
    }
}

#[test]
fn every_node_kind_and_import_is_in_a_test() {
    let source = |name: &str| {
        fs::read_to_string(WORKSPACE.root.join("compiler/src/phy").join(name)).unwrap()
    };
    let mut tests = include_str!("expressions.rs").to_owned();
    tests.extend(all().into_iter().map(|program| program.text));

    let tree = source("tree/nodes.lace");
    let (_, kinds) = tree.split_once("    Number\n").unwrap();
    let (kinds, _) = kinds.split_once('}').unwrap();
    for kind in kinds.replace(',', " ").split_whitespace() {
        let node = regex_lite::Regex::new(&format!(r"\({kind}\b")).unwrap();
        assert!(node.is_match(&tests), "no test has `{kind}`");
    }
    let imports = regex_lite::Regex::new(r#""(core|cio|cstr|pe)\.\w+""#).unwrap();
    for import in imports.find_iter(&source("lower/imports.lace")) {
        assert!(tests.contains(import.as_str()), "{}", import.as_str());
    }
}
