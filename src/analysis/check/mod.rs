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
use crate::family::{Family, Instruction};

/// What is wrong with a function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Report {
    /// Ordered by the consumer's address.
    pub findings: Vec<Finding>,
    /// Code that is right as far as is known, but relies on more than compiled code does.
    pub warnings: Vec<Finding>,
    /// Bytes that can be reached but are no instruction, and so were not checked.
    pub unknown: usize,
}

/// One mistake.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// `missing-wait`, `wait-states`, `missing-stop`, `bad-branch` or `register-count`.
    pub kind: &'static str,
    /// What goes wrong.
    pub message: String,
    /// The earlier instruction, if it takes two.
    pub producer: Option<Place>,
    /// The instruction at which it goes wrong.
    pub consumer: Place,
    /// What would put it right.
    pub fix: String,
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
    pub(super) fn of(instruction: &Instruction, accesses: &[Access], family: Family) -> Traits {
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
    pub fn check(&mut self, routine: &Routine, declared: &[(&str, u64)]) -> Report {
        let program = self.program(routine);
        let mut drafts = Drafts::default();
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
        let unknown = program.reachable().filter(|(_, node)| !node.facts.known);
        let unknown = unknown.map(|(index, node)| program.end_of(index) - node.offset).sum();
        let mut report = Report { unknown, ..Report::default() };
        for (demand, draft) in drafts.0.into_values() {
            let list = if demand.is_some() { &mut report.findings } else { &mut report.warnings };
            list.push(Finding {
                kind: draft.kind,
                message: draft.message,
                producer: draft.producer.map(&mut place),
                consumer: place(draft.consumer),
                fix: draft.fix,
            });
        }
        report
    }
}
