//! What is particular to SASS.

pub mod banks;
mod barriers;
mod controls;
mod copies;
#[cfg(feature = "solver")]
pub mod gaps;
mod holds;
mod operands;
mod pointers;
pub mod queues;
mod registers;
pub mod schedule;
mod stalls;
pub mod timing;
pub mod traits;
mod warpgroup;

use self::timing::Timing;
use super::check::{Drafts, Traits};
use super::conventions::{Budget, Conventions, Examined};
use super::facts::{Access, Accesses, Flow};
use super::graph::Cuts;
use super::liveness::{Abi, Rules};
use super::nodes::Nodes;
use super::program::Program;
use super::registers::{File, Files, Span};
use super::remarks::Remark;
use super::usage::Usage;
use super::{Analyzer, Routine};
use crate::codec::Syntax;
use crate::container::{CodeObject, CodeSection, Function, Relocation};
use crate::family::{Decoded, Target};

/// A kernel has at least this many SASS registers, as from ptxas.
const FEWEST_SASS_REGISTERS: u64 = 4;

/// How many instructions before a call its return address may be loaded.
const RETURN_REACH: usize = 32;

pub struct Nvidia;

impl Conventions for Nvidia {
    fn files(&self) -> &'static [File<&'static str>] {
        registers::FILES
    }

    fn complete_accesses(&self, instruction: &Decoded, files: &Files, accesses: &mut Accesses) {
        registers::add_masked_predicates(instruction, files, accesses);
    }

    /// A branch may test a predicate operand, or whether the warp has diverged.
    fn has_condition(&self, instruction: &Decoded, accesses: &[Access]) -> bool {
        accesses.iter().any(|access| access.span.overlaps(registers::ALL_PREDICATES))
            || instruction.has("DIV")
            || instruction.has("CONV")
            || instruction.operands().any(|operand| operand.inverted)
    }

    fn timing(&self, target: &Target) -> Option<Timing> {
        Some(Timing::of(target))
    }

    fn read_traits(&self, instruction: &Decoded, accesses: &mut [Access], traits: &mut Traits) {
        for (operand, place) in instruction.operands().zip(0..) {
            let own = accesses.iter_mut().filter(|access| access.operand == Some(place));
            own.for_each(|access| access.is_kept = operand.has("reuse"));
        }
        traits.queues = queues::Traits::of(instruction, accesses);
        traits.sass = traits::Traits::of(instruction);
    }

    fn check(&self, Examined { program, timing, .. }: Examined, drafts: &mut Drafts) {
        barriers::check(program, drafts);
        copies::check(program, drafts);
        controls::check_legal(program, drafts);
        timing.inspect(|timing| controls::check_stalls(program, timing, drafts));
        controls::check_reuse(program, drafts);
        warpgroup::check(program, drafts);
        operands::check_alignment(program, drafts);
        operands::check_constants(program, drafts);
        operands::check_written(program, drafts);
    }

    fn functions_must_end(&self) -> bool {
        true
    }

    fn takes_relocation(&self, program: &Program, node: usize, relocation: &Relocation) -> bool {
        let facts = program.nodes.facts(node);
        facts.traits.sass.has_number || facts.flow == Flow::Call || !relocation.fills_field()
    }

    fn budgets(&self, Examined { program, .. }: Examined, own: &Usage) -> Vec<Budget> {
        // A local function has the registers of the one around it.
        Vec::from_iter(program.routine.section.registers.map(|count| Budget {
            file: "R",
            declared: count.max(own.requested.unwrap_or(0)),
            needed: registers::count_for,
            fix: Box::new(|needed| format!("raise `.registers` to at least {needed}")),
            can_raise: true,
        }))
    }

    fn abi(&self, program: &Program, declared: Option<u64>) -> Abi {
        registers::abi(program, declared)
    }

    fn liveness_cuts(&self) -> Cuts {
        Cuts::Nvdisasm
    }

    fn liveness_rules(&self, syntax: Syntax) -> (Rules, Option<Rules>) {
        match syntax {
            Syntax::Vendor => (Rules::Nvdisasm, None),
            Syntax::Exact => (Rules::Exact, Some(Rules::NvdisasmInCallers)),
        }
    }

    fn has_steady_guards(&self) -> bool {
        true
    }

    fn unsure_registers(&self, _: &Program) -> Option<Span> {
        Some(registers::UNIFORM.through(registers::CONVERGENCE))
    }

    /// SASS loads the return address before a call, and offsets a computed jump by its own.
    fn address_constants(
        &self,
        routine: &Routine,
        nodes: &Nodes,
        index: usize,
    ) -> Vec<(usize, Option<u64>)> {
        let next = routine.address_of(nodes.offsets[index]).wrapping_add(16) as i64;
        let holds = |at: usize, value| nodes.facts(at).immediate == Some(value);
        let holder = match nodes.facts(index).flow {
            Flow::Call => (0..index).rev().take(RETURN_REACH).find(|&at| holds(at, next)),
            Flow::Jump => holds(index, next.wrapping_neg()).then_some(index),
            _ => None,
        };
        Vec::from_iter(holder.map(|at| (at, None)))
    }

    fn name_addresses(
        &self,
        analyzer: &mut Analyzer,
        object: &CodeObject,
        only: &dyn Fn(&Function) -> bool,
    ) -> Vec<Remark> {
        analyzer.name_pointers(object, only)
    }
}

impl Analyzer<'_> {
    /// The registers and the barriers that a kernel with this SASS has to declare, whichever lines can run.
    pub fn sass_needs(&mut self, code: &[u8]) -> (u64, u64) {
        let Ok(section) = CodeSection::new("".into(), 0, 0, 0, code) else { return (0, 0) };
        let routine =
            Routine { object: None, section: &section, function: None, range: 0..code.len() };
        let usage = Usage::of_all(&self.program(&routine));
        let used = usage.registers.first().map_or(0, |peak| peak.count);
        (registers::count_for(used).max(FEWEST_SASS_REGISTERS), usage.barriers.count)
    }
}
