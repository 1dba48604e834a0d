//! `!len(6)` and `!bits(103:102=3)`: what an instruction's text alone would lose.
//!
//! To the parser these are facts known in advance, so one that contradicts the text is an error.

use super::failure::EncodeError;
use super::format::integer;
use super::text::Text;
use crate::spec::{Cube, MAX_LEN, Word, low_mask};

#[derive(Clone, Copy, Default)]
pub struct Annotation {
    pub bits: Cube,
    pub len: Option<usize>,
}

impl Annotation {
    /// Adds the `differing` bits of `word`. Those in one run of `loose` bits become one field.
    pub fn show(&mut self, word: &Word, differing: Word, loose: Word) {
        for (low, width) in (loose | differing).runs() {
            let part = differing.get(low, width);
            if part != 0 {
                let (skipped, extent) = (part.trailing_zeros(), 64 - part.leading_zeros());
                let mask = Word::ZERO.with(low + skipped, extent - skipped, u64::MAX);
                self.bits = self.bits.or_else(&Cube::of(*word, mask));
            }
        }
    }

    pub fn print(&self, out: &mut Text) {
        if let Some(len) = self.len {
            write!(out, " !len({len})");
        }
        for (index, (low, width)) in self.bits.mask.runs().enumerate() {
            out.push(if index == 0 { " !bits(" } else { ", " });
            if width > 1 {
                out.push_decimal((low + width - 1).into());
                out.push(":");
            }
            out.push_decimal(low.into());
            let value = self.bits.value.get(low, width);
            out.push(if value > 9 { "=0x" } else { "=" });
            out.push_hex(value, 1, false);
        }
        if !self.bits.mask.is_zero() {
            out.push(")");
        }
    }

    /// Takes the annotations off the end of an instruction's text.
    #[inline]
    pub fn strip(mut text: &str) -> Result<(&str, Annotation), EncodeError> {
        let mut annotation = Annotation::default();
        while let Some(open) = text.trim_end().strip_suffix(')')
            && let Some((before, call)) = open.rsplit_once('!')
            && let Some((name, list)) = call.split_once('(')
            && ["len", "bits"].iter().any(|known| name.eq_ignore_ascii_case(known))
        {
            let error = |message: &str| EncodeError {
                message: message.into(),
                span: before.len()..open.len() + 1,
            };
            if name.len() == 3 {
                let len = whole_number(list).filter(|len| (1..=MAX_LEN as u64).contains(len));
                annotation.len = Some(
                    len.ok_or_else(|| error("expected `!len(BYTES)`, from 1 to 24"))? as usize,
                );
            } else {
                let fields = list
                    .split(',')
                    .try_fold(annotation.bits, |bits, field| bits.meet(&parse_field(field)?));
                annotation.bits = fields.ok_or_else(|| error("expected `!bits(HIGH:LOW=VALUE, ...)`, with bits below 192 and values that fit"))?;
            }
            text = before;
        }
        Ok((text, annotation))
    }
}

fn whole_number(text: &str) -> Option<u64> {
    let text = text.trim();
    integer(text.as_bytes()).filter(|&(_, len)| len == text.len()).map(|(value, _)| value as u64)
}

fn parse_field(field: &str) -> Option<Cube> {
    let (range, value) = field.split_once('=')?;
    let (high, low) = range.split_once(':').unwrap_or((range, range));
    let (high, low, value) = (whole_number(high)?, whole_number(low)?, whole_number(value)?);
    let width =
        high.checked_sub(low).filter(|&span| span < 64 && high < 8 * MAX_LEN as u64)? as u32 + 1;
    (value <= low_mask(width)).then(|| Cube::field(low as u32, width, value))
}
