//! What an edit may use: the places where blocks start, and the registers that hold nothing.

use super::live_column::LiveColumn;
use super::registers::{Files, Set, Span};
use super::{Analyzer, Routine};
use crate::codec::Syntax;

pub struct Room {
    /// The offsets of its instructions, and of those that start a block that can run.
    pub offsets: Vec<usize>,
    pub blocks: Vec<usize>,
    /// Whether all that uses its registers is in the routine.
    pub is_closed: bool,
    files: Files,
    live: LiveColumn,
    /// What the code touches anywhere, and what has been reserved.
    used: Set,
    reserved: Set,
    /// Registers that may hold a value for lanes that are not running, which liveness does not follow.
    unsure: Option<Span>,
    stack_pointer: Set,
}

impl Room {
    fn find(
        &self,
        file: &str,
        count: u16,
        limit: u16,
        is_free: impl Fn(Span) -> bool,
    ) -> Option<(u16, Span)> {
        let (whole, step) =
            (self.files.named(file)?.span, count.checked_next_power_of_two()?.min(4));
        let fits = |first: &u16| first.saturating_add(count) <= whole.len().min(limit);
        let span =
            |first: u16| Span { start: whole.start + first, end: whole.start + first + count };
        let taken = self.reserved | self.stack_pointer;
        let mut runs =
            (0..limit).step_by(step.into()).filter(fits).map(|first| (first, span(first)));
        runs.find(|&(_, span)| !taken.overlaps(span) && is_free(span))
    }

    /// The first of an aligned run, below `limit`, that holds nothing just before the instruction at `offset`.
    pub fn free(&self, offset: usize, file: &str, count: u16, limit: u16) -> Option<u16> {
        let live = self.live.set_at(offset).unwrap_or(self.used);
        let is_free = |span: Span| {
            let is_sure = !self.unsure.is_some_and(|unsure| unsure.overlaps(span));
            !if is_sure { live } else { self.used }.overlaps(span)
        };
        Some(self.find(file, count, limit, is_free)?.0)
    }

    /// The same for a run that nothing touches anywhere, which is not offered again.
    pub fn reserve(&mut self, file: &str, count: u16, limit: u16) -> Option<u16> {
        let is_free = |span: Span| !self.used.overlaps(span);
        let (first, span) = self.find(file, count, limit, is_free)?;
        self.reserved.insert(span);
        Some(first)
    }
}

impl Analyzer<'_> {
    pub fn room(&mut self, routine: &Routine) -> Room {
        let live = self.live_column(routine, Syntax::Exact, routine.section.registers);
        let program = self.program(routine);
        let blocks = program.graph.blocks.iter().filter(|block| block.is_reachable());
        Room {
            offsets: program.nodes.offsets[..program.nodes.len()].into(),
            blocks: blocks.map(|block| program.nodes.offsets[block.nodes.start]).collect(),
            is_closed: program.is_closed(),
            files: program.files.clone(),
            live,
            used: Set::of_all(program.nodes.iter().flat_map(|node| &node.facts.accesses)),
            reserved: Set::default(),
            unsure: self.conventions.unsure_registers(&program),
            stack_pointer: self.conventions.abi(&program, None).stack_pointer,
        }
    }
}
