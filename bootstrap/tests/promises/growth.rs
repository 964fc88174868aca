//! Every public type is `#[non_exhaustive]`, so that it can grow, unless it was released without that.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

/// `api_types.rs` holds their shapes fixed. Nothing is ever added here.
const RELEASED_WITHOUT: &str = "\
    ActionId Cancel Delivery Difference Digest Entry Error Failure Place Session Tree";

/// The folders of the public modules, each with the file that lists its exports.
const MODULES: [(&str, &str); 4] = [
    ("", "lib.rs"),
    ("cli", "mod.rs"),
    ("config/manifest", "mod.rs"),
    ("diff", "mod.rs"),
];

/// The public structs and enums that `code` defines, and whether each has the attribute.
fn definitions(code: &str) -> Vec<(String, bool)> {
    let definition = |item: &str| {
        let line = item.lines().find_map(|line| {
            (line.strip_prefix("pub struct ")).or_else(|| line.strip_prefix("pub enum "))
        })?;
        let name = words(line).next()?.to_owned();
        Some((name, item.lines().any(|line| line == "#[non_exhaustive]")))
    };
    code.split("\n\n").filter_map(definition).collect()
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}

/// What a `pub use` of `path` brings in: the types of those names, in or below the module it names.
fn reexported(folder: &Path, path: &str) -> Vec<(String, bool)> {
    let (module, names) = path.rsplit_once("::").unwrap();
    let module = folder.join(module.replace("::", "/"));
    let files = WalkDir::new(module.with_extension("rs")).into_iter();
    let files = files.chain(WalkDir::new(module)).flatten();
    let code = files.filter_map(|file| fs::read_to_string(file.path()).ok());
    code.flat_map(|code| definitions(&code))
        .filter(|(name, _)| words(names).any(|word| word == name))
        .collect()
}

#[test]
fn every_new_public_type_can_grow() {
    let mut types = Vec::new();
    for (folder, file) in MODULES {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("src")
            .join(folder);
        let code = fs::read_to_string(folder.join(file)).unwrap();
        types.extend(definitions(&code));
        for rest in code.split("\npub use ").skip(1) {
            types.extend(reexported(&folder, rest.split(';').next().unwrap()));
        }
    }
    types.retain(|(_, can_grow)| !can_grow);
    let mut closed = Vec::from_iter(types.into_iter().map(|(name, _)| name));
    closed.sort();
    assert_eq!(closed, Vec::from_iter(RELEASED_WITHOUT.split_whitespace()));
}
