//! Learns one opcode. A learner never calls the oracle: it lists the words it wants, so that those
//! of all opcodes travel in one batch, and refits its model when the answers come.

mod align;
mod evidence;
mod fit;
mod gates;
mod layouts;
mod probes;

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use self::align::Alignment;
use self::evidence::{Answer, Evidence};
use self::fit::{Fitter, Walks};
use self::gates::Gates;
use self::layouts::{Layouts, Sentence};
use super::model::{Model, Slot};
use super::oracle::Reading;
use super::table::Cell;
use super::text::Dialect;
use super::word::{self, BODY, PROBE_CONTROL, Word, bit};

pub use probes::plausible;

/// Learning stops after this many rounds even if the model still changes, and a second look after fewer.
const MOST_ROUNDS: (u64, u64) = (36, 10);
/// A model is final once this many random words in a row have taught it nothing.
const QUIET_WORDS: usize = 300;
const WALKS_PER_ROUND: usize = 8;
/// Forbidden words to try at first, for each round that finds a legal one, and at most.
const EXPLORATION: [usize; 3] = [600, 1500, 12_000];
/// Further forbidden words to try where legal ones are sparse. Illegal words cost the oracle little.
const SEARCH: usize = 140_000;

pub struct Learner {
    evidence: Evidence,
    layouts: Layouts,
    walks: Walks,
    gates: Gates,
    model: Model,
    round: u64,
    last_round: u64,
    /// Whether the model is known to be wrong.
    in_doubt: bool,
    /// The model's hash, and the random words asked about since it last changed.
    stable: (u64, usize),
    /// The forbidden words tried, and how many may be.
    explored: (usize, usize),
    /// How much of [`SEARCH`] is spent.
    searched: usize,
}

impl Learner {
    pub fn new(opcode: Word, dialect: Dialect, seeds: &[Word]) -> Self {
        let mut learner = Self {
            evidence: Evidence::new(dialect),
            layouts: Layouts::default(),
            walks: Walks::default(),
            gates: Gates::default(),
            model: Model { opcode, ..Model::default() },
            round: 0,
            last_round: MOST_ROUNDS.0,
            in_doubt: false,
            stable: (0, 0),
            explored: (0, EXPLORATION[0]),
            searched: 0,
        };
        for &seed in seeds {
            learner.evidence.ask(opcode | PROBE_CONTROL | seed & BODY, None);
        }
        learner.ask_blindly(48, &mut word::seeded(opcode, 0));
        learner
    }

    pub fn is_done(&self) -> bool {
        self.questions().len() == 0 && !self.in_doubt && !self.gates.has_open_cases()
    }

    /// The words to ask about next.
    pub fn questions(&self) -> impl ExactSizeIterator<Item = Word> {
        self.evidence.waiting()
    }

    /// Once learning is done, questions again what the model forbids.
    pub fn take_second_look(&mut self) {
        self.last_round = self.round + MOST_ROUNDS.1;
        let rng = &mut word::seeded(self.model.opcode, MOST_ROUNDS.0 + self.last_round);
        for table in self.model.tables().filter(|_| !self.model.examples.is_empty()) {
            probes::retry(table, &self.model, &mut self.evidence, rng);
        }
    }

    pub fn into_model(mut self) -> Option<Model> {
        self.model.drop_implied_gates();
        let rejected = self.evidence.samples.iter().filter(|sample| sample.text().is_none());
        let words = rejected.map(|sample| sample.word).filter(|word| word & word::REUSE == 0);
        self.model.tolerated = words.filter(|&word| !self.model.forbids(word)).collect();
        (!self.model.examples.is_empty()).then_some(self.model)
    }

    /// Takes the answers to [`Self::questions`].
    pub fn learn(&mut self, answers: Vec<Option<Reading>>) {
        let first_new = self.evidence.samples.len();
        self.evidence.record(answers);
        self.round += 1;
        let rng = &mut word::seeded(self.model.opcode, self.round);
        let goes_on = self.round < self.last_round;
        let mut new = self.evidence.samples[first_new..].iter();
        if new.any(|sample| sample.text().is_some() && self.model.forbids(sample.word)) {
            self.explored.1 = (self.explored.0 + EXPLORATION[1]).min(EXPLORATION[2]);
        }
        self.layouts.update(&self.evidence);
        if self.layouts.is_empty() {
            if goes_on && !self.layouts.ask(&mut self.evidence) && self.round < 6 {
                self.seek_legal_word(rng);
            }
            return;
        }
        if self.round > 4 && !self.in_doubt {
            self.layouts.settle(&self.evidence, &self.model);
        }
        let (conflicts, tries) = self.refit();
        if !goes_on {
            self.in_doubt = false;
            return;
        }
        let unsettled = self.layouts.ask(&mut self.evidence);
        self.in_doubt = unsettled || !conflicts.is_empty();
        if self.model.examples.is_empty() {
            return;
        }
        let risky = self
            .model
            .tables()
            .fold(Gates::fragile(&self.evidence), |mask, table| mask | table.axes.bits);
        for &conflict in conflicts.iter().take(WALKS_PER_ROUND) {
            self.walks.walk(&mut self.evidence, conflict, risky, rng);
        }
        self.fill(&tries, rng);
        if self.round > 2 && !unsettled {
            self.gates.ask(&mut self.evidence, &self.model, &mut self.walks, rng);
        }
        if self.round > 3 {
            let limit = self.explored.1.saturating_sub(self.explored.0).min(EXPLORATION[1]);
            self.explored.0 += probes::explore(&self.model, limit, &mut self.evidence, rng);
        }
        if self.round > 7 && probes::is_sparse(&self.model) {
            self.searched +=
                probes::explore(&self.model, SEARCH - self.searched, &mut self.evidence, rng);
        }
        self.test(rng);
    }

    fn ask_blindly(&mut self, count: u32, rng: &mut fastrand::Rng) {
        for probe in 0..count {
            let body = word::random(rng, 1 + probe % 2) & BODY & !word::REUSE;
            self.evidence.ask(self.model.opcode | PROBE_CONTROL | body, None);
        }
    }

    /// With no legal word yet, goes on from the one that the oracle finds least fault with.
    fn seek_legal_word(&mut self, rng: &mut fastrand::Rng) {
        let faults = self.evidence.samples.iter().rev().filter_map(|sample| match sample.answer {
            Answer::Blemished(count) => Some((count, sample.word)),
            _ => None,
        });
        if let Some((_, word)) = faults.min_by_key(|&(count, _)| count) {
            word::ones(BODY).for_each(|index| _ = self.evidence.ask(word ^ bit(index), Some(word)));
        }
        self.ask_blindly(400, rng);
    }

    /// Builds the model anew from all the evidence. Returns the conflicts that are left, and the
    /// tries of each cell of each table.
    fn refit(&mut self) -> (Vec<(usize, usize)>, Vec<Vec<u8>>) {
        let Alignment { rows, columns, phrases, pivot } = Alignment::new(&self.layouts);
        let mut fitter = Fitter {
            fragile: Gates::fragile(&self.evidence),
            evidence: &mut self.evidence,
            layouts: &self.layouts,
            walks: &self.walks,
            rows: &rows,
            conflicts: Vec::new(),
            misfits: Vec::new(),
        };
        let mut slots: Vec<Slot> = columns
            .iter()
            .map(|column| Slot {
                zone: column.zone,
                table: fitter.fit(column.zone, &column.phrases),
            })
            .collect();
        let Fitter { conflicts, mut misfits, .. } = fitter;
        let samples = &self.evidence.samples;
        let legal: Vec<Word> = samples
            .iter()
            .filter(|sample| sample.text().is_some())
            .map(|sample| sample.word)
            .collect();
        let mut gates = self.gates.tables(&self.evidence, &self.layouts, &legal);
        let tables = slots.iter_mut().map(|slot| &mut slot.table).chain(&mut gates);
        let tries = tables.map(|table| probes::mark_illegal(table, &self.evidence)).collect();

        misfits.extend(
            (0..samples.len())
                .filter(|&row| matches!(self.layouts.sentences[row], Sentence::Unexplained)),
        );
        misfits.sort_unstable();
        misfits.dedup();
        let quote =
            |&row: &usize| Some((samples[row].word, samples[row].text()?.reading.text.to_string()));
        self.model = Model {
            opcode: self.model.opcode,
            fields: self.layouts.fields.clone(),
            atoms: self.layouts.atoms.clone(),
            phrases,
            slots,
            pivot,
            gates,
            examples: rows
                .iter()
                .filter(|row| misfits.binary_search(row).is_err())
                .map(|&row| samples[row].word)
                .collect(),
            unexplained: misfits.iter().filter_map(quote).collect(),
            tolerated: Vec::new(),
        };
        (conflicts, tries)
    }

    fn fill(&mut self, tries: &[Vec<u8>], rng: &mut fastrand::Rng) {
        // Early tables are often too large, since the alignment is still wrong.
        let limit = 16 << self.round.min(8);
        let tables = self.model.tables().zip(tries);
        let forbidden: Vec<Vec<usize>> = tables
            .map(|(table, tries)| {
                probes::fill(table, tries, &self.model, limit, &mut self.evidence, rng)
            })
            .collect();
        let tables =
            self.model.slots.iter_mut().map(|slot| &mut slot.table).chain(&mut self.model.gates);
        for (table, cells) in tables.zip(forbidden) {
            let ordinary = 1 << table.axes.bits.count_ones();
            cells
                .into_iter()
                .filter(|&cell| cell < ordinary)
                .for_each(|cell| table.cells[cell] = Cell::Illegal);
        }
    }

    /// Asks about random words until enough of them in a row have been predicted.
    fn test(&mut self, rng: &mut fastrand::Rng) {
        let tables = self.model.slots.iter().map(|slot| &slot.table);
        let shape: Vec<_> = tables.map(|table| (&table.axes, table.legal_cells())).collect();
        let hash = FxBuildHasher.hash_one((shape, self.model.unexplained.len().min(1)));
        if hash != self.stable.0 {
            self.stable = (hash, 0);
        }
        let count = match self.questions().len() {
            _ if self.stable.1 >= QUIET_WORDS => return,
            0 if self.stable.1 > 0 => QUIET_WORDS - self.stable.1,
            _ => QUIET_WORDS / 3,
        };
        self.stable.1 += count;
        for _ in 0..count {
            self.evidence.ask(probes::plausible(&self.model, rng), None);
        }
    }
}
