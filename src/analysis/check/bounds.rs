//! Bytes that are no instruction, and branches, ends and relocations that miss one.

use super::{Draft, Drafts};
use crate::analysis::facts::Flow;
use crate::analysis::nodes::{Junction, Node};
use crate::analysis::program::Program;

/// Reports each run of bytes that can be reached, and of which nothing is known.
pub fn check_decoded(program: &Program, drafts: &mut Drafts) {
    for run in program.reachable_where(|facts| !facts.known).chunk_by(|a, b| a + 1 == *b) {
        let bytes = program.end_of(run[run.len() - 1]) - program.nodes.offsets[run[0]];
        let message = match bytes {
            1 => "1 byte that can be reached is no known instruction".into(),
            _ => format!("{bytes} bytes that can be reached are no known instruction"),
        };
        let fix = "branch around data, or check that this is the code's target";
        drafts.add(Draft::at("unknown-instruction", run[0], message, fix));
    }
}

pub fn check_branches(program: &Program, drafts: &mut Drafts) {
    let (routine, section) = (program.routine, program.routine.section);
    for &Junction { node: consumer, target, named } in &program.nodes.junctions {
        let (Some(target), None) = (target, named) else { continue };
        let flow = program.nodes.facts(consumer).flow;
        if !matches!(flow, Flow::Jump | Flow::Call)
            || !program.graph.block_with(consumer).is_reachable()
        {
            continue;
        }
        let offset = usize::try_from(target.wrapping_sub(section.address)).unwrap_or(usize::MAX);
        let mut producer = None;
        let message = if routine.range.contains(&offset) {
            producer = Some(program.nodes.holding(offset));
            format!("the branch to {target:#x} lands in the middle of an instruction")
        } else if offset >= section.bytes.len() && flow == Flow::Jump && routine.is_kernel() {
            format!("the branch to {target:#x} leaves the code")
        } else {
            continue;
        };
        let fix = "branch to a label, and let the assembler work out the distance";
        drafts.add(Draft { producer, ..Draft::at("bad-branch", consumer, message, fix) });
    }
}

pub fn check_end(program: &Program, drafts: &mut Drafts) {
    if program.routine.function.is_none() || !program.conventions.functions_must_end() {
        return;
    }
    let goes_on = |(index, node): &(usize, Node)| {
        let is_last = index + 1 == program.nodes.len()
            && (node.facts.flow == Flow::Next || node.facts.conditional);
        node.facts.known && is_last || node.facts.traits.pads
    };
    let Some((end, _)) = program.reachable().find(goes_on) else { return };
    let first = program.graph.block_with(end).nodes.start;
    // A compiler writes nothing after a trap, or after a call that never returns.
    let follows_call =
        first.checked_sub(1).is_some_and(|before| program.nodes.facts(before).flow == Flow::Call);
    if follows_call || (first..=end).any(|node| program.nodes.facts(node).traits.traps) {
        return;
    }
    let last = (first..=end)
        .rfind(|&node| !program.nodes.facts(node).accesses.is_empty())
        .unwrap_or(first);
    let message = "the code runs on past the end of its function";
    drafts.add(Draft::at("no-end", last, message, "end it with an exit, a return or a branch"));
}

/// A relocation needs a field to fill in, and so tells when its label has been left on another instruction.
pub fn check_relocations(program: &Program, drafts: &mut Drafts) {
    for relocation in program.routine.relocations() {
        let consumer = program.nodes.holding(relocation.offset as usize);
        let node = program.nodes.at(consumer);
        if node.facts.known
            && !program.conventions.takes_relocation(program, consumer, relocation)
            && program.graph.block_with(consumer).is_reachable()
        {
            let message = "a relocation applies to this instruction, which has no field for it";
            let fix = "keep each `.Li` label on the line of its own instruction";
            drafts.add(Draft::at("bad-relocation", consumer, message, fix));
        }
    }
}
