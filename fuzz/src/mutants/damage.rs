//! Damages text at random: its bytes, words, lines and bracketed groups.

use std::ops::Range;

use fastrand::Rng;

/// Pieces of a language, separated by spaces. In them, `\s` is a space.
pub struct Vocabulary {
    /// Each list holds words that can often stand for one another.
    kin: &'static [&'static str],
    others: &'static str,
}

const NUMBERS: &str = "0 1 2 3 4 8 -1 64 127 128 255 256 65536 2147483647 2147483648 4294967295 \
    9223372036854775807 -9223372036854775808 18446744073709551615 18446744073709551616 0.0 1.5 \
    1e39 1e999 0x1.8p3 0x1p-1075 0x1p128";

pub const LACE: Vocabulary = Vocabulary {
    kin: &[
        NUMBERS,
        "int i8 i16 i32 u8 u16 u32 u64 f32 f64 bool str cstr never ?int *u8 []u8 [0]int [2]str \
            fn() ??*int fmt.Text",
        "+ - * / % +% -% *% << >> & | ^ < > <= >= == != and or orelse is as as% = += .. ..=",
        "true false none return break continue undefined _ self main [] {} \"\" \"{1}\" c\"\" \
            'a' some(1) panic(\"\") raise\\s1 size_of[int]()",
        "let var const type defer return become raise not while if match",
        "size_of align_of slice_of copy bitcast sqrt hash assert panic some format equals len ptr \
            items unchecked copysign popcount leading_zeros multiply_high equal_parts hash_parts \
            format_parts",
    ],
    others: "( ) [ ] { } , ; : . .* ! ? -> => ... ~ \n \r \t \" ' \\ \\\\ // # \n#source\n \
        \n#source\\s\"a\"\\s1\n 0x _1 e pub private inline export extern distinct import asm \
        struct enum fn for in loop else try catch raises raises\\sint \\u{41} \\x é \u{feff} [T] \
        [0] [..] () if\\strue",
};

pub const PHY: Vocabulary = Vocabulary {
    kin: &[
        NUMBERS,
        "Int UInt Float Type Local Global Proc IntVal FloatVal",
    ],
    others: "( ) \" \"\" \\ ; \n \r nan inf - 0x (Nil) (Void) (Ptr) é \u{feff}",
};

pub fn mutant(original: &str, donor: &str, vocabulary: &Vocabulary, random: &mut Rng) -> Vec<u8> {
    let mut text = original.as_bytes().to_vec();
    for _ in 0..[1, 1, 1, 1, 2, 2, 3, 6][random.usize(..8)] {
        if text.is_empty() {
            break;
        }
        let donor = if random.u8(..3) == 0 {
            donor.as_bytes()
        } else {
            original.as_bytes()
        };
        let (span, replacement) = edit(&text, donor, vocabulary, random);
        text.splice(span, replacement);
    }
    text
}

fn edit(
    text: &[u8],
    donor: &[u8],
    vocabulary: &Vocabulary,
    random: &mut Rng,
) -> (Range<usize>, Vec<u8>) {
    let (here, there) = (start_of_token(text, random), start_of_token(donor, random));
    let word = token(text, here);
    match random.u8(..20) {
        0 => match random.u8(..4) {
            0 => (here..text.len(), Vec::new()),
            _ => (here..here + 1, vec![random.u8(..)]),
        },
        1 => (word, Vec::new()),
        2 | 3 => (here..here, vocabulary.any(random)),
        4 => (word, vocabulary.any(random)),
        5..=9 => {
            let akin = vocabulary.akin(&text[word.clone()], random);
            (
                word,
                akin.unwrap_or_else(|| token_like(text[here], donor, random)),
            )
        }
        10..=12 => (word, token_like(text[here], donor, random)),
        13 => (line(text, here), Vec::new()),
        14 | 15 => {
            let start = line(text, here).start;
            (start..start, donor[line(donor, there)].to_vec())
        }
        16 => (group(text, here), Vec::new()),
        17 => (here..here, donor[group(donor, there)].to_vec()),
        _ => {
            let starts = (0..50).map(|_| start_of_token(donor, random));
            let alike = starts
                .into_iter()
                .find(|&start| class(donor[start]) == class(text[here]));
            (
                group(text, here),
                donor[group(donor, alike.unwrap_or(there))].to_vec(),
            )
        }
    }
}

impl Vocabulary {
    fn any(&self, random: &mut Rng) -> Vec<u8> {
        let list = if random.bool() {
            self.others
        } else {
            self.kin[random.usize(..self.kin.len())]
        };
        let word = one_of(list, random);
        if random.bool() {
            word
        } else {
            [b" ", &word[..], b" "].concat()
        }
    }

    fn akin(&self, word: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
        let is_kin = |list: &&&str| list.split(' ').any(|other| other.as_bytes() == word);
        let list = if word[0].is_ascii_digit() {
            NUMBERS
        } else {
            self.kin.iter().find(is_kin)?
        };
        Some(one_of(list, random))
    }
}

fn one_of(list: &str, random: &mut Rng) -> Vec<u8> {
    let words: Vec<&str> = list.split(' ').collect();
    words[random.usize(..words.len())]
        .replace("\\s", " ")
        .into_bytes()
}

/// Bytes of one class make up a token. A bracket or any other byte is a class, and a token, by
/// itself.
fn class(byte: u8) -> u8 {
    match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => b'a',
        _ if b"+-*/%&|^<>=".contains(&byte) => b'+',
        _ => byte,
    }
}

fn token(text: &[u8], at: usize) -> Range<usize> {
    let joins =
        |byte: &&u8| matches!(class(text[at]), b'a' | b'+') && class(**byte) == class(text[at]);
    at - text[..at].iter().rev().take_while(joins).count()
        ..at + 1 + text[at + 1..].iter().take_while(joins).count()
}

fn start_of_token(text: &[u8], random: &mut Rng) -> usize {
    let at = random.usize(..text.len());
    token(
        text,
        (at..text.len()).find(|&at| text[at] != b' ').unwrap_or(at),
    )
    .start
}

/// A token of the donor that starts much as this byte does.
fn token_like(first: u8, donor: &[u8], random: &mut Rng) -> Vec<u8> {
    let kind = |byte: u8| {
        (
            class(byte),
            byte.is_ascii_digit(),
            byte.is_ascii_uppercase(),
        )
    };
    let start = (0..50)
        .map(|_| start_of_token(donor, random))
        .find(|&start| kind(donor[start]) == kind(first));
    donor[token(donor, start.unwrap_or(0))].to_vec()
}

fn line(text: &[u8], at: usize) -> Range<usize> {
    let start = text[..at]
        .iter()
        .rposition(|&byte| byte == b'\n')
        .map_or(0, |end| end + 1);
    start
        ..text[at..]
            .iter()
            .position(|&byte| byte == b'\n')
            .map_or(text.len(), |end| at + end + 1)
}

/// A token, and with it any balanced brackets that it opens or that follow it directly.
fn group(text: &[u8], at: usize) -> Range<usize> {
    let first = token(text, at);
    let start = if b"([{".contains(&text[at]) {
        at
    } else {
        first.end
    };
    if !text.get(start).is_some_and(|byte| b"([{".contains(byte)) {
        return first;
    }
    let mut depth = 0;
    let length = text[start..].iter().position(|byte| {
        depth += i32::from(b"([{".contains(byte)) - i32::from(b")]}".contains(byte));
        depth == 0
    });
    at..length.map_or(text.len(), |length| start + length + 1)
}
