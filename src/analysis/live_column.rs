//! The live registers at each instruction of a routine, kept as their changes from one to the next.

use super::facts::Depth;
use super::liveness::for_each_live;
use super::registers::{Files, Set};
use super::{Analyzer, Routine};
use crate::codec::{Syntax, Text};

/// One row in this many has its whole set.
const STRIDE: usize = 16;

pub struct LiveColumn {
    files: Files,
    /// Each instruction's offset, last first, and where its changes end.
    rows: Vec<(usize, usize)>,
    sets: Vec<Set>,
    /// The registers that are live in a row or in the one before it, and not in both.
    changes: Vec<u16>,
}

impl LiveColumn {
    /// Nothing where no instruction can run.
    pub(super) fn set_at(&self, offset: usize) -> Option<Set> {
        let row = self.rows.binary_search_by(|(at, _)| offset.cmp(at)).ok()?;
        let mut set = self.sets[row / STRIDE];
        let changes = &self.changes[self.rows[row - row % STRIDE].1..self.rows[row].1];
        changes.iter().for_each(|&register| set.toggle(register));
        Some(set)
    }

    /// Those of the instructions that can run, in order.
    pub fn offsets(&self) -> impl Iterator<Item = usize> {
        self.rows.iter().rev().map(|&(offset, _)| offset)
    }

    /// The names of the live registers, with a range for each run of them.
    pub fn names_at(&self, offset: usize) -> Option<Vec<String>> {
        let (live, mut names) = (self.set_at(offset)?, Vec::new());
        let mut text = Text::default();
        self.files.for_each_run(&live, &mut text, |text| {
            names.push(text.as_str().into());
            text.clear();
        });
        Some(names)
    }

    /// The number of live registers in the main file, and then the names.
    pub fn at(&self, offset: usize) -> Option<Text> {
        let (live, mut text) = (self.set_at(offset)?, Text::default());
        write!(text, "{:3} ", self.files.all().first().map_or(0, |main| main.count(&live)));
        self.files.for_each_run(&live, &mut text, |text| text.push(" "));
        text.truncate(text.as_bytes().trim_ascii_end().len());
        Some(text)
    }
}

impl Analyzer<'_> {
    /// For SASS, the vendor's syntax gives nvdisasm's life ranges, which depend on the `declared` count.
    pub fn live_column(
        &mut self,
        routine: &Routine,
        syntax: Syntax,
        declared: Option<u64>,
    ) -> LiveColumn {
        let program = self.program_with(routine, self.conventions.liveness_cuts(), Depth::Outline);
        let mut rows = Vec::with_capacity(program.nodes.len());
        let (mut sets, mut changes, mut last) = (Vec::new(), Vec::new(), Set::default());
        for_each_live(&program, syntax, declared, |index, &live| {
            match rows.len() % STRIDE {
                0 => sets.push(live),
                _ => changes.extend(((live - last) | (last - live)).members()),
            }
            rows.push((program.nodes.offsets[index], changes.len()));
            last = live;
        });
        LiveColumn { files: program.files.clone(), rows, sets, changes }
    }
}
