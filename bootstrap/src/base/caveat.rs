//! What a stage's lineage shows that its verdict would not.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// What a caveat is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CaveatKind {
    /// The seed or another compiler translated sources in the compiler's place.
    Translated,
    /// Generated code among the sources stood in for its own source.
    StandIn,
    /// Object code among the sources went into the stage.
    Prebuilt,
    /// The build asked for a grammar, or for what a stamp stands for, and never read it.
    Unread,
    /// The compiler failed on a source, and the build went on without it.
    Failed,
    /// A shell wrote the compiler while it held old code, as well as what `$compiler` wrote.
    Untraced,
    /// A file was copied from stage 0 into every stage.
    HandedDown,
    /// The compiler needs a library or a folder of the seed's.
    NeedsOutside,
    /// Steps both read and wrote a file outside the build.
    SharedOutside,
    /// The compiler loads a file that is not compared, and that differs. Unless accepted, it is refused.
    NotCompared,
    /// The proof of an older revision, which is the seed, has a caveat.
    OfSeed,
    /// Some actions were not watched.
    NotWatched,
}

/// One file that deserves a caveat.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Concern {
    pub kind: CaveatKind,
    /// What translated the file, the source that it stood in for, or what it may have come from.
    pub other: String,
    /// A source's path, `$out/PATH`, or an absolute path.
    pub file: String,
}

/// What the traces of one stage came to.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Lineage {
    pub concerns: Vec<Concern>,
    /// The files of the stage before that the compiler ran or read.
    pub loaded: BTreeSet<String>,
    /// The stage's files that were copied from stage 0, through all the stages between.
    pub handed_down: BTreeSet<String>,
    pub written_outside: BTreeSet<String>,
    /// Whether interpreters only opened the compiler, which a copy does just as an `import` does.
    pub is_only_opened: bool,
}

impl Concern {
    pub fn new(kind: CaveatKind, file: &str, other: &str) -> Concern {
        Concern {
            kind,
            other: other.to_owned(),
            file: file.to_owned(),
        }
    }
}
