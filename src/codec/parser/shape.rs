//! What can be said of a text without matching it: its mnemonic, its skeleton, and what a blank can spell.

use crate::spec::tables::{is_word_byte, skeleton};

/// In blanked text, stands for any number.
pub const BLANK: u8 = 1;
/// In blanked text, stands for any float, infinities and NaNs included.
pub const FLOAT_BLANK: u8 = 2;

/// The mnemonic's place: the first word, after a guard such as `@P0` or `(p6)`.
#[inline]
pub fn mnemonic_span(text: &[u8]) -> std::ops::Range<usize> {
    fn skip(text: &[u8], from: usize, skips: impl Fn(u8) -> bool) -> usize {
        text[from..].iter().position(|&byte| !skips(byte)).map_or(text.len(), |len| from + len)
    }
    let mut at = skip(text, 0, |byte| byte.is_ascii_whitespace());
    let guard = match text.get(at) {
        Some(b'@') => Some(skip(text, at, |byte| !byte.is_ascii_whitespace())),
        Some(b'(') => Some((skip(text, at, |byte| byte != b')') + 1).min(text.len())),
        _ => None,
    };
    if let Some(end) = guard {
        at = skip(text, end, |byte| byte.is_ascii_whitespace());
    }
    at..skip(text, at, is_word_byte)
}

pub(super) fn skeleton_of(text: &[u8]) -> u64 {
    let (mut commas, mut open, mut classes) = (0, false, 0);
    for &byte in text {
        if byte == b',' {
            (commas, open) = (commas + 1, true);
        } else if open && (byte.is_ascii_alphanumeric() || byte == BLANK || byte == FLOAT_BLANK) {
            open = false;
            if commas <= skeleton::MAX_COMMAS && byte != FLOAT_BLANK {
                classes |= u64::from(skeleton::class(byte)) << (8 * commas);
            }
        }
    }
    classes | 1 << commas.min(skeleton::MAX_COMMAS)
}

/// How much of a template's text a blanked number could spell: 0 for a sign, which may be the number's own.
pub(super) fn spelled_number(literal: &[u8], float: bool) -> Option<usize> {
    let run = |from: usize, takes: fn(&u8) -> bool| {
        from + literal[from..].iter().take_while(|byte| takes(byte)).count()
    };
    match literal {
        [b'+' | b'-', ..] => Some(0),
        [b'0'..=b'9' | b'I' | b'Q' | b'S', ..] if float => {
            Some(run(0, |byte| byte.is_ascii_alphanumeric() || b".+-".contains(byte)))
        }
        [b'0', b'x' | b'b', ..] => Some(run(2, u8::is_ascii_hexdigit)),
        [b'0'..=b'9', ..] => Some(run(0, u8::is_ascii_digit)),
        _ => None,
    }
}
