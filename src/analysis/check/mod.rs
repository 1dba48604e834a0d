//! Finds the mistakes that hardware does not report: missing waits, wild branches, undeclared registers.
//!
//! Each check follows every path in the routine, whether or not some input takes it.

mod barriers;
mod bounds;
mod copies;
mod counters;
mod follow;
mod groups;
mod holds;
mod pipeline;
mod queues;
mod wait_states;

use std::collections::BTreeMap;

use serde::Serialize;

use super::facts::Access;
use super::{Analyzer, Routine};
use crate::family::{Decoded, Family};

/// How sure it is that a finding is a mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The code is wrong, or could not be checked.
    Error,
    /// The code is right as far as is known, but relies on more than compiled code does.
    Warning,
}

/// One mistake.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub severity: Severity,
    /// Such as `missing-wait`. The manual lists them.
    pub kind: &'static str,
    /// What goes wrong.
    pub message: String,
    /// The earlier instruction, if it takes two.
    pub producer: Option<Place>,
    /// The instruction at which it goes wrong, unless it is about a whole code object.
    pub consumer: Option<Place>,
    /// What would put it right.
    pub fix: String,
}

/// The finding for machine code that there is no spec for.
pub fn unknown_target(name: &str) -> Finding {
    Finding {
        severity: Severity::Error,
        kind: "unknown-target",
        message: format!("the code for {name} was not checked, since there is no spec for it"),
        producer: None,
        consumer: None,
        fix: "choose another target to check, or give a spec for this one".into(),
    }
}

/// An instruction in a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Place {
    /// As in the listing.
    pub address: u64,
    /// In the default syntax.
    pub text: String,
}

/// What the checks read from an instruction's tags. Those of other families stay at their defaults.
#[derive(Default)]
pub struct Traits {
    queues: queues::Traits,
    counters: counters::Traits,
    pipeline: pipeline::Traits,
    groups: groups::Traits,
    /// Whether its number is a new count of registers.
    sets_register_count: bool,
}

impl Traits {
    pub(super) fn of(instruction: &Decoded, accesses: &[Access], family: Family) -> Traits {
        let sets_register_count =
            ["sets-register-count", "frame"].iter().any(|tag| instruction.tag(tag).is_some());
        let mut traits = Traits { sets_register_count, ..Traits::default() };
        match family {
            Family::Nvidia => traits.queues = queues::Traits::of(instruction, accesses),
            Family::Amd => {
                traits.counters = counters::Traits::of(instruction);
                traits.pipeline = pipeline::Traits::of(instruction, accesses);
            }
            Family::Agx => traits.counters = counters::Traits::of(instruction),
            Family::Itanium => traits.groups = groups::Traits::of(instruction),
            Family::Plain => {}
        }
        traits
    }
}

/// A finding whose instructions are indices.
struct Draft {
    kind: &'static str,
    producer: Option<usize>,
    consumer: usize,
    message: String,
    fix: String,
}

/// Keeps one finding for each fix: of those that the same change would cure, the most demanding.
/// A warning has no demand.
#[derive(Default)]
struct Drafts(BTreeMap<(usize, &'static str, u8), (Option<u8>, Draft)>);

impl Drafts {
    /// `resource` tells apart the things that one instruction may have to wait for.
    fn add(&mut self, draft: Draft, resource: u8, demand: u8) {
        self.keep(draft, resource, Some(demand));
    }

    fn warn(&mut self, draft: Draft, resource: u8) {
        self.keep(draft, resource, None);
    }

    fn keep(&mut self, draft: Draft, resource: u8, demand: Option<u8>) {
        let key = (draft.consumer, draft.kind, resource);
        if self.0.get(&key).is_none_or(|(kept, _)| *kept < demand) {
            self.0.insert(key, (demand, draft));
        }
    }
}

impl Analyzer<'_> {
    /// `declared` has the number of registers that the kernel is given, for each file by its name.
    /// The errors come first, and each sort is in the order of its consumers.
    pub fn check(&mut self, routine: &Routine, declared: &[(&str, u64)]) -> Vec<Finding> {
        let program = self.program(routine);
        let mut drafts = Drafts::default();
        bounds::check_decoded(&program, &mut drafts);
        bounds::check_branches(&program, &mut drafts);
        let chip = wait_states::Chip::named(self.target.name());
        bounds::check_registers(&program, chip, declared, &mut drafts);
        match program.family {
            Family::Nvidia => {
                barriers::check(&program, &mut drafts);
                copies::check(&program, &mut drafts);
            }
            Family::Amd => {
                counters::check(&program, chip, &mut drafts);
                chip.inspect(|&chip| wait_states::check(&program, chip, &mut drafts));
            }
            Family::Agx => counters::check(&program, None, &mut drafts),
            Family::Itanium => groups::check(&program, &mut drafts),
            Family::Plain => {}
        }
        let mut place = |node: usize| Place {
            address: program.address(node),
            text: self.spell(routine, program.nodes[node].offset).into(),
        };
        let finding = |(demand, draft): (Option<u8>, Draft)| Finding {
            severity: if demand.is_some() { Severity::Error } else { Severity::Warning },
            kind: draft.kind,
            message: draft.message,
            producer: draft.producer.map(&mut place),
            consumer: Some(place(draft.consumer)),
            fix: draft.fix,
        };
        let mut findings: Vec<Finding> = drafts.0.into_values().map(finding).collect();
        findings.sort_by_key(|finding| finding.severity);
        findings
    }
}
