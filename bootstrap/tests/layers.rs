//! The engine's layers: each top-level module uses only those that it may know.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use walkdir::WalkDir;

/// Each layer with those that it may use. All of them come before it, so there is no cycle.
const LAYERS: &[(&str, &str)] = &[
    ("sys", ""),
    ("base", "sys"),
    ("config", "sys base"),
    ("store", "sys base"),
    ("exec", "sys base config store"),
    ("remote", "sys base config store exec"),
    ("diff", "sys base"),
    ("build", "sys base config store exec remote diff"),
    ("check", "sys base config store exec diff build"),
    ("release", "sys base config store exec diff build check"),
    ("session", "base config exec build check release"),
    ("web", "sys base config diff check release session"),
    (
        "cli",
        "sys base config remote diff check release session web",
    ),
];

/// Crates that belong to some layers alone.
const CRATES: &[(&str, &str)] = &[
    ("libc", "sys"),
    ("rustix", "sys"),
    ("signal_hook", "sys"),
    ("indicatif", "cli"),
    ("tokio", "remote"),
    ("tonic", "remote"),
    ("oxhttp", "web"),
];

/// The views may use all that the crate exports, as any embedder may.
const VIEWS: [&str; 2] = ["web", "cli"];

/// Each source file's layer, path and code, without its comments.
fn sources() -> Vec<(String, String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = WalkDir::new(&root)
        .into_iter()
        .map(|found| found.unwrap().into_path());
    let source = |file: std::path::PathBuf| {
        let path = file
            .strip_prefix(&root)
            .unwrap()
            .to_str()
            .unwrap()
            .to_owned();
        let text = fs::read_to_string(&file).unwrap();
        let code = text
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"));
        let layer = path.split(['/', '.']).next().unwrap().to_owned();
        (layer, path, code.collect::<Vec<_>>().join("\n"))
    };
    files
        .filter(|file| file.extension().is_some_and(|ending| ending == "rs"))
        .map(source)
        .filter(|(layer, ..)| layer != "lib" && layer != "main")
        .collect()
}

/// The first names of the paths in `code` that start at the crate's root.
fn roots(path: &str, code: &str) -> Vec<String> {
    let depth = path.trim_end_matches("/mod.rs").split('/').count();
    let root = "super::".repeat(depth);
    let mut code = code.replace(&format!("use {root}"), "use crate::");
    for (layer, _) in LAYERS {
        code = code.replace(&format!("{root}{layer}::"), &format!("crate::{layer}::"));
    }
    let mut names = Vec::new();
    for rest in code.split("crate::").skip(1) {
        let first_name = |text: &str| {
            let letters = text.trim_start().chars();
            letters
                .take_while(|letter| letter.is_alphanumeric() || *letter == '_')
                .collect::<String>()
        };
        match rest.strip_prefix('{') {
            Some(group) => {
                names.extend(group.split(';').next().unwrap().split(',').map(first_name))
            }
            None => names.push(first_name(rest)),
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

fn trespasses(layer: &str, path: &str, code: &str) -> Vec<String> {
    let layers = BTreeMap::from_iter(LAYERS.iter().copied());
    let known = layers
        .get(layer)
        .unwrap_or_else(|| panic!("{path} is in no layer"));
    let may_use = |name: &str| {
        name == layer
            || known.split(' ').any(|known| known == name)
            || (VIEWS.contains(&layer) && !layers.contains_key(name))
    };
    let mut found: Vec<String> = roots(path, code)
        .into_iter()
        .filter(|name| !may_use(name))
        .collect();
    for (name, owners) in CRATES {
        if code.contains(&format!("{name}::")) && !owners.split(' ').any(|owner| owner == layer) {
            found.push((*name).to_owned());
        }
    }
    let prints = ["print!", "println!", "io::stdout(", "io::stderr("];
    if !VIEWS.contains(&layer) && prints.iter().any(|call| code.contains(call)) {
        found.push("the terminal".to_owned());
    }
    found
        .iter()
        .map(|name| format!("{path} uses {name}"))
        .collect()
}

#[test]
fn the_layers_have_no_cycle() {
    assert!(LAYERS.len() <= 16);
    for (index, (layer, known)) in LAYERS.iter().enumerate() {
        for name in known.split_whitespace() {
            assert!(
                LAYERS[..index].iter().any(|(earlier, _)| *earlier == name),
                "{layer} uses {name}"
            );
        }
    }
}

#[test]
fn no_layer_uses_one_that_it_must_not_know() {
    let sources = sources();
    assert!(sources.len() > LAYERS.len());
    let found = sources
        .iter()
        .flat_map(|(layer, path, code)| trespasses(layer, path, code));
    assert_eq!(found.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_way_to_name_another_layer_is_seen() {
    for code in [
        "use crate::build::Builder;",
        "use crate::{base::files, build};",
        "fn f() { crate::Session::open() }",
        "use super::super::check;",
        "fn f() { super::super::exec::run() }",
        "libc::getpid()",
        "eprintln!()",
    ] {
        assert_ne!(
            trespasses("store", "store/disk.rs", code),
            [""; 0],
            "{code}"
        );
    }
}
