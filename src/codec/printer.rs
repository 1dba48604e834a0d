//! Prints instructions fast. The text is always what a trace would give.

use super::Branch;
use super::exactness::Exactness;
use super::lines::Lines;
use super::memo::{Key, Memo};
use super::program::{Program, Programs, Progress, STEP_ROOM, Source, replay};
use super::text::Text;
use crate::spec::Word;
use crate::spec::tables::{Format, Kind, Syntax, Tables};

pub struct Printer<'t> {
    tables: Tables<'t>,
    syntax: Syntax,
    programs: Programs<'t>,
    exactness: Exactness<'t>,
    memo: Memo,
    lines: Lines,
    /// Set while only lengths matter, to skip the annotations.
    pub skimming: bool,
}

pub struct Printed {
    /// In bytes.
    pub len: usize,
    pub form: u32,
    pub branch: Option<Branch>,
}

struct Job<'a> {
    word: &'a Word,
    address: u64,
    progress: Progress,
    branch: Option<Branch>,
    /// Whether the text would be the same at another address, and a label as far away.
    movable: bool,
}

impl<'t> Printer<'t> {
    pub fn new(tables: Tables<'t>, syntax: Syntax) -> Self {
        Printer {
            tables,
            syntax,
            programs: Programs::new(tables, syntax),
            exactness: Exactness::new(tables),
            memo: Memo::default(),
            lines: Lines::new(&tables),
            skimming: false,
        }
    }

    /// Appends the instruction in `word`, of which only `available` bytes are real. If there is none, or
    /// in the exact syntax no text could give it back, nothing is written.
    #[inline(always)]
    pub fn print(
        &mut self,
        word: &Word,
        available: usize,
        address: u64,
        out: &mut Text,
    ) -> Option<Printed> {
        let header = self.tables.header;
        let word =
            if (*word & header.triggers).is_zero() { *word & !header.dormant } else { *word };
        match self.lines.replay(&word, available, address, self.skimming, out) {
            None => self.print_anew(&{ word }, available, address, out),
            printed => printed,
        }
    }

    #[inline(never)]
    fn print_anew(
        &mut self,
        word: &Word,
        available: usize,
        address: u64,
        out: &mut Text,
    ) -> Option<Printed> {
        let start = out.len();
        let printed = self.try_print(word, available, address, out);
        if printed.is_none() {
            out.truncate(start);
        }
        printed
    }

    #[inline(always)]
    fn try_print(
        &mut self,
        word: &Word,
        available: usize,
        address: u64,
        out: &mut Text,
    ) -> Option<Printed> {
        let start = out.len();
        let form = self.tables.form(word, self.syntax)?;
        let progress = Progress::of_rule(form, 0);
        let mut job = Job { word, address, progress, branch: None, movable: true };
        let program = self.programs.of_rule(form);
        self.run(program, &mut job, out)?;
        let len = self.tables.length(self.tables.rule(form), job.progress.bits);
        let printed =
            Some(Printed { len, form, branch: job.branch }).filter(|_| len <= available)?;
        if self.syntax == Syntax::Exact && !self.skimming {
            self.exactness.annotate(job.progress.path << 16, word, len, address, start, out)?;
        }
        if job.movable && !self.tables.looks_ahead(self.tables.rule(form), word, len) {
            self.lines.remember(
                word,
                address,
                &printed,
                self.skimming && self.syntax == Syntax::Exact,
                start,
                out,
            );
        }
        Some(printed)
    }

    #[inline(always)]
    fn run(&mut self, program: Program, job: &mut Job, out: &mut Text) -> Option<()> {
        job.progress.bits = job.progress.bits.max(program.bits);
        let (mut next, end) =
            (program.steps.start as usize, (program.steps.start + program.steps.len) as usize);
        while next < end {
            out.reserve((end - next) * STEP_ROOM);
            let steps = &self.programs.steps[next..end];
            let left = replay(
                steps,
                &self.memo,
                job.word,
                &mut out.bytes,
                &mut out.len,
                &mut job.progress,
            );
            let Some(step) = left.first() else { break };
            next = end - left.len() + 1;
            match self.programs.sources[step.source as usize] {
                Source::Item(Kind::Number { value, format }) if !step.remembered => {
                    self.number(value, format, job, out)
                }
                source => {
                    self.work_out(source, step.remembered.then(|| step.key(job.word)), job, out)?
                }
            }
        }
        Some(())
    }

    #[inline]
    fn number(&self, value: u32, format: Format, job: &mut Job, out: &mut Text) {
        let value = self.tables.value(value);
        job.movable &= value.relative == 0;
        format.print(
            self.tables.number(value, job.word, job.address),
            value.width,
            self.syntax,
            out,
        );
    }

    /// Prints what the memo lacks, and with a key, adds it there.
    #[inline(never)]
    fn work_out(
        &mut self,
        source: Source,
        key: Option<Key>,
        job: &mut Job,
        out: &mut Text,
    ) -> Option<()> {
        let (start, outer) = (out.len(), std::mem::take(&mut job.progress));
        let program = match source {
            Source::Program(program) => program,
            Source::Item(Kind::Choice { node } | Kind::Label { node, .. }) => {
                let rule = self.tables.choose(self.tables.node(node), job.word, self.syntax)?;
                job.progress = Progress::of_rule(rule, 0);
                self.programs.of_rule(rule)
            }
            Source::Item(Kind::Number { value, format }) => {
                self.number(value, format, job, out);
                Program::default()
            }
            Source::Item(Kind::Text(_) | Kind::Any(_)) => Program::default(),
        };
        self.run(program, job, out)?;
        if let Source::Item(Kind::Label { value, .. }) = source {
            let value = self.tables.value(value);
            job.movable &= value.relative != 0 && start < out.len();
            job.branch = Some(Branch {
                address: self.tables.number(value, job.word, job.address) as u64,
                span: start..out.len(),
            });
        }
        if let Some(key) = key
            && let Some((text, len)) = out.block_from(start)
        {
            self.memo.insert(key, job.progress, text, len);
        }
        job.progress.add(outer);
        Some(())
    }
}
