//! Prints instructions fast. The text is always what a trace would give.

use rustc_hash::FxHashMap;

use super::Branch;
use super::exactness::Exactness;
use super::program::{Action, Programs, Progress, STEP_ROOM, run_copies};
use super::text::Text;
use crate::spec::Word;
use crate::spec::tables::{Format, Kind, Syntax, Tables};

const MAX_REMEMBERED_FLOATS: usize = 1 << 12;

pub struct Printer<'t> {
    tables: Tables<'t>,
    syntax: Syntax,
    programs: Programs<'t>,
    exactness: Exactness<'t>,
    /// Spelling a float takes as long as twenty instructions, and code repeats its constants.
    floats: FxHashMap<(Format, i64), Box<[u8]>>,
    /// Set while only lengths and labels matter, to skip the annotations.
    pub skimming: bool,
}

pub struct Printed {
    /// In bytes.
    pub len: usize,
    pub branch: Option<Branch>,
}

struct Job<'a> {
    word: &'a Word,
    address: u64,
    progress: Progress,
    branch: Option<Branch>,
}

impl<'t> Printer<'t> {
    pub fn new(tables: Tables<'t>, syntax: Syntax) -> Self {
        Printer {
            tables,
            syntax,
            programs: Programs::new(tables, syntax),
            exactness: Exactness::new(tables),
            floats: FxHashMap::default(),
            skimming: false,
        }
    }

    /// Appends the instruction in `word`, of which only `available` bytes are real. If there is none, or
    /// in the exact syntax no text could give it back, nothing is written.
    #[inline]
    pub fn print(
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

    #[inline]
    fn try_print(
        &mut self,
        word: &Word,
        available: usize,
        address: u64,
        out: &mut Text,
    ) -> Option<Printed> {
        let start = out.len();
        let form = self.tables.form(word, self.syntax)?;
        let mut job = Job {
            word,
            address,
            progress: Progress { path: u64::from(form) << 32, bits: 0 },
            branch: None,
        };
        let program = self.programs.of_rule(form);
        self.run(program, &mut job, out)?;
        let len = Some(self.tables.length(self.tables.rule(form), job.progress.bits))
            .filter(|&len| len <= available)?;
        if self.syntax == Syntax::Exact && !self.skimming {
            self.exactness.annotate(job.progress.path, word, len, address, start, out)?;
        }
        Some(Printed { len, branch: job.branch })
    }

    fn run(&mut self, program: u32, job: &mut Job, out: &mut Text) -> Option<()> {
        let program = self.programs.programs[program as usize];
        job.progress.bits = job.progress.bits.max(program.bits);
        let (mut next, end) =
            (program.steps.start as usize, (program.steps.start + program.steps.len) as usize);
        loop {
            out.reserve((end - next + 1) * STEP_ROOM);
            let Programs { steps, slots, entries, .. } = &self.programs;
            let sink = (&mut out.bytes[..], &mut out.len);
            let Some((done, entry)) =
                run_copies(&steps[next..end], (slots, entries), job.word, sink, &mut job.progress)
            else {
                return Some(());
            };
            next += done;
            let (step, shape) = (&steps[next], entry.shape);
            match entry.action {
                Action::Call => {
                    job.progress.note(shape);
                    self.run(shape, job, out)?;
                }
                Action::Evaluate => self.evaluate(
                    self.programs.sources[step.table as usize].items[0].kind(),
                    job,
                    out,
                )?,
                Action::Unfilled => {
                    out.len -= step.literal_len();
                    self.programs.fill(step.table, job.word);
                    continue;
                }
                Action::Invalid | Action::Copy => return None,
            }
            next += 1;
            if next == end {
                return Some(());
            }
        }
    }

    #[inline]
    fn evaluate(&mut self, kind: Kind, job: &mut Job, out: &mut Text) -> Option<()> {
        let tables = &self.tables;
        match kind {
            Kind::Number { value, format } => {
                let value = tables.value(value);
                let number = tables.number(value, job.word, job.address);
                match format.float() {
                    Some(_) => self.float(format, number, out),
                    None => format.print(number, value.width, self.syntax, out),
                }
            }
            Kind::Choice { node } | Kind::Label { node, .. } => {
                let rule = tables.choose(tables.node(node), job.word, self.syntax)?;
                let (program, start) = (self.programs.of_rule(rule), out.len());
                job.progress.note(program);
                self.run(program, job, out)?;
                if let Kind::Label { value, .. } = kind {
                    let address =
                        self.tables.number(self.tables.value(value), job.word, job.address) as u64;
                    job.branch = Some(Branch { address, span: start..out.len() });
                }
            }
            Kind::Text(_) | Kind::Any(_) => {}
        }
        Some(())
    }

    fn float(&mut self, format: Format, bits: i64, out: &mut Text) {
        if let Some(text) = self.floats.get(&(format, bits)) {
            return out.push(text);
        }
        if self.floats.len() == MAX_REMEMBERED_FLOATS {
            self.floats.clear();
        }
        let start = out.len();
        format.print(bits, 0, self.syntax, out);
        self.floats.insert((format, bits), out.as_bytes()[start..].into());
    }
}
