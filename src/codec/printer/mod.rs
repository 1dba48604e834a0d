//! Prints instructions fast, from caches that nothing outside this module sees.
//!
//! The text is always what a trace would give, whatever the caches hold: each is keyed by all the bits that its
//! entry depends on, starts empty, and may forget at any time.

mod branches;
mod exactness;
mod key;
mod memo;
mod plain;
mod plans;
mod program;
mod runner;
mod stencil;
mod survey;

use self::branches::Branches;
use self::exactness::{Exactness, Printing};
use self::key::{Key, Keys};
use self::memo::{BLOCK, LENGTH_BITS, Tally};
use self::plans::{Plan, Plans};
use self::program::{Label, Programs};
use self::runner::{Job, Runner};
pub use self::stencil::{Found, Stencils};
use crate::codec::Branch;
use crate::codec::text::Text;
use crate::spec::tables::{Run, Syntax, Tables, flag};
use crate::spec::{MAX_LEN, Word};

/// The bytes that [`Printer::recall`] may write.
pub const RECALL_ROOM: usize = (1 << LENGTH_BITS) + BLOCK;

/// Writes the name of an address and gives its length, if it has one that fits.
pub trait Namer: Fn(u64, &mut [u8; BLOCK]) -> Option<usize> + Copy {}

impl<F: Fn(u64, &mut [u8; BLOCK]) -> Option<usize> + Copy> Namer for F {}

pub struct Printer<'t> {
    tables: Tables<'t>,
    syntax: Syntax,
    keys: Keys,
    branches: Branches,
    plans: Plans<'t>,
    runner: Runner<'t>,
    exactness: Exactness<'t>,
    stencils: Option<Stencils<'t>>,
    scratch: Text,
}

pub struct Printed {
    /// In bytes.
    pub len: usize,
    pub form: u32,
    pub branch: Option<Branch>,
    repeatable: bool,
}

#[derive(Clone, Copy)]
pub struct Measured {
    pub form: u32,
    /// In bytes.
    pub len: usize,
    /// Whether it is the same instruction whatever bytes follow it.
    pub repeatable: bool,
}

pub struct Recalled {
    /// In bytes.
    pub len: usize,
    pub form: u32,
    pub text_len: usize,
    /// Whether its own bytes and the framing's lowest decide its text.
    pub repeatable: bool,
    /// If they decide all but the label that ends it, and how far away that is.
    pub label: Option<FinalLabel>,
}

pub struct FinalLabel {
    /// Where its name starts in the text.
    pub start: usize,
    /// From the instruction's address.
    pub distance: i64,
}

/// An instruction that lacks only its annotation.
struct Plain {
    printed: Printed,
    path: u64,
}

/// How far a program has been run.
struct Progress {
    key: Key,
    tally: Tally,
    left: Run,
}

#[inline(always)]
fn write_name(name: impl Namer, address: u64, room: &mut [u8]) -> Option<usize> {
    name(address, room.first_chunk_mut()?).filter(|&len| len < BLOCK)
}

impl<'t> Printer<'t> {
    pub fn new(tables: Tables<'t>, syntax: Syntax) -> Self {
        let keys = Keys::new(tables.header, syntax);
        Printer {
            tables,
            syntax,
            keys,
            branches: Branches::new(),
            plans: Plans::new(tables, syntax, keys),
            runner: Runner::new(tables, syntax, Programs::new(tables, syntax, keys)),
            exactness: Exactness::new(tables, keys),
            stencils: None,
            scratch: Text::default(),
        }
    }

    /// The quick way to what [`Printer::print`] writes in the exact syntax, if all of the instruction's
    /// bytes are real. It gives up on a word that is no instruction, and on a label without a `name`.
    #[inline(always)]
    pub fn recall(
        &mut self,
        word: &Word,
        address: u64,
        name: impl Namer,
        room: &mut [u8; RECALL_ROOM],
    ) -> Option<Recalled> {
        let Some(known) =
            self.branches.find(self.keys.of(word)).filter(|known| known.text_len != 0)
        else {
            return self.replay(word, address, name, room);
        };
        room[..BLOCK].copy_from_slice(&known.text);
        let (start, target) =
            (usize::from(known.text_len), self.target(known.value, word, address));
        let text_len = start + write_name(name, target, &mut room[start..])?;
        Some(Recalled {
            len: known.len.into(),
            form: known.form,
            text_len,
            repeatable: false,
            label: None,
        })
    }

    #[inline(always)]
    fn target(&self, value: u32, word: &Word, address: u64) -> u64 {
        self.tables.number(self.tables.value(value), word, address) as u64
    }

    /// Like [`Printer::recall`], for a caller that remembers branches itself.
    #[inline(always)]
    pub fn replay(
        &mut self,
        word: &Word,
        address: u64,
        name: impl Namer,
        room: &mut [u8; RECALL_ROOM],
    ) -> Option<Recalled> {
        let key = self.keys.of(word);
        let Some(plan) = self.plans.recall(word, key) else {
            return self.print_into(word, address, None, room);
        };
        room[..BLOCK].copy_from_slice(&plan.head);
        let (mut tally, mut steps, mut named) = (plan.tally, plan.steps, None);
        while let Some(missing) =
            self.runner.programs.memo.replay(&mut steps, key, &mut tally, room)
        {
            std::hint::cold_path();
            let added = match plan.label {
                Some(label) if label.step == missing => {
                    let target = self.target(label.value, word, address);
                    let distance = target.wrapping_sub(address) as i64;
                    named = Some(FinalLabel { start: tally.len(), distance });
                    label.path + write_name(name, target, &mut room[tally.len()..])? as u64
                }
                _ => match self.runner.fill(missing, word, key) {
                    Some(entry) => {
                        room[tally.len()..][..BLOCK].copy_from_slice(&entry.block);
                        entry.tally.0
                    }
                    None if plan.label.is_some() => return None,
                    None => {
                        let left = Run { start: missing, len: steps.len + 1 };
                        return self.print_into(
                            word,
                            address,
                            Some(Progress { key, tally, left }),
                            room,
                        );
                    }
                },
            };
            tally.0 = tally.0.wrapping_add(added);
        }
        if !self.exactness.says_everything(tally.path(), key) {
            // A name can't be annotated, but printing the number has its path judged for the next time.
            let progress = named.is_none().then_some(Progress { key, tally, left: Run::default() });
            return self.print_into(word, address, progress, room);
        }
        let (len, form, text_len) = (plan.len.into(), plan.form, tally.len());
        let decided = !plan.contested.passes(key);
        let Some(label) = named else {
            return Some(Recalled { len, form, text_len, repeatable: decided, label: None });
        };
        self.branches.remember(plan, key, &room[..label.start]);
        let is_final =
            |label: Label| label.others.is_some() && self.tables.value(label.value).relative != 0;
        let label = (decided && plan.label.is_some_and(is_final)).then_some(label);
        Some(Recalled { len, form, text_len, repeatable: false, label })
    }

    /// See [`Stencils::find`].
    #[inline(always)]
    pub fn find_stencils<'f>(
        &mut self,
        code: &[[u8; 16]],
        lead: impl Fn(u128) -> usize,
        found: &'f mut [Found],
    ) -> (&Stencils<'t>, &'f [Found]) {
        let stencils = self.stencils.get_or_insert_with(|| Stencils::new(self.tables));
        let count = stencils.find(&mut self.exactness, code, lead, found);
        (stencils, &found[..count])
    }

    /// The general way to a line, whose text is in `room` as far as its `progress`.
    #[cold]
    #[inline(never)]
    fn print_into(
        &mut self,
        word: &Word,
        address: u64,
        progress: Option<Progress>,
        room: &mut [u8; RECALL_ROOM],
    ) -> Option<Recalled> {
        let mut text = std::mem::take(&mut self.scratch);
        text.clear();
        text.push_from(room, progress.as_ref().map_or(0, |progress| progress.tally.len()));
        let plain = self.print_plainly(word, address, progress, &mut text);
        let printed = plain.and_then(|plain| self.annotate(plain, (word, address), 0, &mut text));
        self.scratch = text;
        let Printed { len, form, branch: None, repeatable } = printed? else { return None };
        let text = self.scratch.as_bytes();
        room[..1 << LENGTH_BITS].get_mut(..text.len())?.copy_from_slice(text);
        Some(Recalled { len, form, text_len: text.len(), repeatable, label: None })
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
        if self.syntax == Syntax::Exact
            && available >= MAX_LEN
            && let Some(Recalled { len, form, text_len, repeatable, .. }) =
                self.replay(word, address, |_, _: &mut _| None, out.room())
        {
            out.advance(text_len);
            return Some(Printed { len, form, branch: None, repeatable });
        }
        let start = out.len();
        let plain = self.print_plainly(word, address, None, out);
        let printed = plain
            .filter(|plain| plain.printed.len <= available)
            .and_then(|plain| self.annotate(plain, (word, address), start, out));
        if printed.is_none() {
            out.truncate(start);
        }
        printed
    }

    /// Completes the text that begins at `start`.
    #[inline(always)]
    fn annotate(
        &mut self,
        plain: Plain,
        (word, address): (&Word, u64),
        start: usize,
        out: &mut Text,
    ) -> Option<Printed> {
        let Plain { printed: Printed { len, form, .. }, path } = plain;
        if self.syntax == Syntax::Exact {
            self.exactness.annotate(&Printing { word, address, form, path, len }, start, out)?;
        }
        Some(plain.printed)
    }

    /// The form that `word` has if its operands are right.
    #[inline(always)]
    pub fn form(&mut self, word: &Word) -> Option<u32> {
        Some(self.plans.find(word, &mut self.runner.programs)?.form)
    }

    /// The form and length of the instruction in `word`.
    #[inline(always)]
    pub fn measure(&mut self, word: &Word) -> Option<Measured> {
        let plan = self.plans.find(word, &mut self.runner.programs)?;
        let (key, memo) = (self.keys.for_text(word), &self.runner.programs.memo);
        for step in plan.steps.of(&memo.steps) {
            if memo.get(step, key).is_none() {
                return self.measure_by_printing(word);
            }
        }
        let repeatable = !plan.contested.passes(self.keys.of(word));
        Some(Measured { form: plan.form, len: plan.len.into(), repeatable })
    }

    #[inline(never)]
    fn measure_by_printing(&mut self, word: &Word) -> Option<Measured> {
        let mut text = std::mem::take(&mut self.scratch);
        text.clear();
        let plain = self.print_plainly(word, 0, None, &mut text);
        self.scratch = text;
        let Printed { form, len, repeatable, .. } = plain?.printed;
        Some(Measured { form, len, repeatable })
    }

    /// Where the instruction in `word` branches to, found without printing it.
    #[inline(always)]
    pub fn label(&mut self, word: &Word, address: u64) -> Option<u64> {
        match self.branches.find(self.keys.of(word)) {
            Some(known) => Some(self.target(known.value, word, address)),
            None => self.new_label(word, address),
        }
    }

    #[inline(never)]
    fn new_label(&mut self, word: &Word, address: u64) -> Option<u64> {
        let (plan, key) = (self.plans.find(word, &mut self.runner.programs)?, self.keys.of(word));
        if let Some(label) = plan.label {
            self.plans.recall(word, key).inspect(|plan| self.branches.remember(plan, key, &[]));
            return Some(self.target(label.value, word, address));
        }
        let form = self.tables.rule(plan.form);
        form.is(flag::LABEL).then(|| self.tables.label(form.items, word, address, self.syntax))?
    }

    #[inline(always)]
    fn print_plainly(
        &mut self,
        word: &Word,
        address: u64,
        progress: Option<Progress>,
        out: &mut Text,
    ) -> Option<Plain> {
        let plan = self.plans.find(word, &mut self.runner.programs)?;
        let Progress { key, tally, left } = progress.unwrap_or_else(|| {
            out.push_block(&plan.head, plan.tally.len());
            Progress { key: self.keys.for_text(word), tally: plan.tally, left: plan.steps }
        });
        let mut job = Job::new(word, key, address);
        job.add(tally.path(), plan.bits);
        self.runner.run(left, &mut job, out)?;
        let &Plan { form, reach, .. } = plan;
        let len = match job.bits > plan.bits {
            true => self.tables.length(self.tables.rule(form), job.bits),
            false => plan.len.into(),
        };
        let repeatable = (!job.strayed || usize::from(reach) <= len)
            && !plan.contested.passes(self.keys.of(word));
        if job.overflowed && self.runner.programs.is_outdated(plan.steps) {
            self.plans.forget(word, form);
        }
        Some(Plain {
            printed: Printed { len, form, branch: job.branch, repeatable },
            path: job.path,
        })
    }
}
