//! Schedules, repairs and checks the file that a source has given.
//!
//! Control codes are put straight into the file. Any other change is an amendment to the source, which is then
//! assembled again, so that whatever depends on an address follows.

mod amend;
pub mod lines;
mod log;
pub mod originals;
mod verdict;

use std::cell::{LazyCell, OnceCell};
use std::ops::{Deref, Range};

use rustc_hash::FxHashMap;

use self::log::Line;
use super::diagnostic::Problem;
use super::section::SectionId;
use super::{Assembler, Format};
use crate::analysis::{Analyzer, FINDING_KINDS, Routine, Stretch, Subject};
use crate::family::Family;

/// Stands for every kind of finding.
pub const ALL_KINDS: &str = "all";
/// Repairs are made for at most this many rounds. The last ones make all that are asked for.
const ROUNDS: usize = 12;
const SPARING_ROUNDS: usize = 8;

/// What to do about findings.
#[derive(Clone, Debug, Default)]
pub struct Checks {
    /// Make each finding's repair.
    pub fix: bool,
    /// Make every error of `check` an error, even one that the original had.
    pub strict: bool,
    /// Give a kernel the registers that its code uses.
    pub raises_counts: bool,
    allowed: Vec<String>,
}

impl Checks {
    /// Lets one kind of finding pass.
    pub fn allow(&mut self, kind: &str) -> Result<(), String> {
        if kind != ALL_KINDS && !FINDING_KINDS.contains(&kind) {
            return Err(format!(
                "no finding is of the kind `{}`; the kinds are {}",
                kind.escape_debug(),
                FINDING_KINDS.join(", ")
            ));
        }
        self.allowed.push(kind.into());
        Ok(())
    }

    fn allows(&self, kind: &str) -> bool {
        self.allowed.iter().any(|allowed| allowed == kind || allowed == ALL_KINDS)
    }
}

/// The instructions of the source, ordered by their offsets in the file.
#[derive(Clone, Copy)]
struct Places<'l> {
    lines: &'l dyn Deref<Target = Vec<Line>>,
    /// Each section's offset in the file.
    starts: &'l FxHashMap<SectionId, u64>,
}

impl<'l> Places<'l> {
    /// An instruction's offset in its routine's section.
    fn offset(&self, routine: &Routine, line: &Line) -> usize {
        (self.starts[&line.section] + u64::from(line.offset) - routine.section.file_offset) as usize
    }

    fn within(&self, routine: &Routine, offsets: Range<usize>) -> &'l [Line] {
        let [start, end] = [offsets.start, offsets.end].map(|offset| {
            let at = routine.section.file_offset + offset as u64;
            self.lines
                .partition_point(|line| self.starts[&line.section] + u64::from(line.offset) < at)
        });
        &self.lines[start..end]
    }

    /// The line of the instruction at an offset of the routine's section. Data has none.
    fn at(&self, routine: &Routine, offset: usize) -> Option<&'l Line> {
        self.within(routine, offset..offset + 1).first()
    }
}

/// One look at a file.
struct Review<'r, 'a> {
    assembler: &'r mut Assembler<'a>,
    analyzer: Analyzer<'r>,
    places: Places<'r>,
    /// The instructions that name a label, by section and offset, and whether they take a distance from their own
    /// place, as `name@rel32@lo` does.
    labelled: OnceCell<FxHashMap<(SectionId, usize), bool>>,
    round: usize,
    /// Whether the source has to be assembled again.
    is_amended: bool,
}

impl<'a> Assembler<'a> {
    /// Returns whether the source has been amended, so that `file` is out of date.
    pub(super) fn review(&mut self, file: &mut [u8], round: usize) -> bool {
        let (checks, Some(machine)) = (&self.options.checks, &self.instructions.machine) else {
            return false;
        };
        let is_original = match self.format {
            Format::Described => !self.description.edited,
            _ => self.listing.gave(file),
        };
        let is_asked = checks.fix || checks.strict;
        if !is_asked && (is_original || self.family == Family::Plain) {
            return false;
        }
        if self.ledger.is_cut {
            let problem = Problem::new(
                "a new file of more than 4,194,304 instructions is past the limit of the checks and the scheduler",
            );
            if is_asked || self.dialect().is_always_checked() && !checks.allows(ALL_KINDS) {
                self.report(Problem::new(format!(
                    "{}; pass `--allow all` to do without them",
                    problem.message()
                )));
            } else if !checks.allows(ALL_KINDS) {
                self.warn(&self.input.origin(), problem.message());
            }
            return false;
        }
        let target = machine.variant(machine.wave64);
        let log = std::mem::take(&mut self.ledger.log);
        let starts: FxHashMap<_, _> =
            self.sections.ids().map(|id| (id, self.sections[id].file_offset)).collect();
        let lines = LazyCell::new(|| {
            let mut lines = log.lines();
            lines.sort_by_key(|line| starts[&line.section] + u64::from(line.offset));
            lines
        });
        let mut review = Review {
            assembler: self,
            analyzer: Analyzer::new(target),
            places: Places { lines: &lines, starts: &starts },
            labelled: OnceCell::new(),
            round,
            is_amended: false,
        };
        if let Err(cause) = review.run(file) {
            let message = format!("the result cannot be checked: {cause}");
            match review.assembler.ledger.originals.is_empty() && !is_asked {
                true => review.assembler.warn(&review.assembler.input.origin(), &message),
                false => review.assembler.report(Problem::new(message)),
            }
        }
        if review.assembler.options.leak && !review.is_amended {
            std::mem::forget(review.analyzer);
        }
        review.is_amended
    }

    /// Where the code is, unless the file has headers that say so.
    fn bare_stretches(&self) -> Option<Vec<Stretch>> {
        let code = self
            .sections
            .ids()
            .map(|id| &self.sections[id])
            .filter(|section| section.is_code() && section.len() > 0);
        let stretches = code.map(|section| {
            (
                section.address,
                section.file_offset as usize..(section.file_offset + section.len()) as usize,
            )
        });
        (self.format == Format::Raw || self.description.is_bare()).then(|| stretches.collect())
    }
}

impl Review<'_, '_> {
    fn run(&mut self, file: &mut [u8]) -> crate::container::Result<()> {
        let (family, bare) = (self.assembler.family, self.assembler.bare_stretches());
        let mut patches = Vec::new();
        if family.framing().has_control {
            let subject = Subject::read(file, bare.as_deref())?;
            for routine in self.changed(&subject) {
                self.schedule(&routine, &mut patches);
            }
        }
        if self.is_amended {
            return Ok(());
        }
        for (at, instruction) in patches {
            file[at..][..size_of::<u128>()].copy_from_slice(&instruction.to_le_bytes());
        }
        if !self.assembler.options.checks.allows(ALL_KINDS) {
            let subject = Subject::read(file, bare.as_deref())?;
            self.judge(&subject);
        }
        self.note_amendments();
        Ok(())
    }

    /// The routines that an edit may have made wrong.
    fn changed<'s>(&self, subject: &'s Subject) -> Vec<Routine<'s>> {
        let (assembler, checks) = (&*self.assembler, &self.assembler.options.checks);
        let is_changed = |routine: &Routine| {
            let original = assembler.ledger.originals.get(&*routine.name());
            checks.fix
                || checks.strict
                || original
                    .is_none_or(|original| !original.digests.contains(&subject.digest(routine)))
        };
        let routines = subject
            .routines(assembler.family)
            .into_iter()
            .map(|routine| (is_changed(&routine), routine));
        let routines: Vec<_> = routines.collect();
        let is_callee_changed =
            routines.iter().any(|(is_changed, routine)| *is_changed && !routine.is_kernel());
        let kept = routines.into_iter().filter(|(is_changed, routine)| {
            *is_changed || is_callee_changed && routine.is_kernel()
        });
        kept.map(|(_, routine)| routine).collect()
    }
}
