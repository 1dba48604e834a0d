//! SASS: an instruction that starts while a variable-latency one still holds something that it needs.
//!
//! Where other waits make that safe but ptxas would still wait, it is a warning.

use std::ops::ControlFlow::{self, Break, Continue};

use super::holds::{Claim, Held, Hold, Step, Waits};
use super::queues::BARRIERS;
use crate::analysis::check::follow::Follower;
use crate::analysis::check::{Draft, Drafts, Repair};
use crate::analysis::facts::{Access, Flow, Guard};
use crate::analysis::program::Program;
use crate::analysis::registers::{Files, Set, Span};

/// Past this many errors in a routine, a hold is followed only to its first. Each could reach all the code.
const THOROUGH_ERRORS: usize = 10_000;

/// How an instruction comes too early.
#[derive(Clone, Copy)]
enum Clash {
    /// It hands the registers to another function, which knows nothing of what is pending.
    Leaves(Span),
    /// It must come after the fence or setup that this names.
    Passes(&'static str),
    OverwritesSource(Span),
    OverwritesResult(Span),
    Reads(Span),
}

impl Clash {
    fn subject(self, files: &Files) -> String {
        match self {
            Clash::Passes(what) => what.into(),
            Clash::Leaves(span)
            | Clash::OverwritesSource(span)
            | Clash::OverwritesResult(span)
            | Clash::Reads(span) => files.name(span),
        }
    }

    /// What goes wrong, and its rank among the clashes that one wait would cure.
    fn mistake(self, files: &Files) -> (String, u8) {
        let (fate, rank) = match self {
            Clash::Leaves(_) => ("is still in use at a call or return", 0),
            Clash::Passes(what) => return (format!("this may run before {what} has finished"), 1),
            Clash::OverwritesSource(_) => ("is overwritten before it has been read", 2),
            Clash::OverwritesResult(_) => ("is overwritten while a write is pending", 2),
            Clash::Reads(_) => ("is read before it has been written", 3),
        };
        (format!("{} {fate}", self.subject(files)), rank)
    }
}

fn fix(claim: &Claim, hold: &Hold) -> String {
    match (hold.barrier, claim.is_source()) {
        (Some(barrier), _) => format!("make the consumer wait for barrier {barrier}"),
        (None, false) => "give the producer a write barrier, and wait for it".into(),
        (None, true) => "give the producer a read barrier, and wait for it".into(),
    }
}

/// Follows the holds that have one claim.
struct Checker<'a> {
    program: &'a Program<'a>,
    steps: &'a [Step<'a>],
    claim: Claim,
}

impl Checker<'_> {
    /// Whether any instruction could clash with the claim. One is most likely soon after an origin.
    fn has_rival(&self, origin: usize) -> bool {
        let mut all = (origin..self.steps.len()).chain(0..origin);
        all.any(|at| self.claim.may_concern(&self.steps[at]) && self.clash(at).is_some())
    }

    fn clash(&self, consumer: usize) -> Option<Clash> {
        let (claim, step) = (&self.claim, &self.steps[consumer]);
        let (facts, traits) = (step.facts, &step.facts.traits.queues);
        let registers = match claim.held {
            Held::Result(registers) | Held::Source(registers) => registers,
            // ptxas lets a fence follow one of its own kind with no wait.
            Held::Memory => {
                return (traits.is_fenced && !claim.precedes(step))
                    .then_some(Clash::Passes("the fence"));
            }
            Held::Setup => return traits.is_block_barrier.then_some(Clash::Passes("the setup")),
        };
        let common = |access: &Access| access.span.common(registers);
        let read = if claim.is_source() { None } else { facts.reads().find_map(common) };
        match (read, facts.writes().find_map(common)) {
            (Some(span), _) => Some(Clash::Reads(span)),
            (_, Some(_)) if claim.yields_to(step) => None,
            (_, Some(span)) if claim.is_source() => Some(Clash::OverwritesSource(span)),
            (_, Some(span)) => Some(Clash::OverwritesResult(span)),
            _ => self.program.changes_function(consumer).then_some(Clash::Leaves(registers)),
        }
    }

    /// Why a clash does no harm as far as is known, if that is so.
    fn excuse(&self, hold: &Hold, consumer: usize, clash: Clash) -> Option<&'static str> {
        match clash {
            _ if hold.is_implied => Some("a wait for something later shows that it is done"),
            Clash::OverwritesSource(_) | Clash::OverwritesResult(_)
                if self.claim.precedes(&self.steps[consumer]) =>
            {
                Some("the two keep their order")
            }
            Clash::Leaves(_) if self.program.callee(consumer).is_some() => {
                Some("the callee is checked too")
            }
            _ => None,
        }
    }

    /// Reports any clash with an instruction. If the hold need not be followed past that, it breaks with
    /// whether that is an error.
    fn report(
        &self,
        (producer, consumer): (usize, usize),
        hold: &Hold,
        drafts: &mut Drafts,
    ) -> ControlFlow<bool> {
        let Some(clash) = self.clash(consumer) else { return Continue(()) };
        let guard = self.steps[consumer].facts.guard;
        let is_excluded = hold.guard.is_some() && hold.guard == guard.map(Guard::opposite);
        // ptxas loads the stack pointer with no barrier where nothing uses it.
        if is_excluded || hold.barrier.is_none() && matches!(clash, Clash::Leaves(_)) {
            return Continue(());
        }
        let resource = hold.barrier.unwrap_or(BARRIERS);
        let fix = fix(&self.claim, hold);
        let repair =
            Repair::Barrier { barrier: hold.barrier, is_for_source: self.claim.is_source() };
        let draft = |message| {
            Draft::at("missing-wait", consumer, message, fix).after(producer).repaired_by(repair)
        };
        let Some(excuse) = self.excuse(hold, consumer, clash) else {
            let (message, rank) = clash.mistake(&self.program.files);
            drafts.keep(draft(message), resource, Some(rank));
            return Break(true);
        };
        let subject = clash.subject(&self.program.files);
        let message = format!("ptxas would wait for {subject} here, though {excuse}");
        drafts.warn(draft(message), resource);
        if hold.is_implied { Break(false) } else { Continue(()) }
    }
}

pub fn check(program: &Program, drafts: &mut Drafts) {
    let steps: Vec<_> = program.nodes.iter().map(Step::of).collect();
    let waits = Waits::of(&steps);
    let mut taken: Vec<_> = (program.reachable())
        .flat_map(|(index, node)| {
            Hold::all(node, waits).map(move |(claim, hold)| (claim, index, hold))
        })
        .collect();
    taken.sort_unstable();
    let written = Set::of_all(steps.iter().flat_map(|step| step.facts.writes()));
    // A call or a return may touch any register.
    let leaves = steps.iter().any(|step| matches!(step.facts.flow, Flow::Call | Flow::Return));
    let (mut checkers, mut origins) = (Vec::new(), Vec::new());
    for alike in taken.chunk_by(|a, b| a.0 == b.0) {
        let checker = Checker { program, steps: &steps, claim: alike[0].0 };
        let is_safe = matches!(checker.claim.held, Held::Source(span) if !written.overlaps(span));
        if (leaves || !is_safe) && checker.has_rival(alike[0].1 + 1) {
            origins.extend(alike.iter().map(|&(_, origin, hold)| (checkers.len(), origin, hold)));
            checkers.push(checker);
        }
    }
    let (mut errors, mut failed_claim) = (0, vec![None; steps.len()]);
    Follower::new(program).follow_groups(origins, |number, producer, consumer, hold| {
        let (checker, step) = (&checkers[number], &steps[consumer]);
        let claim = &checker.claim;
        if errors > THOROUGH_ERRORS && failed_claim[producer] == Some(number) {
            return Break(());
        }
        hold.wait(claim, step)?;
        if claim.may_concern(step)
            && let Break(is_error) = checker.report((producer, consumer), hold, drafts)
        {
            if is_error {
                (errors, failed_claim[producer]) = (errors + 1, Some(number));
            }
            return Break(());
        }
        hold.pass(claim, step)
    });
}
