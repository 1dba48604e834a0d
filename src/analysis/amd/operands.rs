//! Operands that the encoding can hold but the hardware can't serve, and that llvm-mc refuses.

use super::pipeline::{Class, Group, Unit};
use super::wait_states::traits;
use crate::analysis::amd::registers::VECTOR;
use crate::analysis::check::{Draft, Drafts, ILLEGAL_OPERANDS};
use crate::analysis::facts::{Access, Facts};
use crate::analysis::nodes::Node;
use crate::analysis::program::Program;
use crate::family::Target;

fn fault(facts: &Facts, bus: usize) -> Option<(String, &'static str)> {
    let traits = traits(facts);
    if let Some(rule) = &traits.illegal {
        return Some((rule.to_string(), "choose other operands"));
    }
    if traits.unit == Unit::Matrix
        && let Some((result, addend)) = facts.operand(0).zip(traits.addend)
        && result.len() > 4
        && result != addend
        && result.overlaps(addend)
    {
        return Some((
            "the addend overlaps the result only in part".into(),
            "use the same registers for both, or others",
        ));
    }
    let most = if traits.class == Class::Shift64 { 1 } else { bus };
    let count = usize::from(traits.scalar_sources);
    (count > most && (traits.group != Group::Dual || count > 2)).then(|| {
        (format!("this reads {count} scalar registers and literals, and the constant bus carries {most}"), "move one to a vector register first")
    })
}

pub fn check(program: &Program, target: &Target, drafts: &mut Drafts) {
    let bus = target.figure("constant-bus").map_or(usize::MAX, |count| count as usize);
    for consumer in program.reachable_where(|facts| fault(facts, bus).is_some()) {
        if let Some((message, fix)) = fault(program.nodes.facts(consumer), bus) {
            drafts.add(Draft::at(ILLEGAL_OPERANDS, consumer, message, fix));
        }
    }
    if target.property("hazards").is_some_and(|names| names.contains("shift64")) {
        check_shifts(program, drafts);
    }
}

/// A 64-bit shift on CDNA2 misreads its amount from the last register that the wave has.
fn check_shifts(program: &Program, drafts: &mut Drafts) {
    let accesses = program.reachable().flat_map(|(_, node)| &node.facts.accesses);
    let ends = accesses.map(|access| access.span.end).filter(|&end| end <= VECTOR.start + 256);
    let Some(end) = ends.max().filter(|end| end % 8 == 0) else { return };
    let is_amount = |access: &Access| access.operand == Some(1) && access.span.end == end;
    for (consumer, Node { facts, .. }) in program.reachable() {
        if traits(facts).class == Class::Shift64 && facts.accesses.iter().any(is_amount) {
            let message = "a 64-bit shift misreads its amount from the last register of the last block of eight";
            let fix = "move the amount to a lower register";
            drafts.warn(Draft::at("hazard", consumer, message, fix), 0);
        }
    }
}
