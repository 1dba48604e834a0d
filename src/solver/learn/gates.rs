//! Learns the rules of legality that no slot's table holds: bits that must have one value, and
//! modifiers that exclude each other.

use super::evidence::Evidence;
use super::fit::Walks;
use super::layouts::Layouts;
use crate::solver::model::Model;
use crate::solver::table::{Axes, Cell, Table, Test};
use crate::solver::word::{self, REUSE, Word, bit};

const CASES_PER_ROUND: usize = 6;
const MOST_CASES: usize = 60;
/// Gates that share a bit are merged up to this size.
const MERGED_CELLS: usize = 256;

#[derive(Default)]
pub struct Gates {
    axes: Vec<Axes>,
    /// Illegal samples that the model allowed, each with a legal one a bit away, under inquiry.
    cases: Vec<(usize, usize)>,
    opened: usize,
}

impl Gates {
    /// The bits whose flip has made a legal word illegal.
    pub fn fragile(evidence: &Evidence) -> Word {
        crossings(evidence).fold(0, |mask, edge| mask | evidence.difference(edge))
    }

    pub fn has_open_cases(&self) -> bool {
        !self.cases.is_empty()
    }

    /// Closes the open cases, and returns the gates with the cells that legal words fill.
    pub fn tables(&mut self, evidence: &Evidence, layouts: &Layouts, legal: &[Word]) -> Vec<Table> {
        for case in std::mem::take(&mut self.cases) {
            self.close(evidence, layouts, legal, case);
        }
        let varying = legal.iter().fold(0, |mask, word| mask | word ^ legal[0]);
        let constant = word::ones(Self::fragile(evidence) & !varying)
            .map(|index| Axes { bits: bit(index), fields: Vec::new() });
        let table = |axes: Axes| {
            let mut table = Table::empty(axes);
            legal.iter().for_each(|&word| table.cells[table.axes.index(word)] = Cell::Value(0));
            table
        };
        constant.chain(self.axes.iter().cloned()).map(table).collect()
    }

    /// Makes a gate of the tests that mend an illegal word, and of as many more as it takes to tell
    /// that word from every legal one.
    fn close(
        &mut self,
        evidence: &Evidence,
        layouts: &Layouts,
        legal: &[Word],
        (neighbour, illegal): (usize, usize),
    ) {
        let word = evidence.samples[illegal].word;
        let shuts_out = |axes: &Axes| {
            let cell = axes.index(word);
            legal.iter().all(|&other| axes.index(other) != cell)
        };
        if self.axes.iter().any(shuts_out) {
            return;
        }
        let blame = |index| Test::blame(word, index, layouts.shown(neighbour));
        let mends = |&index: &u32| {
            evidence.find(word ^ bit(index)).is_some_and(|sample| sample.text().is_some())
        };
        let mut tests: Vec<Test> =
            word::ones(word::BODY & !REUSE).filter(mends).map(blame).collect();
        // Only bits known to matter to legality: others would tell the words apart by chance.
        let candidates: Vec<Test> =
            word::ones(Self::fragile(evidence) & !REUSE).map(blame).collect();
        let mut alike: Vec<Word> = legal.to_vec();
        loop {
            alike.retain(|&other| tests.iter().all(|test| test.holds(other) == test.holds(word)));
            let excluded = |test: &&Test| {
                alike.iter().filter(|&&other| test.holds(other) != test.holds(word)).count()
            };
            match candidates.iter().max_by_key(excluded).filter(|test| excluded(test) > 0) {
                Some(&test) => tests.push(test),
                None => break,
            }
        }
        let mut axes = Axes::default();
        for test in tests {
            axes.add(test);
        }
        if !alike.is_empty() || axes.len() > 16 * MERGED_CELLS {
            return;
        }
        self.axes.retain(|other| {
            let mut merged = axes.clone();
            other.tests().for_each(|test| _ = merged.add(test));
            let merges =
                other.mask() & axes.mask() != 0 && merged.len() <= MERGED_CELLS.max(axes.len());
            if merges {
                axes = merged;
            }
            !merges
        });
        self.axes.push(axes);
    }

    /// Looks into illegal words that the model allows.
    pub fn ask(
        &mut self,
        evidence: &mut Evidence,
        model: &Model,
        walks: &mut Walks,
        rng: &mut fastrand::Rng,
    ) {
        // The legal reuse flags depend on the control code, which the spec leaves to the framing.
        let surprising = |sample: usize| {
            let word = evidence.samples[sample].word;
            !evidence.is_legal(sample) && word & REUSE == 0 && model.allows(word)
        };
        let room = CASES_PER_ROUND.min(MOST_CASES.saturating_sub(self.opened));
        let mut flipped = 0;
        for edge in crossings(evidence).rev().filter(|&(_, illegal)| surprising(illegal)) {
            let flip = evidence.difference(edge);
            if self.cases.len() < room && flip & flipped == 0 {
                flipped |= flip;
                self.cases.push(edge);
            }
        }
        let distant: Vec<usize> = (0..evidence.samples.len())
            .rev()
            .filter(|&sample| self.cases.is_empty() && surprising(sample))
            .take(room.min(2))
            .collect();
        self.opened += self.cases.len() + distant.len();
        let relevant =
            model.tables().fold(Self::fragile(evidence), |mask, table| {
                table.axes.fields.iter().fold(mask | table.axes.bits, |mask, field| {
                    mask | bit(field.mask.trailing_zeros())
                })
            });
        for &(_, illegal) in &self.cases {
            let word = evidence.samples[illegal].word;
            word::ones(relevant & !REUSE)
                .for_each(|index| _ = evidence.ask(word ^ bit(index), Some(word)));
        }
        for illegal in distant {
            let distance = |&other: &usize| evidence.difference((other, illegal)).count_ones();
            let legal = (0..evidence.samples.len()).filter(|&other| evidence.is_legal(other));
            if let Some(legal) = legal.min_by_key(distance) {
                walks.walk(evidence, (legal, illegal), relevant, rng);
            }
        }
    }
}

/// The edges between a legal and an illegal sample, the legal one first.
fn crossings(evidence: &Evidence) -> impl DoubleEndedIterator<Item = (usize, usize)> {
    evidence.edges.iter().filter_map(|&(from, to)| {
        match (evidence.is_legal(from), evidence.is_legal(to)) {
            (true, false) => Some((from, to)),
            (false, true) => Some((to, from)),
            _ => None,
        }
    })
}
