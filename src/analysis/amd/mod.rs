//! What is particular to AMD code.

mod budgets;
mod clauses;
mod forwarding;
pub mod idioms;
pub mod kernel;
mod matrix;
mod operands;
pub mod pipeline;
mod pointers;
pub mod registers;
mod scalars;
mod sequences;
pub mod wait_states;

use self::idioms::PcRelative;
use self::wait_states::Chip;
use super::check::{Draft, Drafts, Traits, counters};
use super::conventions::{Budget, Conventions, Examined};
use super::facts::Access;
use super::nodes::Nodes;
use super::program::Program;
use super::registers::{File, Span};
use super::remarks::Remark;
use super::usage::Usage;
use super::{Analyzer, Routine};
use crate::container::{CodeObject, Function, Relocation};
use crate::family::{Decoded, Target};
pub use clauses::clause_around;

pub struct Amd;

impl Conventions for Amd {
    fn files(&self) -> &'static [File<&'static str>] {
        registers::FILES
    }

    fn read_traits(&self, instruction: &Decoded, accesses: &mut [Access], traits: &mut Traits) {
        traits.counters = counters::Traits::of(instruction);
        traits.pipeline = pipeline::Traits::of(instruction, accesses);
    }

    fn check(&self, Examined { program, target, kernel, .. }: Examined, drafts: &mut Drafts) {
        idioms::check_relocated(program, drafts);
        check_hazards(program, target, drafts);
        kernel.inspect(|kernel| kernel::check(program, kernel, target, drafts));
    }

    fn functions_must_end(&self) -> bool {
        true
    }

    /// The field is the literal, which comes last.
    fn takes_relocation(&self, program: &Program, node: usize, relocation: &Relocation) -> bool {
        let start = relocation.offset as usize;
        start > program.nodes.offsets[node]
            && start + relocation.literal_len() == program.end_of(node)
    }

    fn budgets(&self, examined: Examined, _: &Usage) -> Vec<Budget> {
        examined.kernel.map(|kernel| budgets::of(examined, kernel)).unwrap_or_default()
    }

    fn unsure_registers(&self, program: &Program) -> Option<Span> {
        program.nodes.has(|facts| facts.overwrites(registers::EXEC)).then_some(registers::VECTOR)
    }

    fn address_constants(
        &self,
        routine: &Routine,
        nodes: &Nodes,
        index: usize,
    ) -> Vec<(usize, Option<u64>)> {
        match PcRelative::at(routine, nodes, index) {
            Some(PcRelative { adds: [low, high], address, .. }) => {
                vec![(high, None), (low, address)]
            }
            None => Vec::new(),
        }
    }

    fn name_addresses(
        &self,
        analyzer: &mut Analyzer,
        object: &CodeObject,
        only: &dyn Fn(&Function) -> bool,
    ) -> Vec<Remark> {
        analyzer.name_computed_addresses(object, only)
    }
}

fn check_hazards(program: &Program, target: &Target, drafts: &mut Drafts) {
    if let [node, ..] = program.reachable_where(|facts| facts.traits.pipeline.banks_registers)[..] {
        let message = "the waits and hazards of this function were not checked, since it uses registers past v255";
        return drafts.add(Draft::at("not-checked", node, message, "check them by other means"));
    }
    let chip = Chip::of(target);
    let hazards: Vec<&str> = target.property("hazards").unwrap_or("").split('/').collect();
    counters::check(program, chip, drafts);
    chip.inspect(|&chip| wait_states::check(program, chip, drafts));
    let is_wave64 = program.routine.function.map_or(target.is_wave64(), |function| function.wave64);
    sequences::check(program, &hazards, is_wave64, drafts);
    if hazards.contains(&"partial-forwarding") && is_wave64 {
        forwarding::check(program, drafts);
    }
    if hazards.contains(&"scalar-read") {
        scalars::check(program, drafts);
    }
    if hazards.contains(&"soft-clause") {
        clauses::check_soft(program, drafts);
    }
    clauses::check_hard(program, drafts);
    operands::check(program, target, drafts);
}
