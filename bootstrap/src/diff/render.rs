//! A [`Diff`] as text, for the terminal and for logs.

use std::fmt::{self, Display, Formatter};

use super::excerpt::printable;
use super::{Change, Diff, FileDiff, Format, Item, ItemKind, Nature, Row};

/// Further files get one line each, up to `MOST_NAMED`. `{:#}` shows everything.
const MOST_DETAILED: usize = 5;
const MOST_NAMED: usize = 30;
const MOST_EXCERPTS: usize = 4;

impl Display for Diff {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (left, right) = (printable(&self.left), printable(&self.right));
        if self.is_identical() {
            return writeln!(f, "{left} and {right} are identical");
        }
        writeln!(f, "- {left}\n+ {right}")?;
        let named = if f.alternate() {
            usize::MAX
        } else {
            MOST_NAMED
        };
        for (position, file) in self.files.iter().enumerate().take(named) {
            let detailed = f.alternate() || position < MOST_DETAILED;
            if detailed || position == MOST_DETAILED {
                writeln!(f)?;
            }
            writeln!(f, "{}", self.headline(file))?;
            if detailed {
                self.details(file, f)?;
            }
        }
        match self.files.len().saturating_sub(named) {
            0 => Ok(()),
            more => writeln!(f, "and {more} more"),
        }
    }
}

impl Diff {
    /// One line that says how a file differs.
    pub fn headline(&self, file: &FileDiff) -> String {
        let mut line = match file.path.as_str() {
            "" => String::new(),
            path => format!("{path}: "),
        };
        line += &match (self.sole_side(file.change), file.change, &file.note) {
            (Some(side), ..) => format!("only in {side}"),
            (None, Change::ExecutableBit | Change::Type, Some(note)) => note.clone(),
            _ => format!("differs{}", cause(&file.only, &file.hints)),
        };
        if let Some(format) = file.format {
            line += &format!(" ({format})");
        }
        printable(&line)
    }

    fn sole_side(&self, change: Change) -> Option<&str> {
        match change {
            Change::OnlyLeft => Some(&self.left),
            Change::OnlyRight => Some(&self.right),
            _ => None,
        }
    }

    fn details(&self, file: &FileDiff, f: &mut Formatter<'_>) -> fmt::Result {
        if let (Change::Content, Some(note)) = (file.change, &file.note) {
            writeln!(f, "  {}", printable(note))?;
        }
        for (position, item) in file.items.iter().enumerate() {
            writeln!(f, "  {}", printable(&self.item_line(item)))?;
            if f.alternate() || position < MOST_EXCERPTS {
                excerpt(&item.excerpt, f)?;
            }
        }
        if file.more_items > 0 {
            writeln!(f, "  and {} more", file.more_items)?;
        }
        match file.moved {
            0 => Ok(()),
            1 => writeln!(f, "  1 definition moved without changing"),
            moved => writeln!(f, "  {moved} definitions moved without changing"),
        }
    }

    fn item_line(&self, item: &Item) -> String {
        let kind = match item.kind {
            ItemKind::Function => "function ",
            ItemKind::Data => "data ",
            ItemKind::Type => "type ",
            ItemKind::Section => "section ",
            ItemKind::Other => "",
        };
        match self.sole_side(item.change) {
            Some(side) => format!("{kind}{}, only in {side}", item.name),
            None => format!("{kind}{}{}", item.name, cause(&item.only, &item.hints)),
        }
    }
}

/// As in a unified diff: each run of changed rows gives its left lines, then its right ones.
fn excerpt(rows: &[Row], f: &mut Formatter<'_>) -> fmt::Result {
    for run in rows.chunk_by(|a, b| a.changed && b.changed) {
        if !run[0].changed {
            writeln!(f, "      {}", run[0].left.as_deref().unwrap_or("…"))?;
            continue;
        }
        for line in run.iter().filter_map(|row| row.left.as_ref()) {
            writeln!(f, "    - {line}")?;
        }
        for line in run.iter().filter_map(|row| row.right.as_ref()) {
            writeln!(f, "    + {line}")?;
        }
    }
    Ok(())
}

fn cause(only: &[Nature], hints: &[Nature]) -> String {
    let guess = |nature: &Nature| match nature {
        Nature::Order => "another order".to_owned(),
        other => other.to_string(),
    };
    let only = list(" only in", only.iter().map(Nature::to_string).collect());
    only + &list("; looks like", hints.iter().map(guess).collect())
}

fn list(lead: &str, names: Vec<String>) -> String {
    match names.split_last() {
        None => String::new(),
        Some((only, [])) => format!("{lead} {only}"),
        Some((last, others)) => format!("{lead} {} and {last}", others.join(", ")),
    }
}

impl Display for Nature {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Order => "order",
            Self::DebugInfo => "debug info",
            Self::Timestamp => "a timestamp",
            Self::BuildId => "the build id",
            Self::EmbeddedPath => "an embedded path",
            Self::Signature => "the signature",
        })
    }
}

impl Display for Format {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LlvmIr => "LLVM IR",
            Self::Assembly => "assembly",
            Self::Elf => "ELF",
            Self::Pe => "PE/COFF",
            Self::Archive => "archive",
            Self::Text => "text",
            Self::Bytes => "bytes",
            Self::MachO => "Mach-O",
            Self::Wasm => "WebAssembly",
            Self::JavaClass => "Java class",
            Self::LlvmBitcode => "LLVM bitcode",
            Self::Converted => "converted to text",
        })
    }
}
