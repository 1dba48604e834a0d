//! Measures how far a source has expanded, and ends one that runs away long before it gets to a limit.

use std::mem::take;
use std::ops::Sub;

use super::Assembler;
use super::diagnostic::{Outcome, Problem};
use super::input::Flow;
use super::limits::{EXPANDED_BYTES, INCLUDES, LINES, OUTPUT_BYTES, OUTPUT_TOO_LARGE};

/// A repeat that has taken this much of anything is expected to go on as it has so far.
const TELLING: Work =
    Work { lines: 1_000_000, text: 32 << 20, filled: 32 << 20, includes: 10_000, kept: 32 << 20 };
/// Memory is checked after this much text, which can't take more than [`SPARE_MEMORY`].
const CHECKED_BYTES: u64 = 256 << 10;
const SPARE_MEMORY: usize = 64 << 20;

/// The amounts that have a limit.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Work {
    pub lines: u64,
    /// Bytes of the macros, repeats and includes that were run.
    pub text: u64,
    /// Bytes that fills, strings and included files have added.
    pub filled: u64,
    pub includes: u64,
    /// Bytes of memory that fixups and labels hold. Only the machine limits these.
    pub kept: u64,
}

impl Work {
    fn combined(self, other: Work, combine: impl Fn(u64, u64) -> u64) -> Work {
        Work {
            lines: combine(self.lines, other.lines),
            text: combine(self.text, other.text),
            filled: combine(self.filled, other.filled),
            includes: combine(self.includes, other.includes),
            kept: combine(self.kept, other.kept),
        }
    }

    pub fn check(self) -> Outcome {
        let message = match self {
            _ if self.lines > LINES => "this expands past the limit of 100 million lines",
            _ if self.text > EXPANDED_BYTES => "this expands past the limit of 4 GiB of text",
            _ if self.filled > OUTPUT_BYTES => OUTPUT_TOO_LARGE,
            _ if self.includes > INCLUDES => "this includes files past the limit of 250,000 times",
            _ => return Ok(()),
        };
        Err(Problem::new(message).fatal())
    }
}

impl Sub for Work {
    type Output = Work;

    fn sub(self, earlier: Work) -> Work {
        self.combined(earlier, u64::sub)
    }
}

#[derive(Default)]
pub struct Meter {
    pub done: Work,
    /// How much may be filled before fills are only counted.
    pub allowance: u64,
    /// Counts what can make one round of a repeat differ from the next.
    pub decisions: u64,
    /// The amount of text at which memory is next checked.
    next_check: u64,
    /// The most that a repeat has expected to keep in the end, since that check.
    kept_in_the_end: u64,
}

impl Meter {
    /// Whether fills are being counted but not made, so that the source must be read again.
    pub fn only_measures(&self) -> bool {
        self.done.filled > self.allowance
    }
}

/// What the rounds of one `.rept` or `.irp` have shown of those still to come.
pub struct Forecast {
    start: Work,
    /// Whether every round reads the same text.
    same_text: bool,
    /// The least that a round has taken.
    least: Option<Work>,
    /// What each of the others is expected to take.
    expected: Work,
}

impl Forecast {
    /// For a `.rept`, whose body has this many lines.
    pub fn of_copies(meter: &Meter, lines: u64) -> Forecast {
        let expected = Work { lines, ..Work::default() };
        Forecast { start: meter.done, same_text: true, least: None, expected }
    }

    /// For an `.irp`, whose rounds each have their own text.
    pub fn of_variants(meter: &Meter) -> Forecast {
        Forecast { same_text: false, ..Forecast::of_copies(meter, 1) }
    }

    /// Fails if `rounds` more would pass a limit.
    fn check(&self, meter: &mut Meter, rounds: u64) -> Outcome {
        let in_the_end = |done: u64, each: u64| done.saturating_add(each.saturating_mul(rounds));
        let total = meter.done.combined(self.expected, in_the_end);
        meter.kept_in_the_end = meter.kept_in_the_end.max(total.kept);
        total.check()
    }

    fn learn(&mut self, meter: &Meter, round: Work, decided: bool) {
        let least = self.least.map_or(round, |least| least.combined(round, u64::min));
        // The first round alone tells nothing, since it may set things up for the others.
        let is_later = self.least.replace(least).is_some();
        if is_later && (meter.done - self.start).combined(TELLING, u64::max) != TELLING {
            self.expected = least;
        } else if self.same_text && !decided {
            // All the others will read the same lines, though they may fill and keep other amounts.
            self.expected = Work { filled: 0, kept: 0, ..round };
        }
    }
}

pub fn out_of_memory() -> Problem {
    Problem::new("there is not enough memory for what this expands to").fatal()
}

impl Assembler<'_> {
    /// Runs the rounds of a repeat, each with its index, unless those that are left would pass a limit.
    pub(super) fn rounds(
        &mut self,
        mut forecast: Forecast,
        count: u64,
        mut run: impl FnMut(&mut Self, u64) -> Outcome,
    ) -> Outcome {
        for index in 0..count {
            forecast.check(&mut self.meter, count - index)?;
            let (before, decisions) = (self.meter.done, self.meter.decisions);
            run(self, index)?;
            let decided = self.meter.decisions != decisions;
            forecast.learn(&self.meter, self.meter.done - before, decided);
            if self.input.flow != Flow::Continue {
                break;
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn count_lines(&mut self, lines: u64) -> Outcome {
        self.meter.done.lines += lines;
        if self.meter.done.lines > LINES { self.meter.done.check() } else { Ok(()) }
    }

    /// Counts an expansion that is about to be run.
    pub(super) fn count_text(&mut self, bytes: usize) -> Outcome {
        self.meter.done.text += bytes as u64;
        if self.meter.done.text < self.meter.next_check + CHECKED_BYTES {
            return Ok(());
        }
        self.meter.next_check = self.meter.done.text;
        self.meter.done.check()?;
        // A small allocation that fails would abort the process, so the room is asked for ahead.
        let items = CHECKED_BYTES as usize / 2;
        let to_keep = take(&mut self.meter.kept_in_the_end).saturating_sub(self.meter.done.kept);
        let wanted = usize::try_from(to_keep).unwrap_or(usize::MAX).max(SPARE_MEMORY);
        let mut spare = Vec::<u8>::new();
        (self.fixups.try_reserve(items))
            .and_then(|()| self.symbols.try_reserve(items))
            .and_then(|()| self.sections.active().bytes.try_reserve(8 * items))
            .and_then(|()| spare.try_reserve(wanted))
            .map_err(|_| out_of_memory())?;
        std::hint::black_box(spare);
        Ok(())
    }
}
