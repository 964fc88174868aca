//! What the differ found, as data for the terminal, JSON and the web page.

use serde::Serialize;

/// How two files, folders or archives differ.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// What to call the first side: a path, or words such as "stage 2".
    pub left: String,
    /// The same for the second.
    pub right: String,
    /// Empty exactly when the two sides are identical.
    pub files: Vec<FileDiff>,
}

impl Diff {
    /// Whether nothing differs.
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
#[non_exhaustive]
pub struct FileDiff {
    /// Below the folder or archive, and on through nested archives. Empty for the compared file.
    pub path: String,
    /// In what way it differs.
    pub change: Change,
    /// What the contents were read as, if they were read.
    pub format: Option<Format>,
    /// The natures that account for the whole difference; empty if some of it has none.
    pub only: Vec<Nature>,
    /// The parts that differ; those with no known nature come first.
    pub items: Vec<Item>,
    /// Differing items beyond those listed.
    pub more_items: usize,
    /// Functions and data that are the same on both sides, but in another place.
    pub moved: usize,
    /// What else there is to say, such as why it was compared as bytes.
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

/// The way in which a file or an item differs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Change {
    /// Both sides have it, with different contents.
    Content,
    /// The second side lacks it.
    OnlyLeft,
    /// The first side lacks it.
    OnlyRight,
    /// Executable on one side alone.
    ExecutableBit,
    /// A file against a link or a folder, or links with different targets.
    Type,
}

/// What a file was read as.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Format {
    /// LLVM IR as text.
    LlvmIr,
    /// Assembly in the GNU style.
    Assembly,
    /// ELF objects, programs and shared libraries.
    Elf,
    /// PE programs and COFF objects.
    Pe,
    /// tar, tar.gz, zip and ar.
    Archive,
    /// Any other text.
    Text,
    /// Anything else, and malformed files.
    Bytes,
}

/// A kind of difference that has a well-known cause.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Nature {
    /// The same things, in another order.
    Order,
    /// Debug sections, metadata or directives.
    DebugInfo,
    /// A date or a time, in a header or in text.
    Timestamp,
    /// A GNU build id, or a PE debug directory.
    BuildId,
    /// An absolute path, or the name of a temporary file.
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
#[non_exhaustive]
pub struct Item {
    /// What it is.
    pub kind: ItemKind,
    /// Its name.
    pub name: String,
    /// `Content`, `OnlyLeft` or `OnlyRight`.
    pub change: Change,
    /// As [`FileDiff::only`], for this item.
    pub only: Vec<Nature>,
    /// The first lines that differ, with some around them.
    pub excerpt: Vec<Row>,
}

/// What an [`Item`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ItemKind {
    /// Code.
    Function,
    /// A variable or a constant.
    Data,
    /// A named type in IR.
    Type,
    /// What no symbol covers in a section.
    Section,
    /// Anything else; the name says what: "header", "line 12", "offset 0x40".
    Other,
}

/// One line of a side-by-side excerpt. A row with neither side stands for lines left out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The line on the first side.
    pub left: Option<String>,
    /// The line on the second side.
    pub right: Option<String>,
    /// False for a line of context.
    pub changed: bool,
}
