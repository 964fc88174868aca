//! A TOML file that the user wrote, kept so that errors can point into it.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;

use crate::base::digest::Digest;
use crate::base::error::{Error, IoContext, Place, Result};

/// The one version of the manifest and settings formats.
pub(crate) const FORMAT_VERSION: i64 = 1;

#[derive(Debug, Clone, Default)]
pub(crate) struct Document {
    path: PathBuf,
    text: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<Document> {
        let text = String::from_utf8(fs::read(path).cannot("read", path)?).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let place = Document::new(path, &String::from_utf8_lossy(valid)).place(usize::MAX);
            Error::usage("this is not UTF-8 text")
                .at(place)
                .help("save the file as UTF-8")
        })?;
        Ok(Document::new(path, &text))
    }

    /// A carriage return left in a `run` script would become part of each line's last word.
    pub fn new(path: &Path, text: &str) -> Document {
        let text = text
            .strip_prefix('\u{feff}')
            .unwrap_or(text)
            .replace("\r\n", "\n");
        Document {
            path: path.to_owned(),
            text,
        }
    }

    #[cfg(feature = "remote")]
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.text)
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        self.check_version()?;
        toml::from_str(&self.text).map_err(|error| self.reword(&error))
    }

    /// This comes first: a newer format's keys would otherwise be reported as misspelt.
    fn check_version(&self) -> Result<()> {
        #[derive(Deserialize)]
        struct Versioned {
            version: Spanned<i64>,
        }
        match toml::from_str(&self.text) {
            Ok(Versioned { version }) if *version.get_ref() != FORMAT_VERSION => Err(Error::usage(
                format!("format version {} is not supported", version.get_ref()),
            )
            .at(self.place(version.span().start))
            .help(format!(
                "this bootlace reads version {FORMAT_VERSION}; a later one needs a newer bootlace"
            ))),
            _ => Ok(()),
        }
    }

    /// Puts serde's messages in the words of the file's reference.
    fn reword(&self, error: &toml::de::Error) -> Error {
        let message = error.message();
        let place = self.place(error.span().map_or(0, |span| span.start));
        let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
        let reworded = match quoted.as_slice() {
            [key, known @ ..]
                if message.starts_with("unknown field")
                    || message.starts_with("unknown variant") =>
            {
                Error::usage(format!("unknown key `{key}`")).suggest(key, known.iter().copied())
            }
            [key] if message.starts_with("missing field") => {
                Error::usage(format!("the key `{key}` is missing"))
                    .help("add it; the manifest that `bootlace init` writes shows each key")
            }
            _ if message.ends_with("expected a sequence") => Error::usage("this must be a list")
                .help("write values as [\"a\", \"b\"], and steps with double brackets: [[stage]]"),
            _ if ["expected u64", "expected u32", "expected i64", "usize"]
                .iter()
                .any(|end| message.ends_with(end)) =>
            {
                Error::usage("this must be a positive whole number")
                    .help("write digits, without quotes or a unit")
            }
            _ => match place.text.chars().find_map(lookalike) {
                Some(help) => Error::usage(message).help(help),
                None => Error::usage(message),
            },
        };
        reworded.at(place)
    }

    pub fn place(&self, offset: usize) -> Place {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Place {
            file: self.path.clone(),
            line: before.matches('\n').count() + 1,
            column: before[line_start..].chars().count() + 1,
            text: self.text[line_start..]
                .lines()
                .next()
                .unwrap_or_default()
                .to_owned(),
        }
    }
}

/// Text pasted from a web page or a word processor has characters that look right and are not.
fn lookalike(letter: char) -> Option<&'static str> {
    match letter {
        '\u{a0}' => Some("this line has a non-breaking space: replace it with a plain one"),
        '“' | '”' | '‘' | '’' => {
            Some("this line has curly quotes: replace them with straight ones")
        }
        _ => None,
    }
}
