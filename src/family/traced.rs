//! An instruction's text with the place of each part in it, for what points into the text or rewrites it.

use std::ops::Range;

use super::Step;
use crate::codec::{Branch, Part, RegisterUse, Trace, lineage, mnemonic_span};
use crate::spec::Word;
use crate::spec::tables::{Role, Tables};

#[derive(Clone, Debug)]
pub struct Traced<'t> {
    pub address: u64,
    pub len: usize,
    /// The bits that the spec saw.
    pub word: Word,
    /// Nothing for data.
    pub form: Option<u32>,
    pub text: String,
    mnemonic: Range<usize>,
    /// Their spans are in `text`.
    pub parts: Vec<Part>,
    pub registers: smallvec::SmallVec<[RegisterUse<'t>; 4]>,
    pub branch: Option<Branch>,
}

impl<'t> Traced<'t> {
    pub(super) fn new(
        tables: &Tables<'t>,
        address: u64,
        word: Word,
        text: &str,
        step: Step,
        trace: Option<&Trace>,
    ) -> Self {
        let shift = |span: &Range<usize>| span.start + step.body..span.end + step.body;
        let parts = trace
            .map_or(&[][..], |trace| &trace.parts)
            .iter()
            .map(|part| Part { span: shift(&part.span), ..part.clone() });
        Traced {
            address,
            len: step.len,
            word,
            form: trace.map(|trace| trace.form),
            text: text.into(),
            mnemonic: trace.map_or(0..0, |trace| shift(&mnemonic_span(trace.text.as_bytes()))),
            parts: parts.collect(),
            registers: trace.map(|trace| trace.registers(tables, &word)).unwrap_or_default(),
            branch: step.branch,
        }
    }

    /// The first word, without modifiers; empty for data.
    pub fn mnemonic(&self) -> &str {
        &self.text[self.mnemonic.clone()]
    }

    /// The operands that are printed, in order.
    pub fn operands(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| {
            part.outermost && part.role != Role::Guard && !self.text_of(part).is_empty()
        })
    }

    /// The numbers that are printed and are no register's, each with its place in the text.
    pub fn numbers(&self) -> impl Iterator<Item = (i64, Range<usize>)> {
        let is_own = |index: usize| {
            lineage(&self.parts, index).all(|at| {
                (at == index || self.parts[at].number.is_none())
                    && self.registers.iter().all(|used| used.part != at)
            })
        };
        let printed = self
            .parts
            .iter()
            .enumerate()
            .filter(move |&(index, part)| !part.implicit && is_own(index));
        printed.filter_map(|(_, part)| Some((part.number?, self.span_of(part))))
    }

    /// A part's place in the text, without the separators that it may hold.
    pub fn span_of(&self, part: &Part) -> Range<usize> {
        let rest = self.text[part.span.clone()].trim_start_matches([' ', ',']);
        let start = part.span.end - rest.len();
        start..start + rest.trim_end_matches([' ', ',']).len()
    }

    pub fn text_of(&self, part: &Part) -> &str {
        &self.text[self.span_of(part)]
    }
}
