//! The values of literal tokens.

use super::Rule;
use super::ast::ExprKind;
use crate::error::{Result, fail};
use crate::source::Position;

pub fn literal(rule: Rule, token: &'static str, at: Position) -> Result<ExprKind> {
    let quoted = |opening: usize| {
        unescape(
            &token[opening..token.len() - 1],
            Position {
                offset: at.offset + opening,
                ..at
            },
        )
    };
    Ok(match rule {
        Rule::TRUE => ExprKind::Bool(true),
        Rule::FALSE => ExprKind::Bool(false),
        Rule::NONE => ExprKind::None,
        Rule::integer => ExprKind::Integer(integer(token, at)?),
        Rule::float => ExprKind::Float(token),
        Rule::text => ExprKind::String(unescape(token, at)?),
        Rule::byte => match quoted(1)?[..] {
            [byte] if !token.starts_with("'\\u") => ExprKind::Byte(byte),
            _ => fail!(
                at,
                "a byte literal holds one ASCII character, or one escape other than `\\u`"
            ),
        },
        Rule::c_string => match quoted(2)? {
            bytes if bytes.contains(&0) => fail!(at, "a C string cannot hold a zero byte"),
            bytes => ExprKind::CString(bytes),
        },
        Rule::line_string => {
            let lines = token.split('\n').map(|line| &line.trim_start()[2..]);
            ExprKind::String(lines.flat_map(|line| line.bytes().chain([b'\n'])).collect())
        }
        _ => unreachable!("{rule:?} is not a literal"),
    })
}

fn integer(token: &str, at: Position) -> Result<u64> {
    let (radix, digits) = match token.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, token),
    };
    let is_digit = |c: char| c.is_digit(radix);
    if !digits.starts_with(is_digit) || !digits.chars().all(|c| c == '_' || is_digit(c)) {
        fail!(at, "`{token}` is not a number");
    }
    match u64::from_str_radix(&digits.replace('_', ""), radix) {
        Ok(value) => Ok(value),
        Err(_) => fail!(at, "this integer does not fit in 64 bits"),
    }
}

/// The nearest float of 32 or 64 bits.
pub fn float(token: &str, bits: u32) -> f64 {
    match (token.strip_prefix("0x"), bits) {
        (Some(digits), 32) => f64::from(hex_float(digits, 24, -149) as f32),
        (Some(digits), _) => hex_float(digits, 53, -1074),
        (None, 32) => token.parse::<f32>().expect("a float token").into(),
        (None, _) => token.parse().expect("a float token"),
    }
}

/// Rounds to `precision` bits, of which none is worth less than 2^`least`.
fn hex_float(text: &str, precision: i64, least: i64) -> f64 {
    let (digits, power) = text.split_once(['p', 'P']).expect("a float token");
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let power = power.parse::<f64>().expect("digits").clamp(-1e15, 1e15) as i64;
    let (mut mantissa, mut exponent) = (0u128, power - 4 * fraction.len() as i64);
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u128::from(digit.to_digit(16).expect("a digit"));
        if mantissa >> 64 == 0 {
            mantissa = mantissa * 16 + digit;
        } else {
            // So far down, all that counts is whether anything was dropped.
            (mantissa, exponent) = (mantissa | u128::from(digit != 0), exponent + 4);
        }
    }
    let length = i64::from(128 - mantissa.leading_zeros());
    let dropped = (length - precision).max(least - exponent).max(0);
    if dropped > 0 {
        let shift = dropped.min(100);
        mantissa = (mantissa + (1 << (shift - 1)) - 1 + (mantissa >> shift & 1)) >> shift;
    }
    let scale = (exponent + dropped).min(1100);
    let factor = if scale < 0 { 0.5 } else { 2.0 };
    (0..scale.abs()).fold(mantissa as f64, |value, _| value * factor)
}

pub fn unescape(text: &str, at: Position) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend(plain.as_bytes());
        let Some(after) = push_escape(escaped, &mut bytes) else {
            fail!(
                Position {
                    offset: at.offset + text.len() - escaped.len() - 1,
                    ..at
                },
                "this is not a valid escape"
            );
        };
        rest = after;
    }
    bytes.extend(rest.as_bytes());
    Ok(bytes)
}

/// Decodes the escape that starts `text`, and returns what follows it.
fn push_escape<'a>(text: &'a str, bytes: &mut Vec<u8>) -> Option<&'a str> {
    let (letter, rest) = text.split_at_checked(1)?;
    match letter {
        "n" => bytes.push(b'\n'),
        "r" => bytes.push(b'\r'),
        "t" => bytes.push(b'\t'),
        "0" => bytes.push(0),
        "\\" | "\"" | "'" | "{" | "}" => bytes.extend(letter.as_bytes()),
        "x" => {
            let (digits, rest) = rest.split_at_checked(2)?;
            bytes.push(hexadecimal(digits)? as u8);
            return Some(rest);
        }
        "u" => {
            let (digits, rest) = rest.strip_prefix('{')?.split_once('}')?;
            bytes.extend(char::from_u32(hexadecimal(digits)?)?.to_string().as_bytes());
            return Some(rest);
        }
        _ => return None,
    }
    Some(rest)
}

fn hexadecimal(digits: &str) -> Option<u32> {
    u32::from_str_radix(digits, 16)
        .ok()
        .filter(|_| digits.len() <= 6 && !digits.starts_with('+'))
}
