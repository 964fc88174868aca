//! Words a manifest for what the survey found.

use super::survey::{Build, Seed, Survey};

const HEAD: &str = include_str!("head.toml");
const C_STEPS: &str = include_str!("c_steps.toml");
const TAIL: &str = include_str!("tail.toml");
pub const STAND_IN_NAME: &str = "mycc";

pub fn draft(survey: &Survey) -> String {
    let Survey { name, compiler, .. } = survey;
    let mut text = format!(
        "{HEAD}\nversion = 1\nname = \"{name}\"\n\n\
         # Files, folders or globs: all that a step can see.\nsources = {:?}\n\n\
         # The file that every stage leaves in $out.\ncompiler = \"{compiler}\"\n",
        sources(survey)
    );
    if let Some(interpreter) = survey.interpreter {
        text += &format!("\n# What runs it.\ninterpreter = \"{interpreter}\"\n");
    }
    text += &seed(survey);
    text += "\n# How one compiler builds the next: steps, in order. $compiler is the one from the stage before,\n\
             # and $prev is the folder with all of that stage's files.\n";
    text += &stage(survey);
    text + "\n" + &TAIL.replace(STAND_IN_NAME, compiler)
}

/// What it took the tree for, in a few words.
pub fn summary(survey: &Survey) -> String {
    let build = match survey.build {
        Build::Configure(_) => "a build with configure and make".to_owned(),
        Build::CMake => "a build with CMake".to_owned(),
        Build::Make => "a build with make".to_owned(),
        Build::Script(script) => format!("a build with {script}"),
        Build::Unknown => "a tree with no build of its own".to_owned(),
    };
    match &survey.seed {
        Seed::Installed(program) => format!("{build}, seeded by the installed {program}"),
        Seed::CheckedIn(path) => format!("{build}, seeded by {path}"),
        Seed::InC(folder) => format!("{build}, seeded by the C in {folder}"),
    }
}

fn is_plain_c(survey: &Survey) -> bool {
    matches!(survey.build, Build::Unknown)
        && survey.extension.as_deref().is_none_or(|found| found == "c")
}

fn sources(survey: &Survey) -> Vec<String> {
    let seed = match &survey.seed {
        Seed::CheckedIn(path) => Some(path),
        _ => None,
    };
    let left_out = seed
        .into_iter()
        .chain(&survey.leftovers)
        .map(|path| format!("!{path}"));
    [".".to_owned()].into_iter().chain(left_out).collect()
}

fn seed(survey: &Survey) -> String {
    let lead = "\n# The compiler to start from.";
    let compiler = &survey.compiler;
    match &survey.seed {
        Seed::Installed(program) => format!("{lead} It is stage 0.\nseed = \"{program}\"\n"),
        Seed::CheckedIn(path) => {
            format!(
                "{lead} `bootlace promote` replaces it with the proven one.\nseed = \"./{path}\"\n"
            )
        }
        Seed::InC(folder) => format!(
            "{lead}\nseed = \"cc\"\n\n# How the first compiler comes to be.\n[[stage0]]\n\
             run = '{}\"$seed\" -o \"$out/{compiler}\" {folder}/*.c'\n",
            make_folder(compiler)
        ),
    }
}

fn stage(survey: &Survey) -> String {
    let Survey {
        compiler, variable, ..
    } = survey;
    if is_plain_c(survey) {
        return C_STEPS.replace(STAND_IN_NAME, compiler);
    }
    let runner = if survey.interpreter.is_some() {
        "$interpreter "
    } else {
        ""
    };
    let setting = format!("{variable}=\"{runner}$compiler\"");
    let keep = |built: &str| format!("{}cp {built} \"$out/{compiler}\"", make_folder(compiler));
    let script = match survey.build {
        Build::Configure(true) => {
            format!("./configure --cc=\"$compiler\"\nmake\n{}", keep(compiler))
        }
        Build::Configure(false) => format!("./configure {setting}\nmake\n{}", keep(compiler)),
        Build::CMake => format!(
            "{setting} cmake -S . -B \"$TMPDIR/build\"\ncmake --build \"$TMPDIR/build\"\n{}",
            keep(&format!("\"$TMPDIR/build/{compiler}\""))
        ),
        Build::Make => format!("make {setting}\n{}", keep(compiler)),
        Build::Script(script) => format!("{setting} bash {script}\n{}", keep(compiler)),
        Build::Unknown => format!(
            "{}{runner}\"$compiler\" -o \"$out/{compiler}\" src/*.{}",
            make_folder(compiler),
            survey.extension.as_deref().unwrap_or_default()
        ),
    };
    format!(
        "[[stage]]\n# Copy whatever else the compiler needs, such as its library, into $out too.\nrun = '''\n{script}\n'''\n"
    )
}

fn make_folder(compiler: &str) -> String {
    let folder = compiler.rsplit_once('/');
    folder.map_or(String::new(), |(folder, _)| {
        format!("mkdir -p \"$out/{folder}\"; ")
    })
}
