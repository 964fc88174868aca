//! The programs that mutants are made from.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fastrand::Rng;
use walkdir::WalkDir;

use crate::generator;

pub struct Lace {
    accepted: Vec<String>,
    refused: Vec<String>,
}

pub struct Phy {
    pub level: String,
    pub text: String,
}

impl Lace {
    /// The programs of the suite that need no more than `fuzz/library`.
    pub fn read(root: &Path) -> Result<Self> {
        let mut originals = Self {
            accepted: Vec::new(),
            refused: Vec::new(),
        };
        for path in files(&root.join("compiler/tests"), "lace")? {
            let text = String::from_utf8_lossy(&fs::read(path)?).into_owned();
            let mut imports = text.lines().filter_map(|line| line.strip_prefix("import "));
            if text.contains("fn main")
                && imports.all(|path| path.starts_with("std.io") || path.starts_with("std.fmt"))
            {
                let group = if text.contains("//@ error") {
                    &mut originals.refused
                } else {
                    &mut originals.accepted
                };
                group.push(without_comments(&text));
            }
        }
        Ok(originals)
    }

    pub fn pick(&self, random: &mut Rng) -> String {
        match random.u8(..20) {
            0 => generator::generate(random.u64(..)).source + "fn main() { run() }\n",
            1..=4 => only_parsed(self.small(random)),
            _ => self.small(random).to_owned(),
        }
    }

    pub fn small(&self, random: &mut Rng) -> &str {
        let group = if random.u8(..3) == 0 {
            &self.refused
        } else {
            &self.accepted
        };
        &group[random.usize(..group.len())]
    }
}

pub fn phy(root: &Path) -> Result<Vec<Phy>> {
    let programs = files(&root.join("compiler/tests/phy"), "test")?
        .into_iter()
        .map(|path| {
            let level = path
                .parent()
                .and_then(Path::file_name)
                .context("a test lies in its level's folder")?;
            let text = fs::read_to_string(&path)?;
            // One keeps its header, since damage there mostly changes nothing.
            let code = text
                .split_once("\n\"\"\"\n")
                .filter(|_| level != "L0")
                .map_or(&text[..], |(_, code)| code);
            Ok(Phy {
                level: level.display().to_string(),
                text: code.to_owned(),
            })
        });
    programs.collect()
}

fn files(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    let mut paths = entries
        .map(|entry| Ok(entry?.into_path()))
        .collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    Ok(paths)
}

fn without_comments(text: &str) -> String {
    let code = text
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    code.flat_map(|line| [line.split(" //@").next().unwrap_or(line), "\n"])
        .collect()
}

/// Makes the procedures generic and unused. Then a type error cannot hide that the parsers
/// disagree.
fn only_parsed(text: &str) -> String {
    let lines = text.lines().map(|line| match line.split_once('(') {
        Some((head, rest)) if head.starts_with("fn ") && !head.ends_with(']') => {
            format!("{}[Unused]({rest}\n", head.replace("main", "start"))
        }
        _ => format!("{line}\n"),
    });
    lines.collect::<String>() + "fn main() {}\n"
}
