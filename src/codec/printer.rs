//! Prints instructions fast. The text is always what a trace would give.

use super::Branch;
use super::exactness::{Decoded, Exactness};
use super::key::Keys;
use super::lines::{Lengths, Lines};
use super::memo::{BLOCK, LENGTH_BITS};
use super::plans::{Plan, Plans};
use super::program::Programs;
use super::runner::{Job, Runner};
use super::text::Text;
use crate::spec::Word;
use crate::spec::tables::{Syntax, Tables, flag};

/// The bytes that [`Printer::recall`] may write.
pub const RECALL_ROOM: usize = (1 << LENGTH_BITS) + BLOCK;

/// Writes the name of an address and gives its length, if it has one that fits.
pub trait Namer: Fn(u64, &mut [u8; BLOCK]) -> Option<usize> + Copy {}

impl<F: Fn(u64, &mut [u8; BLOCK]) -> Option<usize> + Copy> Namer for F {}

pub struct Printer<'t> {
    tables: Tables<'t>,
    syntax: Syntax,
    keys: Keys,
    plans: Plans<'t>,
    runner: Runner<'t>,
    exactness: Exactness<'t>,
    lines: Lines,
    scratch: Text,
}

pub struct Printed {
    /// In bytes.
    pub len: usize,
    pub form: u32,
    pub branch: Option<Branch>,
}

pub struct Recalled {
    /// In bytes.
    pub len: usize,
    pub form: u32,
    pub text_len: usize,
}

/// An instruction that lacks only its annotation.
struct Plain {
    printed: Printed,
    path: u64,
    /// Whether its own bytes alone decide its text.
    contained: bool,
}

impl<'t> Printer<'t> {
    pub fn new(tables: Tables<'t>, syntax: Syntax) -> Self {
        let keys = Keys::new(tables.header, syntax);
        Printer {
            tables,
            syntax,
            keys,
            plans: Plans::new(tables, syntax, keys),
            runner: Runner::new(tables, syntax, Programs::new(tables, syntax, keys)),
            exactness: Exactness::new(tables, keys),
            lines: Lines::new(tables.header),
            scratch: Text::default(),
        }
    }

    /// The quick way to what [`Printer::print`] writes in the exact syntax. It gives up on all that is
    /// rare: a new form or path, an annotation, a label without a `name`. A printer must always be asked
    /// for the same `lengths`.
    #[inline(always)]
    pub fn recall(
        &mut self,
        (word, address): (&Word, u64),
        lengths: Lengths,
        name: impl Namer,
        room: &mut [u8; RECALL_ROOM],
    ) -> Option<Recalled> {
        if let Some(recalled) = self.lines.recall(word, lengths, room.first_chunk_mut()?) {
            return Some(recalled);
        }
        self.lines.asked = Some(lengths);
        let key = self.keys.of(word);
        let plan = self.plans.recall(word, key)?;
        room[..BLOCK].copy_from_slice(&plan.head);
        let (mut tally, mut steps) = (plan.tally, plan.steps);
        while let Some(missing) =
            self.runner.programs.memo.replay(&mut steps, key, &mut tally, room)
        {
            let block = room[tally.len()..].first_chunk_mut()?;
            let added = match plan.label {
                Some(label) if label.step == missing => {
                    let target = self.tables.number(self.tables.value(label.value), word, address);
                    label.path + name(target as u64, block).filter(|&len| len < BLOCK)? as u64
                }
                _ => {
                    let entry = self.runner.fill(missing, word, key, &mut self.scratch)?;
                    *block = entry.block;
                    entry.tally.0
                }
            };
            tally.0 = tally.0.wrapping_add(added);
        }
        if !self.exactness.says_everything(tally.path(), key) {
            return None;
        }
        let recalled = Recalled { len: plan.len.into(), form: plan.form, text_len: tally.len() };
        if plan.label.is_none() && !plan.contested.passes(key) {
            self.lines.remember(word, lengths, &recalled, room.first_chunk()?);
        }
        Some(recalled)
    }

    /// Starts fetching what recalling a word takes, and guesses its length.
    #[inline(always)]
    pub fn foresee(&self, word: &Word, lengths: Lengths) -> usize {
        self.lines.foresee(word, lengths)
    }

    /// Appends the instruction in `word`, of which only `available` bytes are real. If there is none, or
    /// in the exact syntax no text could give it back, nothing is written.
    pub fn print(
        &mut self,
        word: &Word,
        available: usize,
        address: u64,
        out: &mut Text,
    ) -> Option<Printed> {
        let start = out.len();
        let plain = self.print_plainly(word, address, out);
        let printed = plain.filter(|plain| plain.printed.len <= available).and_then(|plain| {
            let Plain { printed: Printed { len, form, .. }, path, contained } = plain;
            if self.syntax == Syntax::Exact {
                self.exactness.annotate(&Decoded { word, address, form, path, len }, start, out)?;
                if contained
                    && let Some(lengths) = self.lines.asked
                    && let Some((text, text_len)) = out.block_from(start)
                {
                    self.lines.remember(word, lengths, &Recalled { len, form, text_len }, text);
                }
            }
            Some(plain.printed)
        });
        if printed.is_none() {
            out.truncate(start);
        }
        printed
    }

    /// The length of the instruction in `word`.
    #[inline(always)]
    pub fn measure(&mut self, word: &Word) -> Option<usize> {
        let plan = self.plans.find(word, &mut self.runner.programs)?;
        let (key, memo) = (self.keys.for_text(word), &self.runner.programs.memo);
        if plan.steps.of(&memo.steps).iter().all(|step| memo.get(step, key).is_some()) {
            return Some(plan.len.into());
        }
        self.measure_by_printing(word)
    }

    #[inline(never)]
    fn measure_by_printing(&mut self, word: &Word) -> Option<usize> {
        let mut text = std::mem::take(&mut self.scratch);
        text.clear();
        let plain = self.print_plainly(word, 0, &mut text);
        self.scratch = text;
        plain.map(|plain| plain.printed.len)
    }

    /// Where the instruction in `word` branches to, found without printing it.
    #[inline(never)]
    pub fn label(&mut self, word: &Word, address: u64) -> Option<u64> {
        let plan = self.plans.find(word, &mut self.runner.programs)?;
        if let Some(label) = plan.label {
            return Some(self.tables.number(self.tables.value(label.value), word, address) as u64);
        }
        let form = self.tables.rule(plan.form);
        form.is(flag::LABEL).then(|| self.tables.label(form.items, word, address, self.syntax))?
    }

    #[inline(always)]
    fn print_plainly(&mut self, word: &Word, address: u64, out: &mut Text) -> Option<Plain> {
        let plan = self.plans.find(word, &mut self.runner.programs)?;
        let mut job = Job::new(word, self.keys.for_text(word), address);
        job.add(plan.tally.path(), plan.bits);
        out.push_block(&plan.head, plan.tally.len());
        self.runner.run(plan.steps, &mut job, out)?;
        let &Plan { form, reach, .. } = plan;
        let len = match job.bits > plan.bits {
            true => self.tables.length(self.tables.rule(form), job.bits),
            false => plan.len.into(),
        };
        let contained = (!job.strayed || usize::from(reach) <= len)
            && !plan.contested.passes(self.keys.of(word));
        if job.overflowed && self.runner.programs.is_outdated(plan.steps) {
            self.plans.forget(word, form);
        }
        Some(Plain {
            printed: Printed { len, form, branch: job.branch },
            path: job.path,
            contained,
        })
    }
}
