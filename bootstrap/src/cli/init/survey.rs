//! Guesses from a tree how its compiler is built. It reads a few files, and runs none.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

/// Enough to tell the language of any tree.
const FILES_LOOKED_AT: usize = 20_000;
const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const SCRIPTS: [&str; 5] = ["build.sh", "make.sh", "bootstrap.sh", "make.bash", "build"];
const SEED_FOLDERS: [&str; 5] = ["boot", "bootstrap", "seed", "stage0", "prebuilt"];
/// They hold no source of the compiler's, however many files they have.
const SIDE_FOLDERS: [&str; 7] = [
    "test",
    "tests",
    "testsuite",
    "doc",
    "docs",
    "examples",
    "node_modules",
];
const NOT_CODE: [&str; 12] = [
    "h", "o", "a", "md", "txt", "json", "toml", "yml", "in", "am", "m4", "html",
];

/// For each extension: the usual compiler, and the variable that builds name it by.
const LANGUAGES: [(&str, &str, &str); 14] = [
    ("c", "cc", "CC"),
    ("cc", "c++", "CXX"),
    ("cpp", "c++", "CXX"),
    ("coffee", "coffee", "COFFEE"),
    ("d", "dmd", "DC"),
    ("go", "go", "GO"),
    ("hs", "ghc", "GHC"),
    ("ml", "ocamlc", "OCAMLC"),
    ("nim", "nim", "NIM"),
    ("pas", "fpc", "FPC"),
    ("rs", "rustc", "RUSTC"),
    ("ts", "tsc", "TSC"),
    ("vala", "valac", "VALAC"),
    ("zig", "zig", "ZIG"),
];
const INTERPRETERS: [(&str, &str); 7] = [
    ("jar", "java -jar"),
    ("js", "node"),
    ("lua", "lua"),
    ("mjs", "node"),
    ("pl", "perl"),
    ("py", "python3"),
    ("rb", "ruby"),
];

pub enum Build {
    /// With whether it takes `--cc`.
    Configure(bool),
    CMake,
    Make,
    Script(&'static str),
    Unknown,
}

pub enum Seed {
    Installed(String),
    /// A file or a folder of the tree that is the compiler.
    CheckedIn(String),
    /// A folder of C, generated or written, that builds to a compiler.
    InC(String),
}

pub struct Survey {
    pub name: String,
    pub build: Build,
    pub seed: Seed,
    /// The file that the build makes.
    pub compiler: String,
    pub interpreter: Option<&'static str>,
    /// The variable by which the build is told its compiler.
    pub variable: String,
    /// The commonest extension among the sources.
    pub extension: Option<String>,
    /// Patterns for what earlier builds left.
    pub leftovers: Vec<String>,
}

pub fn survey(root: &Path, name: &str) -> Survey {
    let read = |file: &str| {
        fs::read(root.join(file))
            .ok()
            .map(|text| String::from_utf8_lossy(&text).into_owned())
    };
    let files = files_in(root);
    let makefile = MAKEFILES.into_iter().find_map(read);
    let script = SCRIPTS
        .into_iter()
        .find(|script| root.join(script).is_file());
    let (build, recipe) = match (read("configure"), read("CMakeLists.txt"), &makefile, script) {
        (Some(text), ..) => (
            Build::Configure(text.contains("--cc=")),
            makefile.or_else(|| read("Makefile.in")),
        ),
        (_, Some(text), ..) => (Build::CMake, Some(text)),
        (_, _, Some(_), _) => (Build::Make, makefile),
        (.., Some(script)) => (Build::Script(script), read(script)),
        _ => (Build::Unknown, None),
    };
    let recipe = recipe.unwrap_or_default();
    let extension = commonest_extension(&files);
    let language = LANGUAGES
        .iter()
        .find(|(known, ..)| Some(*known) == extension.as_deref());
    let product = product(&build, &recipe, name);
    let (seed, seed_file) = checked_in_seed(&files, product.as_deref().unwrap_or(name))
        .unwrap_or_else(|| {
            (
                Seed::Installed(language.map_or(name, |found| found.1).to_owned()),
                None,
            )
        });
    let compiler = match &seed {
        Seed::CheckedIn(_) => seed_file.clone().or(product),
        _ => product,
    };
    let compiler = compiler.unwrap_or_else(|| name.to_owned());
    let usual = language.map_or("COMPILER", |found| found.2);
    let has_objects = files.iter().any(|file| extension_of(file) == Some("o"));
    let built = root.join(&compiler).is_file().then(|| compiler.clone());
    Survey {
        name: name.to_owned(),
        interpreter: INTERPRETERS
            .iter()
            .find(|(known, _)| extension_of(Path::new(&compiler)) == Some(known))
            .map(|found| found.1),
        variable: variable_naming(&recipe, &seed).unwrap_or(usual).to_owned(),
        leftovers: has_objects
            .then(|| "**/*.o".to_owned())
            .into_iter()
            .chain(built)
            .collect(),
        build,
        seed,
        compiler,
        extension,
    }
}

fn files_in(root: &Path) -> Vec<PathBuf> {
    let is_wanted = |found: &walkdir::DirEntry| {
        let name = found.file_name().to_string_lossy();
        !name.starts_with('.') && !SIDE_FOLDERS.contains(&&*name)
    };
    let walk = WalkDir::new(root)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter();
    let files = walk
        .filter_entry(is_wanted)
        .flatten()
        .filter(|found| found.file_type().is_file());
    let relative = files.filter_map(|found| Some(found.path().strip_prefix(root).ok()?.to_owned()));
    relative.take(FILES_LOOKED_AT).collect()
}

fn extension_of(file: &Path) -> Option<&str> {
    file.extension()?.to_str()
}

fn commonest_extension(files: &[PathBuf]) -> Option<String> {
    let is_source = |file: &&PathBuf| {
        !SEED_FOLDERS
            .iter()
            .chain(&SCRIPTS)
            .any(|other| file.starts_with(other))
    };
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for extension in files
        .iter()
        .filter(is_source)
        .filter_map(|file| extension_of(file))
    {
        *counts.entry(extension).or_default() += 1;
    }
    counts.retain(|extension, _| !NOT_CODE.contains(extension) && is_plain(extension));
    counts
        .into_iter()
        .max_by_key(|(_, count)| *count)
        .map(|(extension, _)| extension.to_owned())
}

/// The seed in one of the usual folders, and its compiler's path there.
fn checked_in_seed(files: &[PathBuf], product: &str) -> Option<(Seed, Option<String>)> {
    SEED_FOLDERS.into_iter().find_map(|folder| {
        let inside = files
            .iter()
            .filter_map(|file| file.strip_prefix(folder).ok()?.to_str());
        let inside: Vec<&str> = inside
            .filter(|file| is_plain(file) && !file.starts_with("README"))
            .collect();
        if inside
            .iter()
            .any(|file| file.ends_with(".c") && !file.contains('/'))
        {
            return Some((Seed::InC(folder.to_owned()), None));
        }
        let stem = |file: &str| Path::new(file).file_stem().map(ToOwned::to_owned);
        let named = inside.iter().find(|file| stem(file) == stem(product));
        let compiler = *named.or(inside.first())?;
        let path = if inside.len() == 1 {
            format!("{folder}/{compiler}")
        } else {
            folder.to_owned()
        };
        Some((Seed::CheckedIn(path), Some(compiler.to_owned())))
    })
}

/// CMake's first program, a script's last `-o`, or make's target that is named like the project or comes first.
fn product(build: &Build, recipe: &str, name: &str) -> Option<String> {
    let word_after = |rest: &str| {
        rest.split([' ', '\n', ')'])
            .next()
            .map(|word| word.trim_matches('"').to_owned())
    };
    let found = match build {
        Build::CMake => recipe.split("add_executable(").nth(1).and_then(word_after),
        Build::Script(_) => recipe
            .rsplit_once(" -o ")
            .and_then(|(_, rest)| word_after(rest)),
        _ => {
            let rules = recipe.lines().filter_map(|line| {
                line.split_once(':')
                    .filter(|(_, rest)| !rest.starts_with('='))
            });
            let targets =
                rules.map(|(target, _)| target.split('$').next().unwrap_or_default().trim_end());
            let is_phony =
                |target: &str| ["all", "default", "clean", "test", "install"].contains(&target);
            let targets: Vec<&str> = targets
                .filter(|target| is_plain(target) && !is_phony(target))
                .collect();
            let named = targets
                .iter()
                .find(|target| name.split('-').next() == Some(**target));
            named.or(targets.first()).map(|target| (*target).to_owned())
        }
    };
    found.filter(|word| is_plain(word))
}

/// The variable that the recipe sets to the checked-in seed.
fn variable_naming<'a>(recipe: &'a str, seed: &Seed) -> Option<&'a str> {
    let Seed::CheckedIn(path) = seed else {
        return None;
    };
    let assignments = recipe.lines().filter_map(|line| line.split_once('='));
    let mut names = assignments
        .filter(|(_, value)| value.contains(path.as_str()))
        .map(|(name, _)| name.trim_end_matches([' ', '\t', '?', ':']));
    names.find(|name| {
        !name.is_empty()
            && name
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    })
}

/// Whether it needs no quotes in TOML, in a glob or in a shell.
pub fn is_plain(word: &str) -> bool {
    word.starts_with(char::is_alphanumeric)
        && !word.contains("..")
        && word
            .chars()
            .all(|letter| letter.is_alphanumeric() || "-_./+".contains(letter))
}
