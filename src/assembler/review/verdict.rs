//! Decides which findings are errors and which are warnings, and points each at its line.

use super::Review;
use super::amend::owner;
use crate::analysis::{Figure, Finding, ILLEGAL_OPERANDS, Repair, Routine, Severity, Subject};
use crate::assembler::Format;
use crate::assembler::diagnostic::{Origin, Problem};
use crate::display::printable;

impl Review<'_, '_> {
    pub(super) fn judge(&mut self, subject: &Subject) {
        let (checks, mut kept) = (&self.assembler.options.checks, Vec::new());
        let routines = self.changed(subject);
        for routine in &routines {
            let mut findings = self.analyzer.check(routine, subject.kernel(routine));
            findings.retain(|finding| !checks.allows(finding.kind));
            let mut original = self
                .assembler
                .ledger
                .originals
                .get(&*routine.name())
                .map(|original| original.findings.clone())
                .unwrap_or_default();
            let (old, new): (Vec<_>, Vec<_>) = findings.into_iter().partition(|finding| {
                let count = original.get_mut(&finding.fingerprint).filter(|count| **count > 0);
                count.map(|count| *count -= 1).is_some()
            });
            let findings =
                if checks.fix || checks.strict { [&old[..], &new].concat() } else { new.clone() };
            self.repair(routine, &findings);
            kept.extend(
                if checks.strict { findings } else { new }
                    .into_iter()
                    .map(|finding| (routine, finding)),
            );
        }
        if self.is_amended {
            return;
        }
        kept.sort_by_key(|(_, finding)| finding.severity);
        for (routine, finding) in kept {
            let is_error = self.is_error(routine, &finding);
            if is_error && !self.assembler.reports.has_enough_errors() {
                let problem = self.problem(routine, &finding);
                self.assembler.report(problem);
            } else if !is_error && !self.assembler.reports.has_enough_warnings() {
                let problem = self.problem(routine, &finding);
                self.assembler.warn_of(&problem);
            }
        }
    }

    fn is_error(&self, routine: &Routine, finding: &Finding) -> bool {
        let assembler = &*self.assembler;
        let is_refused_by_llvm = || {
            finding.kind == ILLEGAL_OPERANDS
                && self
                    .origin(routine, finding.consumer.as_ref().map(|place| place.address))
                    .is_some()
        };
        finding.severity == Severity::Error
            && match assembler.format {
                _ if assembler.options.checks.strict || !assembler.ledger.originals.is_empty() => {
                    true
                }
                // Without a record of the original's findings, only a count can be laid to the edit.
                Format::Described if assembler.description.has_original() => {
                    finding.kind == "register-count"
                }
                _ => assembler.dialect().is_always_checked() || is_refused_by_llvm(),
            }
    }

    fn origin(&self, routine: &Routine, address: Option<u64>) -> Option<Origin> {
        Some(
            self.places
                .at(routine, address?.wrapping_sub(routine.section.address) as usize)?
                .origin(),
        )
    }

    fn problem(&self, routine: &Routine, finding: &Finding) -> Problem {
        let (assembler, family) = (&*self.assembler, self.assembler.family);
        let [producer, consumer] = [&finding.producer, &finding.consumer]
            .map(|place| self.origin(routine, place.as_ref().map(|place| place.address)));
        let declaration = assembler.ledger.declarations.get(&owner(routine, family));
        let place = match (&consumer, &finding.consumer) {
            (None, Some(place)) => {
                format!("at {:#x} in `{}`, ", place.address, printable(&routine.name()))
            }
            _ => String::new(),
        };
        let origin =
            consumer.as_ref().or(declaration).cloned().unwrap_or_else(|| assembler.input.origin());
        let mut problem =
            Problem::from(&origin, format!("{place}{} [{}]", finding.message, finding.kind));
        if let Some(producer) = producer {
            problem = problem.with_note("the other instruction", producer);
        } else if let Some((declaration, Some(Repair::Raise(Figure::Registers(_), _)))) =
            declaration.filter(|_| consumer.is_some()).zip(Some(&finding.repair))
        {
            problem = problem.with_note("the count is declared here", declaration.clone());
        }
        let offer = if finding.repair.is_some() && !assembler.options.checks.fix {
            "; `--fix` does that"
        } else {
            ""
        };
        problem.with_help(format!("{}{offer}", finding.fix))
    }
}
