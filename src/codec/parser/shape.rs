//! What can be said of a text without matching it: its mnemonic, its skeleton, and where its numbers are.

use crate::codec::trace::Trace;
use crate::spec::tables::{Format, Kind, Tables, Value, is_word_byte, skeleton};

/// In blanked text, stands for any number.
pub(super) const BLANK: u8 = 1;
/// In blanked text, stands for any float, infinities and NaNs included.
pub(super) const FLOAT_BLANK: u8 = 2;

/// The mnemonic's place: the first word, after a guard such as `@P0` or `(p6)`.
#[inline]
pub fn mnemonic_span(text: &[u8]) -> std::ops::Range<usize> {
    let skip = |from: usize, skips: fn(u8) -> bool| {
        from + text[from..].iter().take_while(|&&byte| skips(byte)).count()
    };
    let mut at = skip(0, |byte| byte.is_ascii_whitespace());
    match text.get(at) {
        Some(b'@') => at = skip(at, |byte| !byte.is_ascii_whitespace()),
        Some(b'(') => at = (skip(at, |byte| byte != b')') + 1).min(text.len()),
        _ => {}
    }
    at = skip(at, |byte| byte.is_ascii_whitespace());
    at..skip(at, is_word_byte)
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

/// A traced text with its numbers blanked out, apart from those `kept` and any in the mnemonic.
/// Nothing if some number, at another value, could run into the text after it.
pub fn blank(trace: &Trace, tables: &Tables, kept: fn(&Value) -> bool) -> Option<Vec<u8>> {
    let text = trace.text.as_bytes();
    let (mut blanked, mut copied) = (Vec::with_capacity(text.len()), 0);
    let mnemonic = mnemonic_span(text);
    for part in trace.parts.iter().filter(|part| !mnemonic.contains(&part.span.start)) {
        if let Kind::Number { value, format } = part.item.kind()
            && (tables.value(value).pieces.len != 0 || tables.value(value).relative != 0)
            && !kept(tables.value(value))
        {
            let glued = part.span.start > 0 && is_word_byte(text[part.span.start - 1]);
            let continues = |next: &u8| match format {
                Format::Dec | Format::Dec2 if glued => next.is_ascii_digit(),
                _ => {
                    next.is_ascii_alphanumeric()
                        || (format.float().is_some() && b".(".contains(next))
                }
            };
            if text.get(part.span.end).is_some_and(continues) {
                return None;
            }
            blanked.extend(&text[copied..part.span.start]);
            blanked.push(if format.float().is_some() { FLOAT_BLANK } else { BLANK });
            copied = part.span.end;
        }
    }
    blanked.extend(&text[copied..]);
    Some(blanked)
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
