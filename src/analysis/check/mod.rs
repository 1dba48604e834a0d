//! Finds the mistakes that hardware does not report: missing waits, wild branches, undeclared registers.
//!
//! Each check follows every path in the routine, whether or not some input takes it.

mod bounds;
pub(super) mod counters;
mod counts;
pub(super) mod follow;
pub(super) mod nearby;
pub(super) mod repair;

use std::collections::BTreeMap;

use flate2::Crc;
use serde::Serialize;

use self::counts::Counts;
use super::amd::pipeline;
use super::conventions::{Conventions, Examined};
use super::facts::Access;
use super::itanium::groups;
use super::nvidia::timing::{self, Timing};
use super::nvidia::{self, queues};
use super::program::Program;
use super::usage::Usage;
use super::{Analyzer, Routine};
use crate::container::Kernel;
use crate::family::Decoded;

pub(super) use follow::Follower;
pub use repair::{Change, Figure, Repair};

/// The kind of finding for what the reference assembler refuses too.
pub const ILLEGAL_OPERANDS: &str = "illegal-operands";

/// Every kind of finding.
pub const FINDING_KINDS: [&str; 23] = [
    "bad-branch",
    "bad-relocation",
    "barrier-count",
    "clause",
    "hazard",
    "illegal-control",
    ILLEGAL_OPERANDS,
    "limit",
    "metadata",
    "misaligned",
    "missing-stop",
    "missing-wait",
    "never-written",
    "no-end",
    "not-checked",
    "register-count",
    "short-stall",
    "stale-reuse",
    "undeclared",
    "unknown-instruction",
    "unknown-target",
    "wait-states",
    "warpgroup",
];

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
#[derive(Clone, Debug, PartialEq, Eq)]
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
    /// The same as data, if the assembler can do it.
    pub repair: Option<Repair>,
    /// A digest of its kind and its instructions, which stays the same when they move.
    pub fingerprint: u32,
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
        repair: None,
        fingerprint: 0,
    }
}

/// An instruction in a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// As in the listing.
    pub address: u64,
    /// In the default syntax.
    pub text: String,
}

/// What the checks read from an instruction's tags. Those of other families stay at their defaults.
#[derive(Default)]
pub struct Traits {
    pub(super) timing: timing::Traits,
    pub(super) queues: queues::Traits,
    pub(super) sass: nvidia::traits::Traits,
    pub(super) counters: counters::Traits,
    pub(super) pipeline: pipeline::Traits,
    pub(super) groups: groups::Traits,
    /// Whether its number is a new count of registers.
    pub(super) sets_register_count: bool,
    /// Whether it is only ever written to fill the room after a function.
    pads: bool,
    traps: bool,
}

impl Traits {
    pub(super) fn of(
        instruction: &Decoded,
        accesses: &mut [Access],
        conventions: &dyn Conventions,
        timing: Option<&Timing>,
    ) -> Traits {
        let sets_register_count =
            ["sets-register-count", "frame"].iter().any(|tag| instruction.tag(tag).is_some());
        let (pads, traps) = (instruction.tag("pads").is_some(), instruction.tag("traps").is_some());
        let timing = timing.map(|timing| timing.traits(instruction, accesses)).unwrap_or_default();
        let mut traits = Traits { timing, sets_register_count, pads, traps, ..Traits::default() };
        conventions.read_traits(instruction, accesses, &mut traits);
        traits
    }
}

/// A finding whose instructions are indices.
pub struct Draft {
    pub kind: &'static str,
    pub producer: Option<usize>,
    /// Nothing if it is about what the file declares.
    pub consumer: Option<usize>,
    pub message: String,
    pub fix: String,
    pub repair: Option<Repair>,
}

impl Draft {
    pub fn whole(kind: &'static str, message: impl Into<String>, fix: impl Into<String>) -> Draft {
        Draft {
            kind,
            producer: None,
            consumer: None,
            message: message.into(),
            fix: fix.into(),
            repair: None,
        }
    }

    pub fn at(
        kind: &'static str,
        consumer: usize,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Draft {
        Draft { consumer: Some(consumer), ..Draft::whole(kind, message, fix) }
    }

    /// One whose repair is some lines before the consumer. Its fix is spelled once the finding is kept.
    pub fn inserting(
        kind: &'static str,
        consumer: usize,
        message: impl Into<String>,
        repair: Repair,
    ) -> Draft {
        Draft::at(kind, consumer, message, "").repaired_by(repair)
    }

    pub fn after(self, producer: usize) -> Draft {
        Draft { producer: Some(producer), ..self }
    }

    pub fn repaired_by(self, repair: Repair) -> Draft {
        Draft { repair: Some(repair), ..self }
    }

    /// Its consumer, or else the first instruction.
    pub fn node(&self) -> usize {
        self.consumer.unwrap_or(0)
    }
}

/// Keeps one finding for each fix: of those that the same change would cure, the most demanding.
/// A warning has no demand.
#[derive(Default)]
pub struct Drafts(BTreeMap<Cure, (Option<u8>, Draft)>);

/// What findings with one fix share: the consumer, the kind, and the thing waited for.
type Cure = (Option<usize>, &'static str, u8);

impl Drafts {
    pub fn into_all(self) -> impl Iterator<Item = Draft> {
        self.0.into_values().map(|(_, draft)| draft)
    }

    /// Adds an error that needs neither a resource nor a demand to tell it from others.
    pub fn add(&mut self, draft: Draft) {
        self.keep(draft, 0, Some(0));
    }

    pub fn warn(&mut self, draft: Draft, resource: u8) {
        self.keep(draft, resource, None);
    }

    /// `resource` tells apart the things that one instruction may have to wait for.
    pub fn keep(&mut self, draft: Draft, resource: u8, demand: Option<u8>) {
        let key = (draft.consumer, draft.kind, resource);
        if self.0.get(&key).is_none_or(|(kept, _)| *kept < demand) {
            self.0.insert(key, (demand, draft));
        }
    }
}

impl Analyzer<'_> {
    fn drafts(&mut self, program: &Program, kernel: Option<&Kernel>) -> Drafts {
        let (mut drafts, target) = (Drafts::default(), self.target);
        bounds::check_decoded(program, &mut drafts);
        bounds::check_branches(program, &mut drafts);
        bounds::check_end(program, &mut drafts);
        bounds::check_relocations(program, &mut drafts);
        let own = &Usage::of(program);
        // The linker gives a kernel what its callees need.
        let is_linked = program.routine.object.is_some_and(|object| !object.relocatable);
        let callees = &if kernel.is_some() && is_linked {
            self.usage_of_callees(program.routine, own)
        } else {
            Vec::new()
        };
        let timing = self.timing();
        let examined = Examined { program, target, kernel, timing: timing.as_deref() };
        Counts { examined, own, callees }.check(&mut drafts);
        self.conventions.check(examined, &mut drafts);
        drafts
    }

    /// `kernel` is what the file declares for the routine. The errors come first, and each sort is in the
    /// order of its consumers.
    pub fn check(&mut self, routine: &Routine, kernel: Option<&Kernel>) -> Vec<Finding> {
        self.timing();
        let program = self.program(routine);
        let drafts = self.drafts(&program, kernel).0.into_values();
        let mut findings: Vec<Finding> =
            drafts.map(|(demand, draft)| self.finding(&program, demand, draft)).collect();
        findings.sort_by_key(|finding| finding.severity);
        findings
    }

    fn finding(&mut self, program: &Program, demand: Option<u8>, draft: Draft) -> Finding {
        let mut crc = Crc::new();
        crc.update(draft.kind.as_bytes());
        if draft.consumer.is_none() {
            crc.update(draft.message.as_bytes());
        }
        let fix = match &draft.repair {
            Some(repair) if draft.fix.is_empty() => {
                let lines = repair::lines(&[repair], self.target).join("` and `");
                format!("put `{lines}` before the consumer")
            }
            _ => draft.fix,
        };
        let mut place = |index: usize| {
            let node = program.nodes.at(index);
            let decoded = self.printer.decode(program.routine.code(), node.offset, 0);
            // Numbers are left out, since some are addresses.
            crc.update(decoded.mnemonic().unwrap_or("").as_bytes());
            // A source keeps this digest, so it takes registers by their names and not by our own numbering.
            for run in decoded.reads().chain(decoded.writes()) {
                crc.update(run.to_string().as_bytes());
            }
            Place {
                address: program.address(index),
                text: self.spell(program.routine, node.offset).into(),
            }
        };
        let [producer, consumer] =
            [draft.producer, draft.consumer].map(|node| node.map(&mut place));
        Finding {
            severity: if demand.is_some() { Severity::Error } else { Severity::Warning },
            kind: draft.kind,
            message: draft.message,
            producer,
            consumer,
            fix,
            repair: draft.repair,
            fingerprint: crc.sum(),
        }
    }

    /// The changes to the source that repair the findings of the kinds that are `wanted`, each with the offset of
    /// its instruction. It may take several rounds of them. With `is_sparing`, those are fewer in all.
    pub fn changes(
        &mut self,
        routine: &Routine,
        wanted: impl Fn(&str) -> bool,
        is_sparing: bool,
    ) -> Vec<(usize, Change)> {
        self.timing();
        let program = self.program(routine);
        let drafts = self.drafts(&program, None).into_all();
        let drafts: Vec<Draft> = drafts.filter(|draft| wanted(draft.kind)).collect();
        let drafts = if is_sparing { repair::sparing(&program, drafts) } else { drafts };
        let changes = repair::changes(&program, self.target, &drafts).into_iter();
        changes.map(|(node, change)| (program.nodes.offsets[node], change)).collect()
    }
}
