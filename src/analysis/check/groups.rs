//! Itanium: a register that is written, and then read or written again in the same instruction group.

use super::{Draft, Drafts};
use crate::analysis::facts::{Access, Facts, Flow, Guard};
use crate::analysis::program::Program;
use crate::analysis::registers::Span;
use crate::analysis::registers::itanium::{BRANCH, PREDICATES};
use crate::family::Instruction;
use crate::spec::tables::Role;

#[derive(Default)]
pub struct Traits {
    /// Compares of one type may write a predicate together. `or-and` writes its two differently.
    parallel: Option<[Combine; 2]>,
    ignores_guard: bool,
    is_partial: bool,
    is_check_load: bool,
    names_only: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Combine {
    And,
    Or,
}

impl Traits {
    pub fn of(instruction: &Instruction) -> Traits {
        let has = |tag| instruction.tag(tag).is_some();
        Traits {
            parallel: instruction.tag("parallel").map(|kind| match kind {
                "and" => [Combine::And; 2],
                "or" => [Combine::Or; 2],
                _ => [Combine::Or, Combine::And],
            }),
            ignores_guard: has("unconditional"),
            is_partial: has("partial"),
            is_check_load: has("check-load"),
            names_only: has("names-only"),
        }
    }
}

/// The predicate that must be true for the access to happen.
fn condition(facts: &Facts, access: &Access) -> Option<Guard> {
    let always = access.role == Role::Guard || access.writes() && facts.traits.groups.ignores_guard;
    facts.guard.filter(|_| !always)
}

fn combine(facts: &Facts, access: &Access) -> Option<Combine> {
    Some(facts.traits.groups.parallel?[usize::from(access.operand != Some(0))])
}

/// Whether the access is to registers that are checked, and surely to all that it names.
fn is_checked(facts: &Facts, access: &Access) -> bool {
    let traits = &facts.traits.groups;
    let is_masked = traits.is_partial && access.span.len() > 1;
    // A loop branch's own predicate is there for the next group.
    let is_loop_state = facts.flow != Flow::Next && access.writes();
    let is_name = traits.names_only && access.role != Role::Guard;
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
    if access.writes() {
        let together =
            combine(first, write).is_some_and(|how| combine(second, access) == Some(how));
        return !together;
    }
    let is_branch = second.flow != Flow::Next && second.is("control") && access.role == Role::Guard;
    let is_forwarded = is_branch && write.span.overlaps(PREDICATES) && !first.is("float");
    !is_forwarded && !first.traits.groups.is_check_load
}

pub fn check(program: &Program, drafts: &mut Drafts) {
    // This group's writes. Those that conflict are reported and dropped, so few stay for a register.
    let mut written: Vec<(usize, Access)> = Vec::new();
    let mut next = 0;
    for (consumer, node) in program.reachable() {
        let facts = &*node.facts;
        if std::mem::replace(&mut next, consumer + 1) != consumer {
            written.clear();
        }
        let accesses = || facts.accesses.iter().filter(|access| is_checked(facts, access));
        let conflict = accesses().find_map(|access| {
            written.iter().rev().find_map(|(producer, write)| {
                let common = write.span.common(access.span)?;
                let first = (&*program.nodes[*producer].facts, write);
                depends(first, (facts, access)).then_some((*producer, common, access.reads()))
            })
        });
        if let Some((producer, common, reads)) = conflict {
            drafts.add(draft(program, (producer, consumer), common, reads), 0, 0);
            // The fix starts a new group here.
            written.clear();
        }
        for access in accesses().filter(|access| access.writes()) {
            let guard_of = |node: usize| program.nodes[node].facts.guard;
            written.retain(|(node, write)| {
                write.span != access.span || guard_of(*node) != facts.guard
            });
            written.push((consumer, *access));
        }
        // A taken branch ends the group. After one that is not taken, its predicate is false.
        if node.ends_group || !facts.known || facts.flow != Flow::Next && !facts.conditional {
            written.clear();
        } else if facts.flow != Flow::Next && facts.guard.is_some() {
            written.retain(|(node, write)| {
                condition(&program.nodes[*node].facts, write) != facts.guard
            });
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
    Draft {
        kind: "missing-stop",
        producer: Some(producer),
        consumer,
        message: format!("{registers} is {verb} in the instruction group that writes it"),
        fix: "put a stop (`;;`) between the two".into(),
    }
}
