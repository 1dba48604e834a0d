//! Spares the encoder most lines that end in a label, such as `s_branch .L12`.
//!
//! Such a line is encoded once its label is placed, and until then only its length matters. That is
//! the same for all the lines that differ only in the label. Those that go equally far then get the same bytes.

use rustc_hash::FxHashMap;

use super::Assembler;
use super::cursor::split_word;
use super::dialect::Dialect;
use super::expression::Space;
use super::fixup::{Deferred, DeferredTerm, FixupKind, Operand};
use super::symbols::Definition;
use crate::codec::Place;

/// By wave size and the text before the label: the bytes that stand in for the instruction.
#[derive(Default)]
pub struct Branches([FxHashMap<Box<str>, Box<[u8]>>; 2]);

/// All that decides the bytes of a branch that counts from itself: the text before its label, the wave size and
/// the distance.
type Counted<'t> = (&'t str, bool, i64);

pub type Encodings<'t> = FxHashMap<Counted<'t>, Box<[u8]>>;

impl Deferred {
    /// Nothing unless `term` is a label that ends the line.
    pub(super) fn counted_branch(&self, term: &DeferredTerm, distance: i64) -> Option<Counted<'_>> {
        let head = &self.text[..self.text.len() - term.from_end];
        (term.place == Place::Label && term.len == term.from_end).then_some((
            head,
            self.wave64,
            distance,
        ))
    }
}

/// The text before the last word, and that word, if it is a label wherever one can stand.
fn split<'t>(text: &'t str, dialect: &dyn Dialect) -> Option<(&'t str, &'t str)> {
    let blank = memchr::memrchr2(b' ', b'\t', text.as_bytes())?;
    let (head, label) = text.split_at(blank + 1);
    (dialect.is_surely_label(label) && split_word(label).1.is_empty()).then_some((head, label))
}

impl Branches {
    /// Takes note of the line, if its label is all that it waits for.
    pub(super) fn learn(&mut self, line: &Deferred, code: &[u8], dialect: &dyn Dialect) {
        if let (Some((head, label)), [term]) = (split(&line.text, dialect), &line.terms[..])
            && (term.place, term.from_end) == (Place::Label, label.len())
        {
            self.0[usize::from(line.wave64)].insert(head.into(), code.into());
        }
    }
}

impl Assembler<'_> {
    /// Appends the instruction if one like it has been seen. Returns whether it did.
    pub(super) fn familiar_branch(&mut self, text: &str, wave64: bool) -> bool {
        let Some((head, label)) = split(text, self.dialect()) else { return false };
        let Some(code) = self.instructions.branches.0[usize::from(wave64)].get(head) else {
            return false;
        };
        let id = self.symbols.intern(Space::Labels, label);
        if !matches!(self.symbols[id].definition, Definition::Undefined | Definition::Label(_)) {
            return false;
        }
        let operand =
            Operand { expr: self.symbols.mention(id), origin: self.input.origin_of(label) };
        let (from_end, len) = (label.len(), label.len());
        let terms = vec![DeferredTerm { from_end, len, place: Place::Label, min_bits: 0, operand }];
        let line = Deferred {
            text: text.into(),
            terms,
            wave64,
            takes_distances: false,
            origin: self.input.origin_of(text),
        };
        self.sections.active().bytes.extend_from_slice(code);
        self.defer(code.len(), FixupKind::Instruction(line));
        true
    }
}
