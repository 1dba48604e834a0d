//! The sequences in which compilers compute a code address, which no single instruction shows.

use super::Routine;
use super::analyzer::is_relocated;
use super::facts::Flow;
use super::program::Node;
use super::registers::Span;
use crate::family::Family;

/// How many instructions may stand between the one that gets the program counter and the last add.
const REACH: usize = 16;

/// What an instruction adds to one half of a 64-bit number.
#[derive(Clone, Copy, PartialEq)]
pub struct Half {
    pub is_high: bool,
    pub subtracts: bool,
}

/// AMD code gets the program counter, and adds the two halves of a distance to it.
pub struct PcRelative {
    /// The instructions that add the low and the high half.
    pub adds: [usize; 2],
    /// Nothing if the linker has yet to fill it in.
    pub address: Option<u64>,
}

impl PcRelative {
    /// The sequence that the instruction `start` begins, if it does.
    pub fn at(routine: &Routine, nodes: &[Node], start: usize) -> Option<PcRelative> {
        let pair = nodes[start].facts.writes().next().filter(|_| nodes[start].facts.gets_pc)?.span;
        let mut later = (start + 1..nodes.len()).take(REACH);
        let mut add_to = |register: u16, is_high: bool| {
            // RDNA4 sign-extends the high half first, so only an add ends the search.
            let at = later.find(|&at| {
                let facts = &nodes[at].facts;
                facts.flow != Flow::Next
                    || facts.half.is_some()
                        && facts.reads().any(|read| read.span == Span::single(register))
            })?;
            let half = nodes[at].facts.half.filter(|half| half.is_high == is_high)?;
            Some((at, nodes[at].facts.immediate? as u32, half.subtracts))
        };
        let (low, low_bits, subtracts) = add_to(pair.start, false)?;
        let (high, high_bits, _) = add_to(pair.start + 1, true).filter(|add| add.2 == subtracts)?;
        let distance = u64::from(high_bits) << 32 | u64::from(low_bits);
        let distance = if subtracts { distance.wrapping_neg() } else { distance };
        let address = routine.address_of(nodes[start + 1].offset).wrapping_add(distance);
        let is_final = !is_relocated(routine, Family::Amd, nodes[low].offset, 8);
        Some(PcRelative { adds: [low, high], address: is_final.then_some(address) })
    }
}

/// Where a jump through the registers `pair` leads, if the instructions `before` it compute that.
pub fn long_jump(routine: &Routine, before: &[Node], pair: Span) -> Option<u64> {
    let mut recent = (0..before.len()).rev().take(REACH);
    let last_write = recent.find(|&at| before[at].facts.overwrites(pair))?;
    let start = recent.find(|&at| before[at].facts.gets_pc && before[at].facts.overwrites(pair))?;
    PcRelative::at(routine, before, start).filter(|found| found.adds[1] == last_write)?.address
}
