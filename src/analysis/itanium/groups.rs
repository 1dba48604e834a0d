//! Itanium: a register that is written, and then read or written again in the same instruction group.

use std::collections::BTreeMap;

use super::{BRANCH, PREDICATES};
use crate::analysis::check::{Draft, Drafts, Repair};
use crate::analysis::facts::{Access, Facts, Flow, Guard};
use crate::analysis::program::Program;
use crate::analysis::registers::Span;
use crate::family::Decoded;
use crate::family::itanium::{Conduct, GroupAccess, Unit};
use crate::spec::tables::Role;

#[derive(Default)]
pub struct Traits {
    conduct: Conduct,
    is_partial: bool,
}

impl Traits {
    pub fn of(instruction: &Decoded) -> Traits {
        Traits {
            conduct: Conduct::of(Unit::of(&instruction.word), |name| instruction.tag(name)),
            is_partial: instruction.tag("partial").is_some(),
        }
    }
}

/// The predicate that must be true for the access to happen.
fn condition(facts: &Facts, access: &Access) -> Option<Guard> {
    let always =
        access.role == Role::Guard || access.writes() && facts.traits.groups.conduct.ignores_guard;
    facts.guard.filter(|_| !always)
}

fn in_group(facts: &Facts, access: &Access) -> GroupAccess {
    GroupAccess { by: facts.traits.groups.conduct, is_first_operand: access.operand == Some(0) }
}

/// Whether the access is to registers that are checked, and surely to all that it names.
fn is_checked(facts: &Facts, access: &Access) -> bool {
    let traits = &facts.traits.groups;
    let is_masked = traits.is_partial && access.span.len() > 1;
    // A loop branch's own predicate is there for the next group.
    let is_loop_state = facts.flow != Flow::Next && access.writes();
    let is_name = traits.conduct.names_only && access.role != Role::Guard;
    !(access.span.overlaps(BRANCH) || is_masked || is_loop_state || is_name)
}

/// Whether the later access may not follow the write in one group.
fn depends((first, write): (&Facts, &Access), (second, access): (&Facts, &Access)) -> bool {
    // Two different predicates are taken to exclude each other.
    if let (Some(a), Some(b)) = (condition(first, write), condition(second, access))
        && a != b
    {
        return false;
    }
    let (earlier, later) = (in_group(first, write), in_group(second, access));
    match access.writes() {
        true => !earlier.allows_write(&later),
        false => !earlier.allows_read(&later.by, write.span.overlaps(PREDICATES)),
    }
}

/// What an instruction group has done so far.
#[derive(Default)]
struct Group {
    /// The last write of each register under each guard.
    writes: BTreeMap<(u16, Option<Guard>), (usize, Access)>,
    /// For each guard, the last branch that showed it to be false by not being taken.
    refuted: BTreeMap<Guard, usize>,
}

impl Group {
    /// The last write that an access may not follow, and the registers that the two share.
    fn conflict(&self, program: &Program, later: (&Facts, &Access)) -> Option<(usize, Span)> {
        let span = later.1.span;
        let writes = self.writes.range((span.start, None)..(span.end, None));
        let conflicts = writes.map(|(_, write)| write).filter(|(producer, write)| {
            let facts = program.nodes.facts(*producer);
            let refuted = condition(facts, write).and_then(|guard| self.refuted.get(&guard));
            refuted.is_none_or(|branch| branch < producer) && depends((facts, write), later)
        });
        let (producer, write) = conflicts.max_by_key(|(producer, _)| producer)?;
        Some((*producer, write.span.common(span)?))
    }
}

pub fn check(program: &Program, drafts: &mut Drafts) {
    let (mut group, mut next) = (Group::default(), 0);
    for (consumer, node) in program.reachable() {
        let facts = node.facts;
        if std::mem::replace(&mut next, consumer + 1) != consumer {
            group = Group::default();
        }
        let accesses = || facts.accesses.iter().filter(|access| is_checked(facts, access));
        let conflict = accesses()
            .find_map(|access| Some((group.conflict(program, (facts, access))?, access.reads())));
        if let Some(((producer, common), reads)) = conflict {
            drafts.add(draft(program, (producer, consumer), common, reads));
            // The fix starts a new group here.
            group = Group::default();
        }
        // A taken branch ends the group.
        if program.nodes.stops[consumer]
            || !facts.known
            || facts.flow != Flow::Next && !facts.conditional
        {
            group = Group::default();
            continue;
        }
        for &access in accesses().filter(|access| access.writes()) {
            let registers = access.span.start..access.span.end;
            group.writes.extend(registers.map(|at| ((at, facts.guard), (consumer, access))));
        }
        if let Some(guard) = facts.guard.filter(|_| facts.flow != Flow::Next) {
            group.refuted.insert(guard, consumer);
        }
    }
}

fn draft(
    program: &Program,
    (producer, consumer): (usize, usize),
    span: Span,
    reads: bool,
) -> Draft {
    let (registers, verb) =
        (program.files.name(span), if reads { "read" } else { "written again" });
    let message = format!("{registers} is {verb} in the instruction group that writes it");
    Draft::at("missing-stop", consumer, message, "put a stop (`;;`) between the two")
        .after(producer)
        .repaired_by(Repair::Stop)
}
