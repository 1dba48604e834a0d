//! Bytes that are no instruction, branches that miss one, and registers that a kernel was not given.

use super::wait_states::Chip;
use super::{Draft, Drafts};
use crate::analysis::facts::Flow;
use crate::analysis::program::Program;
use crate::analysis::registers::{Span, amd, sass};
use crate::family::Family;

/// In SASS, this count stands for all the registers.
const SASS_MOST: u64 = 255;
/// An Itanium frame starts after the static registers.
const ITANIUM_STATIC: u64 = 32;
/// gfx9's SGPRs come in blocks, and the last ones hold VCC, or with flat scratch that and two more pairs.
const SGPR_BLOCK: u64 = 8;
const FLAT_SCRATCH_SGPRS: u64 = 4;
const VCC_SGPRS: u64 = 2;

/// Reports each run of bytes that can be reached, and of which nothing is known.
pub fn check_decoded(program: &Program, drafts: &mut Drafts) {
    let unknown = program.reachable().filter(|(_, node)| !node.facts.known);
    let unknown: Vec<usize> = unknown.map(|(index, _)| index).collect();
    for run in unknown.chunk_by(|a, b| a + 1 == *b) {
        let bytes = program.end_of(run[run.len() - 1]) - program.nodes[run[0]].offset;
        let draft = Draft {
            kind: "unknown-instruction",
            producer: None,
            consumer: run[0],
            message: match bytes {
                1 => "1 byte that can be reached is no known instruction".into(),
                _ => format!("{bytes} bytes that can be reached are no known instruction"),
            },
            fix: "branch around data, or check that this is the code's target".into(),
        };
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
        let fix = "branch to a label, and let the assembler work out the distance".into();
        drafts.add(Draft { kind: "bad-branch", producer, consumer, message, fix }, 0, 0);
    }
}

/// LLVM may ask for flat scratch's address, never set it up, and use its room for other SGPRs.
fn spare_sgprs(program: &Program, chip: Option<Chip>, count: u64) -> u64 {
    let is_reserved = (count + VCC_SGPRS + FLAT_SCRATCH_SGPRS).is_multiple_of(SGPR_BLOCK);
    let is_set_up =
        || program.reachable().any(|(_, node)| node.facts.overwrites(amd::FLAT_SCRATCH));
    // From CDNA3 on, the hardware sets it up.
    let is_spare = chip.is_some_and(|chip| chip < Chip::Cdna3) && is_reserved && !is_set_up();
    if is_spare { FLAT_SCRATCH_SGPRS } else { 0 }
}

pub fn check_registers(
    program: &Program,
    chip: Option<Chip>,
    declared: &[(&str, u64)],
    drafts: &mut Drafts,
) {
    let setters = program.reachable().filter(|(_, node)| node.facts.traits.sets_register_count);
    let requested =
        setters.map(|(_, node)| node.facts.immediate.map_or(SASS_MOST, |n| n as u64)).max();
    // Without a symbol there is no telling which code a frame is for.
    let frame = requested.filter(|_| program.family == Family::Itanium);
    let frame = frame.filter(|_| program.routine.function.is_some()).map(|size| ("r", size));
    for (resource, &(name, count)) in declared.iter().chain(&frame).enumerate() {
        let Some(file) = program.files.named(name) else { continue };
        let accesses = program.reachable().flat_map(|(index, node)| {
            let inside =
                node.facts.accesses.iter().filter(|access| access.span.overlaps(file.span));
            inside.map(move |access| (access.span.end, std::cmp::Reverse(index)))
        });
        let Some((end, std::cmp::Reverse(consumer))) = accesses.max() else { continue };
        let used = u64::from(end - file.span.start);
        let (count, needed) = match program.family {
            Family::Nvidia => {
                (count.max(requested.unwrap_or(0)), SASS_MOST.min(used + sass::RESERVED))
            }
            Family::Itanium => (count, used.saturating_sub(ITANIUM_STATIC)),
            Family::Amd if name == "s" => (count + spare_sgprs(program, chip, count), used),
            _ => (count, used),
        };
        if needed > count {
            let highest = program.files.name(Span::single(end - 1));
            let draft = Draft {
                kind: "register-count",
                producer: None,
                consumer,
                message: format!("{highest} is beyond the {count} registers that are declared"),
                fix: format!("declare at least {needed}"),
            };
            drafts.add(draft, resource as u8, 0);
        }
    }
}
