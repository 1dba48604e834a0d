//! Bytes that are no instruction, and branches, ends and relocations that miss one.

use super::{Draft, Drafts};
use crate::analysis::facts::Flow;
use crate::analysis::idioms::PcRelative;
use crate::analysis::program::{Node, Program};
use crate::family::Family;

/// Reports each run of bytes that can be reached, and of which nothing is known.
pub fn check_decoded(program: &Program, drafts: &mut Drafts) {
    let unknown = program.reachable().filter(|(_, node)| !node.facts.known);
    let unknown: Vec<usize> = unknown.map(|(index, _)| index).collect();
    for run in unknown.chunk_by(|a, b| a + 1 == *b) {
        let bytes = program.end_of(run[run.len() - 1]) - program.nodes[run[0]].offset;
        let message = match bytes {
            1 => "1 byte that can be reached is no known instruction".into(),
            _ => format!("{bytes} bytes that can be reached are no known instruction"),
        };
        let draft = Draft::at(
            "unknown-instruction",
            run[0],
            message,
            "branch around data, or check that this is the code's target",
        );
        drafts.add(draft, 0, 0);
    }
}

pub fn check_branches(program: &Program, drafts: &mut Drafts) {
    let (routine, section) = (program.routine, program.routine.section);
    for (consumer, node) in program.reachable() {
        let (Flow::Jump | Flow::Call, Some(target)) = (node.facts.flow, node.target) else {
            continue;
        };
        let offset = usize::try_from(target.wrapping_sub(section.address)).unwrap_or(usize::MAX);
        let mut producer = None;
        let message = if routine.range.contains(&offset) {
            let hit = program.nodes.partition_point(|node| node.offset <= offset) - 1;
            if program.nodes[hit].offset == offset {
                continue;
            }
            producer = Some(hit);
            format!("the branch to {target:#x} lands in the middle of an instruction")
        } else if offset >= section.bytes.len()
            && node.facts.flow == Flow::Jump
            && routine.function.is_some_and(|function| function.is_kernel)
        {
            format!("the branch to {target:#x} leaves the code")
        } else {
            continue;
        };
        let draft = Draft::at(
            "bad-branch",
            consumer,
            message,
            "branch to a label, and let the assembler work out the distance",
        );
        drafts.add(Draft { producer, ..draft }, 0, 0);
    }
}

/// A GPU function must end, since what follows it is padding or another function.
pub fn check_end(program: &Program, drafts: &mut Drafts) {
    if program.routine.function.is_none() || !matches!(program.family, Family::Nvidia | Family::Amd)
    {
        return;
    }
    let goes_on = |(index, node): &(usize, &Node)| {
        let is_last = index + 1 == program.nodes.len()
            && (node.facts.flow == Flow::Next || node.facts.conditional);
        node.facts.known && is_last || node.facts.traits.pads
    };
    let Some((end, _)) = program.reachable().find(goes_on) else { return };
    let block = &program.nodes[program.graph.blocks[program.graph.block_of(end)].nodes.start..=end];
    let first = end + 1 - block.len();
    // A compiler writes nothing after a trap, or after a call that never returns.
    let follows_call =
        first.checked_sub(1).is_some_and(|before| program.nodes[before].facts.flow == Flow::Call);
    if follows_call || block.iter().any(|node| node.facts.traits.traps) {
        return;
    }
    let last = (first..=end)
        .rfind(|&node| !program.nodes[node].facts.accesses.is_empty())
        .unwrap_or(first);
    drafts.add(
        Draft::at(
            "no-end",
            last,
            "the code runs on past the end of its function",
            "end it with an exit, a return or a branch",
        ),
        0,
        0,
    );
}

/// A relocation needs a field to fill in, and so tells when its label has been left on another instruction.
pub fn check_relocations(program: &Program, drafts: &mut Drafts) {
    let (routine, family) = (program.routine, program.family);
    let relocations =
        routine.section.relocations_in(routine.range.start as u64..routine.range.end as u64);
    for relocation in relocations.iter().filter(|_| matches!(family, Family::Nvidia | Family::Amd))
    {
        let consumer =
            program.nodes.partition_point(|node| node.offset as u64 <= relocation.offset) - 1;
        let node = &program.nodes[consumer];
        let within = relocation.offset as usize - node.offset;
        let has_field = match family {
            Family::Amd => {
                within > 0
                    && node.offset + within + relocation.literal_len() == program.end_of(consumer)
            }
            _ => {
                node.facts.traits.has_number
                    || node.facts.flow == Flow::Call
                    || !relocation.fills_field()
            }
        };
        if node.facts.known
            && !has_field
            && program.graph.blocks[program.graph.block_of(consumer)].is_reachable()
        {
            let message = "a relocation applies to this instruction, which has no field for it";
            drafts.add(
                Draft::at(
                    "bad-relocation",
                    consumer,
                    message,
                    "keep each `.Li` label on the line of its own instruction",
                ),
                0,
                0,
            );
        }
    }
    let starts = (0..program.nodes.len())
        .filter(|_| routine.object.is_some_and(|object| object.relocatable));
    for (start, found) in
        starts.filter_map(|start| Some((start, PcRelative::at(routine, &program.nodes, start)?)))
    {
        if found.adds[0] != start && found.address == Some(program.address(start + 1)) {
            let message = "this adds nothing to the program counter, and no relocation fills it in";
            drafts.add(
                Draft::at(
                    "bad-relocation",
                    found.adds[0],
                    message,
                    "reuse the address that the original sequence computes",
                ),
                0,
                0,
            );
        }
    }
}
