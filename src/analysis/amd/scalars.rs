//! RDNA4: once a vector instruction has read a pair of SGPRs, each later write to it must be waited for.
//!
//! The rule is that of LLVM's AMDGPUWaitSGPRHazards. All the registers are followed at once, as bits.

use std::collections::BTreeSet;

use super::pipeline::{Class, Dependency, Group, Unit};
use super::wait_states::traits;
use crate::analysis::amd::registers::{SGPRS, TRAP_SGPRS, VCC};
use crate::analysis::check::{Draft, Drafts, Repair};
use crate::analysis::facts::{Access, Facts, Flow};
use crate::analysis::program::Program;

/// The numbers that vcc and the trap registers have in an instruction.
const VCC_AT: u16 = 106;
const TRAP_AT: u16 = 108;
const VCC_BITS: u128 = 3 << VCC_AT;
/// This many `ds_nop`s in a row let the hardware forget which pairs it has read.
const FORGETTING_NOPS: u8 = 4;

#[derive(Clone, Copy, Default, PartialEq)]
struct State {
    /// Both registers of each pair that a vector instruction has read.
    tracked: u128,
    /// The registers that the scalar unit has written since the last wait, and those that the vector unit has.
    by_scalar: u128,
    by_vector: u128,
}

/// An access's registers as bits, and those of its first pair.
fn bits(access: &Access) -> Option<(u128, u128)> {
    let (file, at) = [(SGPRS, 0), (VCC, VCC_AT), (TRAP_SGPRS, TRAP_AT)]
        .into_iter()
        .find(|(file, _)| file.overlaps(access.span))?;
    let first = access.span.start - file.start + at;
    let all = ((1u128 << access.span.len().min(16)) - 1) << first;
    Some((if file == VCC { VCC_BITS } else { all }, 3 << (first & !1)))
}

impl State {
    fn wait(&mut self, dependency: Dependency) {
        match dependency {
            Dependency::ScalarResult => self.by_scalar = 0,
            Dependency::VectorVcc => self.by_vector &= !VCC_BITS,
            _ => self.by_vector &= VCC_BITS,
        }
    }

    /// Goes past an instruction as if it had the waits that it needs, and tells `lacks` of those.
    fn pass(&mut self, facts: &Facts, mut lacks: impl FnMut(Dependency)) {
        const ALL: [Dependency; 3] =
            [Dependency::ScalarResult, Dependency::VectorVcc, Dependency::VectorScalarResult];
        let traits = traits(facts);
        let is_vector = traits.is_vector();
        match traits.unit {
            Unit::ScalarMemory | Unit::Memory if traits.group != Group::Flat => {
                return (self.by_scalar, self.by_vector) = (0, 0);
            }
            Unit::Vector | Unit::Matrix | Unit::Scalar | Unit::Program => {}
            _ => return,
        }
        ALL.into_iter()
            .filter(|&dependency| traits.waits_for(dependency))
            .for_each(|dependency| self.wait(dependency));
        // Another function can't know what is pending.
        let leaves = matches!(facts.flow, Flow::Call | Flow::Return)
            || facts.flow == Flow::Jump && traits.unit == Unit::Scalar;
        let mut read = if leaves { u128::MAX } else { 0 };
        for (all, pair) in facts.reads().filter(|_| !leaves).filter_map(bits) {
            if self.tracked & pair == 0 {
                self.tracked |= if is_vector { pair } else { 0 };
                continue;
            }
            read |= all;
            // The scalar unit itself waits for what the vector unit writes.
            if !is_vector && all == VCC_BITS && self.by_vector & VCC_BITS != 0 {
                (self.by_scalar, self.by_vector) =
                    (self.by_scalar & !VCC_BITS, self.by_vector & !VCC_BITS);
            } else if !is_vector && all != VCC_BITS {
                self.by_vector &= VCC_BITS;
            }
        }
        let pending = [self.by_scalar, self.by_vector & VCC_BITS, self.by_vector & !VCC_BITS];
        for (dependency, _) in
            ALL.into_iter().zip(pending).filter(|(_, pending)| pending & read != 0)
        {
            lacks(dependency);
            self.wait(dependency);
        }
        if facts.flow == Flow::Call {
            self.tracked = u128::MAX;
        }
        for (all, _) in facts.writes().filter_map(bits).filter(|(_, pair)| self.tracked & pair != 0)
        {
            let (own, other) = if is_vector {
                (&mut self.by_vector, &mut self.by_scalar)
            } else {
                (&mut self.by_scalar, &mut self.by_vector)
            };
            *own |= all;
            *other &= !(all & VCC_BITS);
        }
    }
}

fn pass_block(
    program: &Program,
    block: usize,
    mut state: State,
    mut lacks: impl FnMut(usize, Dependency),
) -> State {
    let mut nops = 0;
    for node in program.graph.blocks[block].nodes.clone() {
        let facts = program.nodes.facts(node);
        nops =
            if traits(facts).class == Class::SharedNop { FORGETTING_NOPS.min(nops + 1) } else { 0 };
        if nops == FORGETTING_NOPS {
            state.tracked = 0;
        }
        state.pass(facts, |dependency| lacks(node, dependency));
    }
    state
}

pub fn check(program: &Program, drafts: &mut Drafts) {
    let blocks = &program.graph.blocks;
    let mut entries = vec![State::default(); blocks.len()];
    if let Some(first) = entries
        .first_mut()
        .filter(|_| program.routine.function.is_some_and(|function| !function.is_kernel))
    {
        first.tracked = u128::MAX;
    }
    let mut work: BTreeSet<usize> = program.graph.postorder.iter().copied().collect();
    while let Some(block) = work.pop_first() {
        let end = pass_block(program, block, entries[block], |_, _| {});
        for &next in &blocks[block].successors {
            let old = entries[next];
            entries[next] = State {
                tracked: old.tracked | end.tracked,
                by_scalar: old.by_scalar | end.by_scalar,
                by_vector: old.by_vector | end.by_vector,
            };
            if entries[next] != old {
                work.insert(next);
            }
        }
    }
    for &block in &program.graph.postorder {
        pass_block(program, block, entries[block], |consumer, dependency| {
            let message = "a scalar register that a vector instruction has read is written, and may be read here before that is done";
            let resource = 32 + (dependency as u16).trailing_zeros() as u8;
            let draft = Draft::inserting("hazard", consumer, message, Repair::WaitAlu(dependency));
            drafts.keep(draft, resource, Some(0));
        });
    }
}
