//! Spares the encoder most lines that end in a label, such as `s_branch .L12`.
//!
//! Such a line is encoded once its label is placed, and until then only its length matters. That is
//! the same for all the lines that differ only in the label.

use rustc_hash::FxHashMap;

use super::Assembler;
use super::cursor::split_word;
use super::expression::Space;
use super::fixup::{Deferred, DeferredTerm, FixupKind, Operand};
use super::symbols::Definition;
use crate::codec::Place;
use crate::family::Family;

/// By wave size and the text before the label: the bytes that stand in for the instruction.
#[derive(Default)]
pub struct Branches([FxHashMap<Box<str>, Box<[u8]>>; 2]);

/// The text before the last word, and that word, if it is a label wherever one can stand.
fn split(text: &str, family: Family) -> Option<(&str, &str)> {
    let blank = memchr::memrchr2(b' ', b'\t', text.as_bytes())?;
    let (head, label) = text.split_at(blank + 1);
    let is_label = match family {
        // In a spec of the user's, an absolute label might choose the length.
        Family::Plain => false,
        // No AMD operand is either a label or a register.
        Family::Amd if label.starts_with(|c: char| c.is_ascii_alphabetic()) => true,
        _ => label.starts_with(".L"),
    };
    (is_label && split_word(label).1.is_empty()).then_some((head, label))
}

impl Branches {
    /// Takes note of the line, if its label is all that it waits for.
    pub fn learn(&mut self, line: &Deferred, code: &[u8], family: Family) {
        if let (Some((head, label)), [term]) = (split(&line.text, family), &line.terms[..])
            && (term.place, term.from_end) == (Place::Label, label.len())
        {
            self.0[usize::from(line.wave64)].insert(head.into(), code.into());
        }
    }
}

impl Assembler<'_> {
    /// Appends the instruction if one like it has been seen. Returns whether it did.
    pub(super) fn familiar_branch(&mut self, text: &str, wave64: bool) -> bool {
        let Some((head, label)) = split(text, self.family) else { return false };
        let Some(code) = self.branches.0[usize::from(wave64)].get(head) else { return false };
        let id = self.symbols.intern(Space::Labels, label);
        if !matches!(self.symbols[id].definition, Definition::Undefined | Definition::Label(_)) {
            return false;
        }
        let operand = Operand { expr: self.symbols.mention(id), origin: self.origin_of(label) };
        let (from_end, len) = (label.len(), label.len());
        let terms = vec![DeferredTerm { from_end, len, place: Place::Label, min_bits: 0, operand }];
        let line = Deferred { text: text.into(), terms, wave64, origin: self.origin_of(text) };
        self.sections.active().bytes.extend_from_slice(code);
        self.defer(code.len(), FixupKind::Instruction(line));
        true
    }
}
