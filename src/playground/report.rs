//! What the page shows beside an editor's text: its problems, and the facts of each instruction.

use std::ops::Range;

use serde::Serialize;

use super::{Build, Result, message};
use crate::{CodeObject, Finding, Function, Severity, Syntax};

/// An editor slows down with many more.
const MOST_PROBLEMS: usize = 500;

#[derive(Default, Serialize)]
pub struct Report {
    /// Whether the source assembled.
    built: bool,
    problems: Vec<Problem>,
    /// How many more there are.
    unlisted: usize,
    notes: Vec<String>,
    rows: Rows,
}

#[derive(Serialize)]
struct Problem {
    severity: Severity,
    message: String,
    fix: Option<String>,
    /// Nothing if it is not about the text that is shown.
    place: Option<Place>,
}

/// Lines count from 1. Columns count UTF-16 units from 0, as JavaScript does.
#[derive(Clone, Copy, Serialize)]
struct Place {
    line: usize,
    from: usize,
    to: usize,
}

/// A column for each fact, since a page takes in a few long lists far sooner than many small objects.
#[derive(Default, Serialize)]
struct Rows {
    lines: Vec<usize>,
    offsets: Vec<u64>,
    addresses: Vec<String>,
    mnemonics: Vec<String>,
    live: Vec<String>,
}

/// The part of a source that an editor shows.
pub struct Shown<'s> {
    source: &'s str,
    range: Range<usize>,
    line_starts: Vec<usize>,
}

impl<'s> Shown<'s> {
    pub fn new(source: &'s str, range: Range<usize>) -> Self {
        let breaks = memchr::memchr_iter(b'\n', source[range.clone()].as_bytes());
        let line_starts = [0].into_iter().chain(breaks.map(|at| at + 1)).map(|at| range.start + at);
        Shown { source, line_starts: line_starts.collect(), range }
    }

    fn line(&self, at: usize) -> Option<usize> {
        (self.range.start..=self.range.end)
            .contains(&at)
            .then(|| self.line_starts.partition_point(|&start| start <= at))
    }

    /// An empty span stands for the rest of its line.
    fn place(&self, span: Range<usize>) -> Option<Place> {
        let line = self.line(span.start)?;
        let start = self.line_starts[line - 1];
        let text = self.source[start..self.range.end].lines().next().unwrap_or("");
        let column = |at: usize| text.get(..at - start).unwrap_or(text).encode_utf16().count();
        Some(Place {
            line,
            from: column(span.start),
            to: column(if span.is_empty() { usize::MAX } else { span.end }),
        })
    }
}

impl Report {
    /// What the assembler said.
    pub fn of(build: &Build, shown: &Shown) -> Report {
        let mut report = Report { notes: build.notes.clone(), ..Report::default() };
        for found in &build.diagnostics {
            report.add(Problem {
                severity: found.severity,
                message: found.message.clone(),
                fix: found.help.clone(),
                place: found.span.clone().and_then(|span| shown.place(span)),
            });
        }
        report
    }

    /// An error about the line that starts at `at`.
    pub fn add_error(&mut self, message: String, shown: &Shown, at: usize) {
        let place = shown.place(at..at);
        self.add(Problem { severity: Severity::Error, message, fix: None, place });
    }

    fn add(&mut self, problem: Problem) {
        match self.problems.len() {
            ..MOST_PROBLEMS => self.problems.push(problem),
            _ => self.unlisted += 1,
        }
    }

    /// Adds the rows and the findings of each routine that is shown of what was built. `instructions` are a build's placements.
    pub fn analyse(
        &mut self,
        code: &CodeObject,
        instructions: &[(u64, usize)],
        shown: &Shown,
    ) -> Result<()> {
        self.built = true;
        let mut instructions: Vec<_> =
            instructions.iter().copied().filter(|&(_, at)| shown.line(at).is_some()).collect();
        instructions.sort_unstable();
        let mut decoder = code.target().map_err(message)?.decoder(Syntax::Exact);
        for routine in &code.routines(None).map_err(message)? {
            let own = within(&instructions, routine.extent());
            if own.is_empty() {
                continue;
            }
            let live = routine.live_text().map_err(message)?;
            decoder.set_wave64(routine.is_wave64());
            for &(file_offset, at) in own {
                let offset = file_offset as usize - routine.extent().start;
                let decoded = decoder.decode(routine.code(), offset, routine.address());
                self.rows.lines.extend(shown.line(at));
                self.rows.offsets.push(file_offset);
                self.rows.addresses.push(format!("{:04x}", routine.address() + offset as u64));
                self.rows
                    .mnemonics
                    .push(decoded.and_then(|own| own.mnemonic()).unwrap_or("").into());
                self.rows.live.push(live(offset));
            }
            for finding in routine.check() {
                self.add_finding(finding, routine, own, shown);
            }
        }
        Ok(())
    }

    fn add_finding(
        &mut self,
        finding: Finding,
        routine: &Function,
        instructions: &[(u64, usize)],
        shown: &Shown,
    ) {
        let place_of = |address: u64| {
            let offset = address.checked_sub(routine.address())? as usize + routine.extent().start;
            let &(_, at) = within(instructions, offset..offset + 1).first()?;
            shown.place(at..at)
        };
        let place = finding.place.and_then(|consumer| place_of(consumer.address));
        let mut message = format!("{} [{}]", finding.message, finding.kind);
        // The assembler has already warned of what an edit brought in.
        let line = |place: Option<Place>| place.map(|place| place.line);
        if self
            .problems
            .iter()
            .any(|known| line(known.place) == line(place) && known.message == message)
        {
            return;
        }
        if let Some(other) = finding.producer.and_then(place_of) {
            message += &format!("; the other instruction is on line {}", other.line);
        }
        self.add(Problem { severity: finding.severity, message, fix: Some(finding.fix), place });
    }
}

/// Of instructions that are ordered by their offsets in the file, those at these offsets.
pub fn within(instructions: &[(u64, usize)], offsets: Range<usize>) -> &[(u64, usize)] {
    let [start, end] = [offsets.start, offsets.end]
        .map(|at| instructions.partition_point(|&(offset, _)| offset < at as u64));
    &instructions[start..end]
}
