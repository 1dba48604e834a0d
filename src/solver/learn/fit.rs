//! Finds what a column of text depends on, and fills its table.
//!
//! A test joins a table only on direct evidence: two words that differ in one bit, fall in one cell
//! and print differently. Two distant words in conflict are joined by a walk of single flips, which
//! brings such a pair to light.

use rustc_hash::FxHashMap;

use super::evidence::Evidence;
use super::layouts::Layouts;
use crate::solver::table::{Axes, Cell, Table, Test};
use crate::solver::text::{Kind, Zone};
use crate::solver::word::{self, Word, bit};

/// How many conflicts of one column are looked into at a time.
const CONFLICTS: usize = 4;
/// Words this close are joined by every path instead of a random one.
const NEAR: u32 = 4;

/// The pairs of samples that walks have joined, and how often.
#[derive(Default)]
pub struct Walks(FxHashMap<(usize, usize), u8>);

impl Walks {
    /// Whether all that lies between two samples is illegal, as far as walks can tell.
    pub fn exhausted(&self, evidence: &Evidence, (from, to): (usize, usize)) -> bool {
        let distance = evidence.difference((from, to)).count_ones();
        let walks = self.0.get(&(from.min(to), from.max(to))).copied().unwrap_or(0);
        distance == 1 || walks >= if distance <= NEAR { 1 } else { 2 }
    }

    /// Asks for words between two samples. Bits outside `risky` are flipped first.
    pub fn walk(
        &mut self,
        evidence: &mut Evidence,
        (from, to): (usize, usize),
        risky: Word,
        rng: &mut fastrand::Rng,
    ) {
        *self.0.entry((from.min(to), from.max(to))).or_default() += 1;
        let mut word = evidence.samples[from].word;
        let difference = evidence.difference((from, to));
        if difference.count_ones() <= NEAR {
            for flips in word::settings(0, difference).skip(1) {
                for index in word::ones(flips) {
                    evidence.ask(word ^ flips, Some(word ^ flips ^ bit(index)));
                }
            }
            return;
        }
        let mut order: Vec<u32> = word::ones(difference).collect();
        rng.shuffle(&mut order);
        order.sort_by_key(|&index| risky & bit(index) != 0);
        for index in order {
            evidence.ask(word ^ bit(index), Some(word));
            word ^= bit(index);
        }
    }
}

pub struct Fitter<'a> {
    pub evidence: &'a mut Evidence,
    pub layouts: &'a Layouts,
    pub walks: &'a Walks,
    /// The bits known to matter to legality, which are what keeps legal words apart.
    pub fragile: Word,
    /// The explained samples.
    pub rows: &'a [usize],
    /// Pairs of samples that a walk should join.
    pub conflicts: Vec<(usize, usize)>,
    /// Samples that some table contradicts.
    pub misfits: Vec<usize>,
}

impl Fitter<'_> {
    /// The table for a column that has these phrases in its rows.
    pub fn fit(&mut self, zone: Zone, phrases: &[u32]) -> Table {
        let mut phrase_of = vec![None; self.evidence.samples.len()];
        self.rows.iter().zip(phrases).for_each(|(&row, &phrase)| phrase_of[row] = Some(phrase));
        let mut axes = Axes::default();
        let differ = |&(from, to): &(usize, usize)| {
            phrase_of[from].zip(phrase_of[to]).is_some_and(|(a, b)| a != b)
        };
        let mut edges: Vec<(usize, usize)> =
            self.evidence.edges.iter().copied().filter(differ).collect();
        // The surest explanations first: they often account for the others too.
        edges.sort_by_cached_key(|&edge| self.doubt(edge));
        for edge in edges {
            self.separate(&mut axes, zone, edge);
        }
        loop {
            let mut table = Table::empty(axes);
            let cells: Vec<usize> =
                self.rows.iter().map(|&row| table.axes.index(self.word(row))).collect();
            let mut misfits = Vec::new();
            for (place, (&cell, &phrase)) in cells.iter().zip(phrases).enumerate() {
                match table.cells[cell] {
                    Cell::Value(known) if known != phrase => misfits.push(place),
                    _ => table.cells[cell] = Cell::Value(phrase),
                }
            }
            let nearest_rival = |&place: &usize| {
                let rivals = (0..cells.len()).filter(|&other| {
                    cells[other] == cells[place] && phrases[other] != phrases[place]
                });
                let word = self.word(self.rows[place]);
                let nearest = rivals
                    .map(|other| self.rows[other])
                    .min_by_key(|&row| (self.word(row) ^ word).count_ones());
                nearest.map(|row| (self.rows[place], row))
            };
            // The latest misfits include the ends of earlier walks.
            let spread = misfits.iter().step_by(misfits.len().div_ceil(16).max(1));
            let mut pairs: Vec<(usize, usize)> =
                misfits.iter().rev().take(32).chain(spread).filter_map(nearest_rival).collect();
            pairs.sort_by_key(|&pair| (self.evidence.difference(pair).count_ones(), pair.0));
            pairs.dedup();
            axes = table.axes.clone();
            for &pair in &pairs {
                if self.walks.exhausted(self.evidence, pair) && self.separate(&mut axes, zone, pair)
                {
                    self.evidence.edges.push(pair);
                }
            }
            if axes == table.axes {
                pairs.retain(|&pair| !self.walks.exhausted(self.evidence, pair));
                self.conflicts.extend(pairs.into_iter().take(CONFLICTS));
                self.misfits.extend(misfits.into_iter().map(|place| self.rows[place]));
                return table;
            }
        }
    }

    fn word(&self, sample: usize) -> Word {
        self.evidence.samples[sample].word
    }

    /// The tests that could tell two samples apart.
    fn suspects(&self, (from, to): (usize, usize)) -> impl Iterator<Item = Test> {
        let (first, second) = (self.word(from), self.word(to));
        let difference = first ^ second;
        let indices =
            word::ones(difference & self.fragile).chain(word::ones(difference & !self.fragile));
        let blamed = indices.flat_map(move |index| {
            [first, second].map(|word| {
                Test::blame(word, index, self.layouts.shown(from).chain(self.layouts.shown(to)))
            })
        });
        blamed
            .chain(word::ones(difference).map(Test::Bit))
            .filter(move |test| test.holds(first) != test.holds(second))
    }

    fn doubt(&self, edge: (usize, usize)) -> (u32, u8) {
        let rank = match self.suspects(edge).next() {
            Some(Test::Equals { mask, bits }) if bits == mask => 1,
            Some(Test::Equals { bits: 0, .. }) => 2,
            Some(Test::Equals { .. }) => 3,
            _ => 0,
        };
        (self.evidence.difference(edge).count_ones(), rank)
    }

    /// Adds a test that tells two samples apart, unless they are in different cells already.
    fn separate(&self, axes: &mut Axes, zone: Zone, edge: (usize, usize)) -> bool {
        if axes.index(self.word(edge.0)) != axes.index(self.word(edge.1)) {
            return false;
        }
        let Some(test) = self.suspects(edge).find(|&test| axes.add(test)) else { return false };
        // A modifier that depends on an immediate is an alias, as for a multiplication by one or by
        // a power of two. Random words would seldom show all its cases.
        if let (Zone::Modifier, Test::Equals { mask, .. }) = (zone, test)
            && self.layouts.fields.iter().any(|field| field.mask == mask && field.kind == Kind::Hex)
        {
            for bits in word::ones(mask).map(bit).chain([0]) {
                axes.add(Test::Equals { mask, bits });
            }
        }
        true
    }
}
