//! Tells whether two failures are the same one, though no two runs print quite the same.

use std::path::Path;

use crate::base::error::Error;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Signature {
    /// How it ended, for people.
    pub summary: String,
    ending: String,
    words: Vec<String>,
}

impl Signature {
    /// Which of a step's inputs is the first to fail is a race, so that is left out.
    pub fn of_build(error: &Error) -> Signature {
        let failure = error.failure.as_deref();
        let mut ending = error.message.clone();
        let mut words = plain_words(failure.map_or("", |failure| &failure.tail));
        if let Some(input) = failure.and_then(|failure| failure.action.input.as_deref()) {
            ending = ending.replace(&format!(" {input}"), "");
            words.retain(|word| Path::new(input).file_stem() != Some(word.as_ref()));
        }
        let summary = error.message.lines().next().unwrap_or_default().to_owned();
        Signature {
            summary,
            ending,
            words,
        }
    }

    pub fn of_command(code: &str, printed: &str) -> Signature {
        let ending = format!("the command exits with {code}");
        let last = printed.lines().last().map(|line| format!(": {line}"));
        Signature {
            summary: format!("{ending}{}", last.unwrap_or_default()),
            ending,
            words: plain_words(printed),
        }
    }

    pub fn is_like(&self, other: &Signature) -> bool {
        (&self.ending, &self.words) == (&other.ending, &other.words)
    }
}

/// Those of the last line, without process ids, addresses and the names of files.
fn plain_words(printed: &str) -> Vec<String> {
    let words = printed.lines().last().unwrap_or_default().split(' ');
    let words = words.map(|word| word.trim_matches(|letter: char| !letter.is_alphanumeric()));
    let is_plain = |word: &&str| {
        !word.is_empty()
            && word
                .chars()
                .all(|letter| letter.is_alphabetic() || letter == '_')
    };
    words.filter(is_plain).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn alike(one: (&str, &str), other: (&str, &str)) -> bool {
        Signature::of_command(one.0, one.1).is_like(&Signature::of_command(other.0, other.1))
    }

    #[test]
    fn only_the_status_and_the_words_tell_failures_apart() {
        for (one, other) in [
            ("line 1:  998 Aborted", "line 1: 1002 Aborted"),
            ("bad pointer 0x7fa0", "bad pointer 0x55cb"),
            ("/tmp/ccAbc.s: no opcode", "/tmp/ccXyz.s: no opcode"),
            ("make: [lex.o] Error", "make: [parse.o] Error"),
        ] {
            assert!(alike(("1", one), ("1", other)), "{one}");
            assert!(!alike(("1", one), ("2", other)), "{one}");
            assert!(!alike(("1", one), ("1", "undefined symbol")), "{one}");
        }
    }
}
