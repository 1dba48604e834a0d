//! The sequences in which compilers compute a code address, which no single instruction shows.

use crate::analysis::check::{Draft, Drafts};
use crate::analysis::facts::{Access, Depth, Flow};
use crate::analysis::nodes::Nodes;
use crate::analysis::program::Program;
use crate::analysis::registers::Span;
use crate::analysis::{Analyzer, Routine};
use crate::container::CodeSection;
use crate::family::Decoded;

/// How many instructions may stand between the one that gets the program counter and the last add.
const REACH: usize = 16;

/// The bytes in which such a sequence usually ends, and those in which any does.
const SEQUENCE: [usize; 2] = [20, 12 * (REACH + 1)];

/// The part of a 64-bit number that an instruction adds to.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Low,
    High,
    Whole,
    /// All of the program counter itself.
    Counter,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Addition {
    pub part: Part,
    pub subtracts: bool,
}

impl Addition {
    pub fn of(instruction: &Decoded) -> Option<Addition> {
        let part = match instruction.tag("half")? {
            "low" => Part::Low,
            "high" => Part::High,
            // A shorter literal is extended, and no compiler uses one for a distance.
            _ if instruction.size() != 12 => return None,
            "pc" => Part::Counter,
            _ => Part::Whole,
        };
        Some(Addition { part, subtracts: instruction.tag("subtracts").is_some() })
    }
}

/// AMD code gets the program counter, and adds a distance to it: in two halves, or at once.
pub struct PcRelative {
    /// The instructions that add the low and the high half. They may be one.
    pub adds: [usize; 2],
    /// Nothing if the linker has yet to fill it in.
    pub address: Option<u64>,
    pub subtracts: bool,
    /// Whether nothing else gets the counter's own value, so that the distance alone decides what it names.
    pub is_closed: bool,
}

impl PcRelative {
    /// The sequence that the instruction `start` begins, if it does.
    pub fn at(routine: &Routine, nodes: &Nodes, start: usize) -> Option<PcRelative> {
        let first = nodes.facts(start);
        let (adds, distance, subtracts, is_closed) = match first.addition {
            Some(Addition { part: Part::Counter, .. }) => {
                ([start; 2], first.immediate?.cast_unsigned(), false, true)
            }
            _ if first.gets_pc => additions(nodes, start)?,
            _ => return None,
        };
        let distance = if subtracts { distance.wrapping_neg() } else { distance };
        // It counts from the end of its first instruction.
        let end = nodes.offsets[start] + if first.gets_pc { 4 } else { 12 };
        let address = routine.address_of(end).wrapping_add(distance);
        let add = nodes.offsets[adds[0]] as u64;
        let is_final = !routine.is_relocated(add..add + 8);
        Some(PcRelative { adds, address: is_final.then_some(address), subtracts, is_closed })
    }
}

/// The instructions that add to what `start` gets, their sum, whether they subtract it, and whether that is closed.
fn additions(nodes: &Nodes, start: usize) -> Option<([usize; 2], u64, bool, bool)> {
    let mut results = nodes.facts(start).writes().map(|access| access.span);
    let pair = results.next().map(|first| first.through(results.last().unwrap_or(first)))?;
    let (mut later, mut is_closed) = ((start + 1..nodes.len()).take(REACH), true);
    let mut add_to = |register: Span| {
        // RDNA4 sign-extends the high half first, so only an add ends the search.
        let at = later.find(|&at| {
            let facts = nodes.facts(at);
            let is_add = facts.addition.is_some() && facts.reads_any(register);
            let mut others =
                facts.accesses.iter().filter(|access| access.operand.is_some() && !is_add);
            let is_high = |access: &Access| access.span.start == pair.start + 1;
            let extends =
                facts.is("scalar") && facts.accesses.len() == 2 && others.clone().all(is_high);
            is_closed &=
                facts.known && (extends || !others.any(|access| access.span.overlaps(pair)));
            facts.flow != Flow::Next || is_add
        })?;
        let (facts, addition) = (nodes.facts(at), nodes.facts(at).addition?);
        let is_minuend =
            facts.reads().any(|read| read.operand == Some(1) && read.span.overlaps(register));
        is_closed &= facts.overwrites(register) && (is_minuend || !addition.subtracts);
        Some((at, facts.immediate?.cast_unsigned(), addition))
    };
    let (low, bits, Addition { part, subtracts }) = add_to(Span::single(pair.start))?;
    let (high, distance) = match part {
        Part::Whole => (low, bits),
        Part::Low => {
            let wanted = Addition { part: Part::High, subtracts };
            let (high, high_bits, _) =
                add_to(Span::single(pair.start + 1)).filter(|add| add.2 == wanted)?;
            (high, high_bits << 32 | bits & 0xffff_ffff)
        }
        Part::High | Part::Counter => return None,
    };
    Some(([low, high], distance, subtracts, is_closed))
}

impl Analyzer<'_> {
    /// Whether the instruction at an offset reads the program counter into registers.
    pub fn gets_pc(&mut self, routine: &Routine, offset: usize) -> bool {
        self.printer
            .decode(routine.code(), offset, routine.section.address)
            .tag("gets-pc")
            .is_some()
    }

    /// The sequence that starts at an offset of a section, with the offsets of its adds in place of their indices.
    pub fn pc_relative(&mut self, section: &CodeSection, offset: usize) -> Option<PcRelative> {
        SEQUENCE.into_iter().find_map(|len| {
            let range = offset..section.bytes.len().min(offset + len);
            let routine = Routine { object: None, section, function: None, range };
            let nodes = self.nodes(&routine, Depth::Outline);
            let found = PcRelative::at(&routine, &nodes, 0)?;
            Some(PcRelative { adds: found.adds.map(|add| nodes.offsets[add]), ..found })
        })
    }
}

/// Where a jump through the registers `pair` leads, if the instructions before it compute that.
pub fn long_jump(routine: &Routine, nodes: &Nodes, jump: usize, pair: Span) -> Option<u64> {
    let mut recent = (0..jump).rev().take(REACH);
    let last_write = recent.find(|&at| nodes.facts(at).overwrites(pair))?;
    let start = recent.find(|&at| nodes.facts(at).gets_pc && nodes.facts(at).overwrites(pair))?;
    PcRelative::at(routine, nodes, start).filter(|found| found.adds[1] == last_write)?.address
}

/// In an object that has yet to be linked, a sequence with no distance has lost its relocation.
pub fn check_relocated(program: &Program, drafts: &mut Drafts) {
    let routine = program.routine;
    if !routine.object.is_some_and(|object| object.relocatable) {
        return;
    }
    for start in 0..program.nodes.len() {
        let Some(found) = PcRelative::at(routine, &program.nodes, start) else { continue };
        if found.adds[0] != start && found.address == Some(program.address(start + 1)) {
            let message = "this adds nothing to the program counter, and no relocation fills it in";
            let fix = "reuse the address that the original sequence computes";
            drafts.add(Draft::at("bad-relocation", found.adds[0], message, fix));
        }
    }
}
