//! What the differ found, as data for the terminal, JSON and the web page.

use serde::Serialize;

/// How two files, folders or archives differ.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Diff {
    /// What to call the first side: a path, or words such as "stage 2".
    pub left: String,
    pub right: String,
    /// Empty exactly when the two sides are identical.
    pub files: Vec<FileDiff>,
}

impl Diff {
    pub fn is_identical(&self) -> bool {
        self.files.is_empty()
    }

    /// The natures that between them account for every difference, if there are such.
    pub fn only(&self) -> Vec<Nature> {
        if self.files.iter().any(|file| file.only.is_empty()) {
            return Vec::new();
        }
        Nature::distinct(self.files.iter().flat_map(|file| file.only.clone()))
    }
}

/// One file that differs.
#[derive(Debug, Clone, Serialize)]
pub struct FileDiff {
    /// Below the folder or archive, and on through nested archives. Empty for the compared file.
    pub path: String,
    pub change: Change,
    /// What the contents were read as, if they were read.
    pub format: Option<Format>,
    /// The natures that account for the whole difference; empty if some of it has none.
    pub only: Vec<Nature>,
    pub items: Vec<Item>,
    /// Differing items beyond those listed.
    pub more_items: usize,
    /// Functions and data that are the same on both sides, but in another place.
    pub moved: usize,
    pub note: Option<String>,
}

impl FileDiff {
    pub(super) fn new(path: &str, change: Change) -> Self {
        Self {
            path: path.to_owned(),
            change,
            format: None,
            only: Vec::new(),
            items: Vec::new(),
            more_items: 0,
            moved: 0,
            note: None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    Content,
    OnlyLeft,
    OnlyRight,
    /// Executable on one side alone.
    ExecutableBit,
    /// A file against a link or a folder, or links with different targets.
    Type,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    LlvmIr,
    Assembly,
    Elf,
    /// PE programs and COFF objects.
    Pe,
    Archive,
    Text,
    Bytes,
}

/// A kind of difference that has a well-known cause.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Nature {
    Order,
    DebugInfo,
    Timestamp,
    BuildId,
    EmbeddedPath,
}

impl Nature {
    pub(super) fn distinct(natures: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut natures: Vec<Self> = natures.into_iter().collect();
        natures.sort();
        natures.dedup();
        natures
    }
}

/// A function, symbol, section or stretch of a file that differs.
#[derive(Debug, Clone, Serialize)]
pub struct Item {
    pub kind: ItemKind,
    pub name: String,
    /// `Content`, `OnlyLeft` or `OnlyRight`.
    pub change: Change,
    /// As [`FileDiff::only`], for this item.
    pub only: Vec<Nature>,
    pub excerpt: Vec<Row>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ItemKind {
    Function,
    Data,
    Type,
    Section,
    /// Anything else; the name says what: "header", "line 12", "offset 0x40".
    Other,
}

/// One line of a side-by-side excerpt. A row with neither side stands for lines left out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Row {
    pub left: Option<String>,
    pub right: Option<String>,
    pub changed: bool,
}
