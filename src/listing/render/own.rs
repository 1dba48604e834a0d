//! Lines in our own layout.

use super::quick::Code;
use super::{Renderer, Resume, Walk};
use crate::display::printable;
use crate::family::Step;
use crate::family::itanium::BUNDLE_LEN;
use crate::listing::comment::Comments;
use crate::listing::layout::{Layout, own_margin};
use crate::spec::MAX_LEN;

impl Walk<'_, '_, '_> {
    /// Shows the zeros between two functions as padding. They would decode, but are no code.
    #[cold]
    pub(super) fn padding(&mut self, stop: usize) -> bool {
        let Renderer { layout, options, .. } = self.renderer;
        let start = self.at.offset;
        let zeros = stop - start;
        if *layout != Layout::Own
            || [start, stop].iter().any(|&end| self.disassembler.align_down(end) != end)
        {
            return false;
        }
        if options.records.is_none() {
            let line = self.out.len();
            write!(self.out, "    .zero {zeros}");
            Comments::new(self.section.address, start).push(
                self.family,
                line,
                (start, &[], 0),
                self.out,
            );
            self.out.truncate(self.out.len() - 1);
            self.out.push(" padding\n");
        }
        self.at.offset += zeros;
        true
    }

    /// Writes our own layout up to `stop`, with its local labels but nothing to note beside the lines.
    pub(super) fn plain_lines(&mut self, code: &[u8], stop: usize) {
        let (base, locals, nests) = (self.section.address, self.locals, &self.renderer.indents);
        while self.at.offset < stop {
            self.define_locals(self.at.offset);
            let quick = Code { bytes: code, base, locals, depth: self.at.depth, nests };
            let lines = (self.at.offset..stop, self.local);
            let (offset, label) = quick.write(self.disassembler, self.recent, lines, self.out);
            self.at.offset = offset;
            if label != self.local {
                self.find_local(label);
            }
            if self.at.offset < stop.min(self.local) {
                let start = self.out.len();
                let (step, _) = self.begin_own_line(code);
                self.end_own_line(code, start, &step);
                self.unknown += if step.known { 0 } else { step.len };
                self.at.offset += step.len;
            }
        }
    }

    /// The offset up to which no instruction has a relocation, a jump table or a remark.
    pub(super) fn next_note(&self) -> usize {
        let tables = &self.section.jump_tables;
        let table =
            tables.get(tables.partition_point(|table| table.branch < self.at.offset as u64));
        let offsets = self
            .relocations
            .first()
            .map(|relocation| relocation.offset)
            .into_iter()
            .chain(table.map(|table| table.branch))
            .chain(self.remarks.first().map(|((_, offset), _)| *offset as u64));
        offsets.min().map_or(usize::MAX, |offset| (offset as usize).saturating_sub(MAX_LEN))
    }

    pub(super) fn own_line(&mut self, code: &[u8]) -> Step {
        let (offset, start) = (self.at.offset, self.out.len());
        let (step, text) = self.begin_own_line(code);
        let relocations = self.take_relocations(step.len);
        let shown = self.show_relocation(relocations, &code[offset..][..step.len], text);
        self.end_own_line(code, start, &step);
        // Notes follow the comment, so its newline has to wait.
        self.out.truncate(self.out.len() - 1);
        for relocation in relocations.iter().skip(shown.into()) {
            let kind = relocation
                .type_name()
                .map_or_else(|| format!("relocation {}", relocation.kind), String::from);
            let symbol = relocation
                .spelling(None)
                .unwrap_or_else(|| printable(&relocation.symbol.name).into());
            write!(self.out, " {kind} {symbol}");
        }
        self.jump_table(" to ", ", ", "");
        while let [((_, at), remark), later @ ..] = self.remarks
            && *at < offset + step.len
        {
            write!(self.out, " {remark}");
            self.remarks = later;
        }
        step
    }

    /// Starts a line of our own layout: the indentation, then the text with its label.
    #[inline(always)]
    fn begin_own_line(&mut self, code: &[u8]) -> (Step, usize) {
        let (family, start, Resume { offset, depth }) = (self.family, self.out.len(), self.at);
        let indent = |depth: u8| own_margin(family, offset) + 2 * usize::from(depth);
        if depth == 0 {
            self.out.push_block(&[b' '; 16], indent(0))
        } else {
            self.out.push_block(&[b' '; 64], indent(depth))
        }
        let step = self.disassembler.print(code, offset, self.section.address, self.out);
        if let Some(branch) = step.branch.clone() {
            self.name_branch(&branch);
        }
        if step.known && self.renderer.indents.get(step.form as usize) == Some(&true) {
            let effect = self.nesting.effect(&code[offset..][..step.len], self.disassembler);
            let (shown, after) = effect.apply(depth);
            let end = self.out.len();
            self.out.move_tail(end, start + indent(shown)..start + indent(depth));
            self.at.depth = after;
            return (step, start + indent(shown));
        }
        (step, start + indent(depth))
    }

    /// Ends the line that began at `start`.
    #[inline(always)]
    fn end_own_line(&mut self, code: &[u8], start: usize, step: &Step) {
        let (family, offset) = (self.family, self.at.offset);
        let rest = &code[offset..];
        let len = match family.framing().has_bundles {
            // A bundle's bytes all stand beside its first slot.
            true if !offset.is_multiple_of(BUNDLE_LEN)
                && code.len() >= offset.next_multiple_of(BUNDLE_LEN) =>
            {
                0
            }
            true if rest.len() >= BUNDLE_LEN => BUNDLE_LEN,
            _ => step.len,
        };
        self.out.push(if step.known { family.framing().terminator } else { "" });
        let comments = Comments::new(self.section.address, offset);
        comments.push(family, start, (offset, rest, len), self.out);
    }
}
