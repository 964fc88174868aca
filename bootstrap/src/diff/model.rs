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

    /// What the differences look like, where [`only`](Self::only) can promise nothing. A guess.
    pub fn hints(&self) -> Vec<Nature> {
        if !self.only().is_empty() {
            return Vec::new();
        }
        likely(self.files.iter().map(|file| (&file.only, &file.hints)))
    }
}

/// Takes the `only` and the `hints` of some parts, and gives them all if each part has one.
pub(super) fn likely<'a>(
    causes: impl Iterator<Item = (&'a Vec<Nature>, &'a Vec<Nature>)>,
) -> Vec<Nature> {
    let mut natures = Vec::new();
    for (only, hints) in causes {
        if only.is_empty() && hints.is_empty() {
            return Vec::new();
        }
        natures.extend(only.iter().chain(hints));
    }
    Nature::distinct(natures)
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
    /// The files are equal once the parts of these natures are taken out. Empty if they are not.
    pub only: Vec<Nature>,
    /// What the whole difference looks like, if `only` is empty. A guess.
    pub hints: Vec<Nature>,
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
            hints: Vec::new(),
            items: Vec::new(),
            more_items: 0,
            moved: 0,
            note: None,
        }
    }

    pub(super) fn add_note(&mut self, note: String) {
        self.note = Some(match self.note.take() {
            Some(earlier) => format!("{earlier}; {note}"),
            None => note,
        });
    }

    /// For when something differs that the ledger did not see.
    pub(super) fn withdraw_promise(&mut self) {
        self.hints.append(&mut self.only);
    }

    pub(super) fn is_explained(&self) -> bool {
        !(self.items.is_empty() && self.only.is_empty() && self.hints.is_empty())
    }

    /// Whether debug info differs, and no code that would account for that.
    pub(super) fn shows_debug_info(&self) -> bool {
        self.items
            .iter()
            .any(|item| item.only == [Nature::DebugInfo])
            && self
                .items
                .iter()
                .all(|item| item.kind != ItemKind::Function || !item.hints.is_empty())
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
    /// tar, zip and ar, and compressed files.
    Archive,
    /// Any other text.
    Text,
    /// Anything else, and malformed files.
    Bytes,
    /// Mach-O objects, programs, libraries and universal files.
    MachO,
    /// WebAssembly modules and objects.
    Wasm,
    /// Java class files.
    JavaClass,
    /// LLVM bitcode, as `llvm-dis` prints it.
    LlvmBitcode,
    /// The text that a [`Converter`](super::Converter) printed.
    Converted,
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
    /// A build id, a Mach-O UUID, or the id of a PE program's debug file.
    BuildId,
    /// The name of a source file, or another path.
    EmbeddedPath,
    /// A Mach-O signature, apart from what it permits.
    Signature,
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
    /// The nature that the format gives to the whole of this item, if any.
    pub only: Vec<Nature>,
    /// What the difference in it looks like. A guess.
    pub hints: Vec<Nature>,
    /// The first lines that differ, with some around them.
    pub excerpt: Vec<Row>,
}

impl Item {
    pub(super) fn other(name: &str, excerpt: Vec<Row>) -> Self {
        Self {
            kind: ItemKind::Other,
            name: name.to_owned(),
            change: Change::Content,
            only: Vec::new(),
            hints: Vec::new(),
            excerpt,
        }
    }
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
