//! Runs print programs, and works out the steps that the memo lacks.

use super::key::Key;
use super::memo::{Entry, Step, Tally};
use super::program::{Kept, Programs};
use crate::codec::Branch;
use crate::codec::text::Text;
use crate::spec::tables::{Kind, Run, Syntax, Tables};
use crate::spec::{Cube, Word};

pub struct Runner<'t> {
    tables: Tables<'t>,
    syntax: Syntax,
    pub programs: Programs<'t>,
    scratch: Text,
}

/// An instruction, and what its steps have gathered so far.
pub struct Job<'a> {
    word: &'a Word,
    key: Key,
    address: u64,
    /// Of the rules chosen: their path, and the least length that they need.
    pub path: u64,
    pub bits: u8,
    pub branch: Option<Branch>,
    /// Whether more than the form's own bits went into the text.
    pub strayed: bool,
    /// Whether some step's text was too long to keep.
    pub overflowed: bool,
}

impl<'a> Job<'a> {
    #[inline(always)]
    pub fn new(word: &'a Word, key: Key, address: u64) -> Self {
        Job {
            word,
            key,
            address,
            path: 0,
            bits: 0,
            branch: None,
            strayed: false,
            overflowed: false,
        }
    }

    #[inline(always)]
    pub fn add(&mut self, path: u64, bits: u8) {
        (self.path, self.bits) = (self.path.wrapping_add(path), self.bits.max(bits));
    }

    #[inline(always)]
    fn copy(&mut self, entry: &Entry, out: &mut Text) {
        out.push_block(&entry.block, entry.tally.len());
        self.add(entry.tally.path(), 0);
    }
}

impl<'t> Runner<'t> {
    pub fn new(tables: Tables<'t>, syntax: Syntax, programs: Programs<'t>) -> Self {
        Runner { tables, syntax, programs, scratch: Text::default() }
    }

    #[inline(always)]
    pub fn run(&mut self, steps: Run, job: &mut Job, out: &mut Text) -> Option<()> {
        for index in steps.ids() {
            let step = &self.programs.memo.steps[index as usize];
            match self.programs.memo.get(step, job.key) {
                Some(entry) => job.copy(entry, out),
                None => self.work_out(*step, job, out)?,
            }
        }
        Some(())
    }

    /// Adds a form's step to the memo and gives its entry, unless the memo may well not keep it.
    #[inline(never)]
    pub fn fill(&mut self, step: u32, word: &Word, key: Key) -> Option<&Entry> {
        let missing = self.programs.memo.steps[step as usize];
        let Kept::Within { reaches_past: false, .. } =
            self.programs.sources[missing.table as usize].kept
        else {
            return None;
        };
        let mut scratch = std::mem::take(&mut self.scratch);
        scratch.clear();
        let printed = self.work_out(missing, &mut Job::new(word, key, 0), &mut scratch);
        self.scratch = scratch;
        printed.and(self.programs.memo.get(&self.programs.memo.steps[step as usize], key))
    }

    /// Prints a step that the memo lacks, and adds it there.
    #[inline(never)]
    fn work_out(&mut self, step: Step, job: &mut Job, out: &mut Text) -> Option<()> {
        let source = &self.programs.sources[step.table as usize];
        let (items, kept, merged) = (source.items, source.kept, source.merged);
        if kept == Kept::None {
            job.strayed |= source.strays;
            return self.items(items, job, out);
        }
        let (start, path, bits) = (out.len(), job.path, std::mem::take(&mut job.bits));
        if merged {
            let parts = self.programs.parts(step.table);
            self.run(parts, job, out)?;
        } else {
            self.items(items, job, out)?;
        }
        let Kept::Within { bits: limit, reaches_past } = kept else { return Some(()) };
        if job.bits > limit || reaches_past && !self.is_within(items, job.word, limit) {
            job.strayed = true;
        } else if let Some((block, len)) = out.block_from(start) {
            let tally = Tally(job.path.wrapping_sub(path) + len as u64);
            self.programs.memo.insert(step.table, job.key, tally, block);
        } else if items.len > 1 {
            self.programs.sources[step.table as usize].overflowed = true;
            job.overflowed = true;
        }
        job.add(0, bits);
        Some(())
    }

    /// Whether these items print the same whatever follows the word's first `bits`.
    fn is_within(&self, items: Run, word: &Word, bits: u8) -> bool {
        let known = Cube::of(*word, Word::low(bits.into()) | self.tables.header.given);
        self.tables.is_decided(items.of(&self.programs.items), &known, self.syntax)
    }

    #[inline(always)]
    fn items(&self, items: Run, job: &mut Job, out: &mut Text) -> Option<()> {
        for index in items.ids() {
            self.item(self.programs.items[index as usize].kind(), job, out)?;
        }
        Some(())
    }

    #[inline(always)]
    fn item(&self, kind: Kind, job: &mut Job, out: &mut Text) -> Option<()> {
        let tables = &self.tables;
        match kind {
            Kind::Text(text) => {
                out.push_from(&tables.text[text.start as usize..], text.len as usize)
            }
            Kind::Number { value, format } => {
                let value = tables.value(value);
                format.print(
                    tables.number(value, job.word, job.address),
                    value.width,
                    self.syntax,
                    out,
                )
            }
            Kind::Choice { node } => self.choice(node, job, out)?,
            Kind::Label { value, node } => {
                let address = tables.number(tables.value(value), job.word, job.address) as u64;
                let start = out.len();
                self.choice(node, job, out)?;
                job.branch = Some(Branch { address, span: start..out.len() });
            }
            Kind::Any(members) => self.members(members, job, out)?,
        }
        Some(())
    }

    #[inline(never)]
    fn choice(&self, node: u32, job: &mut Job, out: &mut Text) -> Option<()> {
        let rule = self.tables.choose(self.tables.node(node), job.word, self.syntax)?;
        let chosen = self.tables.rule(rule);
        job.add(Tally::path_of(rule), chosen.bits);
        self.template(chosen.flat, job, out)
    }

    #[inline(always)]
    fn template(&self, items: Run, job: &mut Job, out: &mut Text) -> Option<()> {
        for item in items.of(self.tables.items) {
            self.item(item.kind(), job, out)?;
        }
        Some(())
    }

    #[inline(never)]
    fn members(&self, members: Run, job: &mut Job, out: &mut Text) -> Option<()> {
        self.template(members, job, out)
    }
}
