//! Turns what the scheduler and the repairs ask for into control codes and amendments, and says what was done.

use rustc_hash::FxHashMap;

use super::log::Line;
use super::{ROUNDS, Review, SPARING_ROUNDS};
use crate::analysis::{Change, Figure, Finding, Repair, Routine, Scheduled};
use crate::assembler::Format;
use crate::assembler::diagnostic::Problem;
use crate::assembler::section::SectionId;
use crate::codec::Syntax;
use crate::family::nvidia::REUSE_BITS;
use crate::family::{Disassembler, Family};

impl<'r> Review<'r, '_> {
    /// Adds each changed instruction, with its offset in the file, to `patches`.
    pub(super) fn schedule(&mut self, routine: &Routine, patches: &mut Vec<(usize, u128)>) {
        for (offset, register) in self.analyzer.misplaced_descriptors(routine) {
            let names_none = |line: &&Line| !line.text().to_ascii_lowercase().contains("desc");
            if let Some(line) = self.places.at(routine, offset).filter(names_none) {
                let amendment =
                    self.assembler.ledger.amendments.lines.entry(line.number).or_default();
                self.is_amended |= amendment.descriptor.replace(register).is_none();
            }
        }
        let repairs_all = self.assembler.options.checks.fix;
        let open =
            self.places.within(routine, routine.range.clone()).iter().filter(|line| line.is_open);
        let open: Vec<usize> = open.map(|line| self.places.offset(routine, line)).collect();
        if self.is_amended || open.is_empty() && !repairs_all {
            return;
        }
        let start = routine.section.file_offset;
        let schedule = self.analyzer.schedule(
            routine,
            |offset| open.binary_search(&offset).is_ok(),
            repairs_all,
        );
        let fillers = schedule
            .fillers
            .into_iter()
            .map(|(offset, count)| (offset, Change::Insert(vec!["NOP".into(); count.into()])));
        self.amend(routine, fillers.collect());
        for Scheduled { offset, control, drops_reuse } in schedule.controls {
            // Data keeps its bytes, and the check then says what they lack.
            let Some((line, bytes)) =
                self.places.at(routine, offset).zip(routine.section.bytes[offset..].first_chunk())
            else {
                continue;
            };
            let kept = if drops_reuse { !REUSE_BITS } else { u128::MAX };
            patches.push((
                start as usize + offset,
                control.put_in(u128::from_le_bytes(*bytes)) & kept,
            ));
            if !line.is_open || drops_reuse {
                let reuse = if drops_reuse { ", without `.reuse`" } else { "" };
                self.assembler
                    .reports
                    .note(&line.origin(), || format!("its control code is now {control}{reuse}"));
            }
        }
    }

    /// Amends the source with the repairs for a routine's findings.
    pub(super) fn repair(&mut self, routine: &Routine, findings: &[Finding]) {
        let checks = &self.assembler.options.checks;
        // Hand-written AMD source gives the bytes that LLVM gives for it.
        let follows = checks.fix || self.assembler.format == Format::Described;
        for finding in findings.iter().filter(|_| self.round < ROUNDS) {
            let (figure, value) = match finding.repair {
                Some(Repair::Follow(figure, value)) if follows => (figure, value),
                Some(Repair::Raise(figure, value)) if checks.fix || checks.raises_counts => {
                    (figure, value)
                }
                _ => continue,
            };
            let figures = self
                .assembler
                .ledger
                .amendments
                .figures
                .entry(owner(routine, self.assembler.family))
                .or_default();
            self.is_amended |= figures.insert(figure, value) != Some(value);
        }
        if checks.fix && !findings.is_empty() {
            let changes = self.analyzer.changes(
                routine,
                |kind| !checks.allows(kind),
                self.round < SPARING_ROUNDS,
            );
            self.amend(routine, changes);
        }
    }

    fn amend(&mut self, routine: &Routine, mut changes: Vec<(usize, Change)>) {
        if changes.is_empty() || self.round >= ROUNDS {
            return;
        }
        if let Some(line) = self.counted_distance(routine) {
            let message = "lines have to be added to this function, and this distance would not follow them; use a label";
            return self.assembler.report(Problem::from(&line.origin(), message));
        }
        // From the end, so that the places among inserted lines hold.
        changes.sort_by_key(|&(offset, _)| std::cmp::Reverse(offset));
        for (offset, change) in changes {
            let Some(line) = self.places.at(routine, offset) else { continue };
            if self.is_in_fixed_sequence(routine, offset) {
                continue;
            }
            let amendment = self.assembler.ledger.amendments.lines.entry(line.number).or_default();
            match change {
                Change::Insert(lines) => {
                    let at = line.inserted.map_or(amendment.before.len(), usize::from);
                    amendment.before.splice(at..at, lines);
                }
                Change::Stop => amendment.follows_stop = true,
                Change::Drop => amendment.is_dropped = true,
            }
            self.is_amended = true;
        }
    }

    /// LLVM's `name@rel32@lo+4` counts on its distance from `s_getpc_b64`, so nothing may come between.
    fn is_in_fixed_sequence(&mut self, routine: &Routine, offset: usize) -> bool {
        let mut next = self.places.within(routine, offset..offset + 12).iter();
        next.any(|line| self.labelled().get(&(line.section, line.offset as usize)) == Some(&true))
            && !self.analyzer.gets_pc(routine, offset)
    }

    /// A branch of the routine whose target is written as a number.
    fn counted_distance(&self, routine: &Routine) -> Option<&'r Line> {
        let assembler = &*self.assembler;
        let mut disassembler = Disassembler::new(assembler.target()?, Syntax::Exact);
        self.places.within(routine, routine.range.clone()).iter().find(|line| {
            let at = self.places.offset(routine, line);
            let decoded = disassembler.decode(routine.code(), at, routine.section.address);
            let offset = assembler.family.framing().bundle_start(line.offset as usize);
            decoded.branch().is_some()
                && !routine.is_relocated(at as u64..(at + decoded.size()) as u64)
                && !self.labelled().contains_key(&(line.section, offset))
        })
    }

    fn labelled(&self) -> &FxHashMap<(SectionId, usize), bool> {
        let fixups = self.assembler.fixups.iter();
        self.labelled.get_or_init(|| {
            fixups.map(|own| ((own.section, own.offset), own.is_relative())).collect()
        })
    }

    /// Says how the source was amended.
    pub(super) fn note_amendments(&mut self) {
        let assembler = &mut *self.assembler;
        if assembler.ledger.amendments.is_empty() {
            return;
        }
        for line in self.places.lines.iter().filter(|line| line.inserted.is_none()) {
            let Some(amendment) = assembler.ledger.amendments.lines.get(&line.number).cloned()
            else {
                continue;
            };
            if !amendment.before.is_empty() {
                assembler.reports.note(&line.origin(), || {
                    format!("`{}` is put before it", amendment.before.join("`, `"))
                });
            }
            if amendment.follows_stop {
                assembler.reports.note(&line.origin(), || "a stop is put before it".into());
            }
            if assembler
                .ledger
                .amendments
                .lines
                .get(&line.number.wrapping_sub(1))
                .is_some_and(|previous| previous.is_dropped)
            {
                assembler.reports.note(&line.origin(), || "the hint before it is taken out".into());
            }
        }
        for (owner, figures) in assembler.ledger.amendments.figures.clone() {
            let origin = assembler
                .ledger
                .declarations
                .get(&owner)
                .cloned()
                .unwrap_or_else(|| assembler.input.origin());
            for (figure, value) in figures {
                assembler.reports.note(&origin, || match figure {
                    Figure::Registers(file) => {
                        format!("the count of {file} registers is now {value}")
                    }
                    Figure::Barriers => format!("the count of barriers is now {value}"),
                    Figure::Metadata(key) => format!("the metadata's `{key}` is now {value}"),
                });
            }
        }
    }
}

/// The name of what declares a routine's figures.
pub fn owner(routine: &Routine, family: Family) -> String {
    if family == Family::Nvidia {
        routine.section.name.to_string()
    } else {
        routine.name().into_owned()
    }
}
