//! Tells whether a row's text is still what its bytes print as, and finds the code addresses in a text.

use std::ops::Range;

use super::row::Row;
use crate::assembler::cursor::split_word;
use crate::codec::Syntax;
use crate::family::itanium::{BUNDLE_LEN, without_names};
use crate::family::{Disassembler, Family, Target, Traced, nvidia};
use crate::spec::tables::Kind;

pub struct Speller<'t> {
    exact: Disassembler<'t>,
    vendor: Disassembler<'t>,
    /// The address and bytes of the Itanium bundle whose slots are being read.
    bundle: (u64, Vec<u8>),
}

/// The words and marks of a text, without the blanks between them.
pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let token;
        (token, rest) = rest.split_at_checked(split_word(rest).0.len().max(1))?;
        Some(token)
    })
}

/// What follows `start` in `text`, whatever their blanks and letter case are.
fn after_tokens<'t>(mut text: &'t str, start: &str) -> Option<&'t str> {
    for wanted in tokens(start) {
        let found = tokens(text).next().filter(|found| found.eq_ignore_ascii_case(wanted))?;
        text = &text.trim_ascii_start()[found.len()..];
    }
    Some(text)
}

/// The places of an instruction's code addresses, with the index of each one's part.
pub fn labels(instruction: &Traced) -> impl Iterator<Item = (Range<usize>, usize)> {
    let parts = instruction.parts.iter().zip(0..);
    let labels = parts.filter(|(part, _)| matches!(part.item.kind(), Kind::Label { .. }));
    labels.filter(|(part, _)| !part.implicit).map(|(part, index)| (part.span.clone(), index))
}

/// How `text` spells the instruction's code addresses, if the rest of it is the instruction's text.
fn targets_in<'t>(mut text: &'t str, printed: &Traced) -> Option<Vec<&'t str>> {
    let (mut targets, mut start) = (Vec::new(), 0);
    for (span, _) in labels(printed) {
        text = after_tokens(text, printed.text.get(start..span.start)?)?;
        let (target, rest) = text.split_at(text.find([',', ';', '!']).unwrap_or(text.len()));
        targets.push(target.trim_ascii());
        (text, start) = (rest, span.end);
    }
    after_tokens(text, &printed.text[start..])?.trim_ascii().is_empty().then_some(targets)
}

/// The instruction's text with other text in some places, which are in order.
pub fn with_replaced(
    text: &str,
    places: impl Iterator<Item = (Range<usize>, impl AsRef<str>)>,
) -> String {
    let (mut replaced, mut copied) = (String::new(), 0);
    for (span, new) in places {
        replaced.extend([&text[copied..span.start], new.as_ref()]);
        copied = span.end;
    }
    replaced + &text[copied..]
}

impl<'t> Speller<'t> {
    pub fn new(target: &'t Target) -> Speller<'t> {
        let [exact, vendor] = [Syntax::Exact, Syntax::Vendor].map(|s| Disassembler::new(target, s));
        Speller { exact, vendor, bundle: (0, Vec::new()) }
    }

    pub fn inspect(
        &mut self,
        code: &[u8],
        offset: usize,
        base: u64,
        target: &Target,
    ) -> Traced<'t> {
        self.exact.set_context(target);
        self.exact.inspect(code, offset, base)
    }

    /// If the row's bytes print as `text`, gives a text that says all that they do. A branch keeps the
    /// target as `text` has it.
    pub fn in_full(&mut self, row: &Row, text: &str, target: &Target) -> Option<String> {
        let (address, family) = (row.address.unwrap_or(0), target.family());
        // Our own text says everything, so to delete an annotation from it is an edit.
        if row.is_ours && family != Family::Plain {
            return None;
        }
        let (mut code, mut offset) = (&row.bytes, 0);
        if family.framing().has_bundles {
            offset = (address % BUNDLE_LEN as u64) as usize;
            if offset == 0 {
                self.bundle = (address, row.bytes.clone());
            }
            code = &self.bundle.1;
            if code.len() != BUNDLE_LEN
                || self.bundle.0 != address - offset as u64
                || offset % 6 != 0
            {
                return None;
            }
        }
        let base = address - offset as u64;
        code.first()?;
        self.vendor.set_context(target);
        self.exact.set_context(target);
        let (vendor, exact) =
            (self.vendor.inspect(code, offset, base), self.exact.inspect(code, offset, base));
        let is_whole = |found: &Traced| family.framing().has_bundles || found.len == code.len();
        // A control code that was added to the vendor's text replaces that of the bytes.
        let control = text.split_inclusive(']').next().filter(|_| family.framing().has_control);
        let control = control.filter(|control| control.starts_with('[') && exact.form.is_some());
        let text = without_names(&text[control.map_or(0, str::len)..]);
        // applegpu writes `<disassembly failed>`.
        let targets = match text.starts_with('<') {
            true => Vec::new(),
            false => targets_in(&text, &vendor).filter(|_| is_whole(&vendor))?,
        };
        if !is_whole(&exact) || text.starts_with('<') {
            let bytes: Vec<String> = code.iter().map(|byte| format!("{byte:#04x}")).collect();
            return Some(format!(".byte {}", bytes.join(", ")));
        }
        let control = control.map(|control| (0..nvidia::CONTROL_LEN - 1, control));
        let targets = labels(&exact).map(|(span, _)| span).zip(targets);
        Some(with_replaced(&exact.text, control.into_iter().chain(targets)))
    }
}
