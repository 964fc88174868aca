//! An example's manifest, and the `# key: value` comments in it that say how to try it.

use std::path::Path;

use anyhow::{Context, Result};
use xshell::Shell;

pub struct Example {
    pub name: String,
    pub manifest: String,
    pub language: String,
    /// The arguments of `examples/debian-source`, less the folder.
    pub source: String,
    packages: String,
    /// The source file to spoil.
    pub garbage: String,
    pub verdict: String,
}

impl Example {
    /// Every folder of `examples/` that has a manifest, by name.
    pub fn all(root: &Path) -> Result<Vec<Self>> {
        let shell = Shell::new()?;
        let mut examples = Vec::new();
        for folder in shell.read_dir(root.join("examples"))? {
            let path = folder.join("bootstrap.toml");
            if path.exists() {
                let name = folder.file_name().unwrap_or_default().to_string_lossy();
                let example = Self::parse(&name, &shell.read_file(&path)?);
                examples.push(example.with_context(|| path.display().to_string())?);
            }
        }
        Ok(examples)
    }

    fn parse(name: &str, manifest: &str) -> Result<Self> {
        let field = |key: &str| {
            let start = format!("# {key}:");
            let value = manifest.lines().find_map(|line| line.strip_prefix(&start));
            let value = value.with_context(|| format!("there is no comment `{start} ...`"));
            value.map(|value| value.trim().to_owned())
        };
        Ok(Self {
            name: name.to_owned(),
            manifest: manifest.to_owned(),
            language: field("language")?,
            source: field("source")?,
            packages: field("packages")?,
            garbage: field("garbage")?,
            verdict: field("verdict").unwrap_or("fixpoint".to_owned()),
        })
    }

    /// What it needs installed, with what unpacks its source.
    pub fn packages(&self) -> impl Iterator<Item = &str> {
        self.packages.split_whitespace().chain(["dpkg-dev"])
    }

    /// Its length, comments and blank lines aside.
    pub fn lines(&self) -> usize {
        let lines = self.manifest.lines().map(str::trim);
        let counted = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
        counted.count()
    }
}

#[cfg(test)]
mod tests {
    use super::Example;
    use crate::workspace::Workspace;

    #[test]
    fn every_example_is_short_and_has_its_true_row_in_the_readme() {
        let root = Workspace::locate().unwrap().root;
        let readme = std::fs::read_to_string(root.join("README.md")).unwrap();
        let examples = Example::all(&root).unwrap();
        assert!(!examples.is_empty());
        for example in examples {
            let (name, lines) = (&example.name, example.lines());
            assert!(lines <= 25, "{name} has {lines} lines");
            let row = format!(
                "(examples/{name}/bootstrap.toml) | {} | {lines} | {} |",
                example.language, example.verdict
            );
            assert!(readme.contains(&row), "the README lacks {row}");
        }
    }
}
