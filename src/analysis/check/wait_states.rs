//! GCN and CDNA: pairs of instructions that the hardware does not interlock, and that need wait states.
//!
//! A wait state is one instruction between the two; `s_nop N` fills N+1. The rules are those of
//! the CDNA manuals, and the numbers for matrix instructions those of LLVM's GCNHazardRecognizer.

use std::ops::ControlFlow::{Break, Continue};

use super::follow::{Follower, Pending};
use super::pipeline::{Class, Traits, Unit};
use super::{Draft, Drafts};
use crate::analysis::facts::{Access, Facts, Flow};
use crate::analysis::program::Program;
use crate::analysis::registers::Span;
use crate::analysis::registers::amd::{EXEC, M0, SCALAR, VCC, VECTOR};
use crate::spec::tables::Role;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chip {
    Gcn5,
    Cdna2,
    Cdna3,
    Cdna4,
}

impl Chip {
    /// Nothing for RDNA, which interlocks these cases.
    pub fn named(target: &str) -> Option<Chip> {
        match target {
            "gfx90a" => Some(Chip::Cdna2),
            "gfx942" => Some(Chip::Cdna3),
            "gfx950" => Some(Chip::Cdna4),
            _ => target.starts_with("gfx9").then_some(Chip::Gcn5),
        }
    }
}

/// The wait states that a pair needs, the registers concerned, and what the consumer does to them.
#[derive(Clone, Copy, Default)]
struct Need {
    states: u8,
    registers: Option<Span>,
    deed: &'static str,
}

struct Pair<'a> {
    chip: Chip,
    producer: &'a Facts,
    consumer: &'a Facts,
    need: Need,
}

fn traits(facts: &Facts) -> &Traits {
    &facts.traits.pipeline
}

fn is_source(access: &Access) -> bool {
    access.reads() && access.operand.is_some()
}

impl Pair<'_> {
    fn require(&mut self, states: u8, registers: Option<Span>, deed: &'static str) {
        if states > self.need.states {
            self.need = Need { states, registers, deed };
        }
    }

    /// A rule for the consumer's accesses to `span` that `matter`.
    fn on(&mut self, span: Span, states: u8, deed: &'static str, matter: impl Fn(&Access) -> bool) {
        let accesses = self.consumer.accesses.iter().filter(|access| matter(access));
        if let Some(common) = accesses.filter_map(|access| access.span.common(span)).next() {
            self.require(states, Some(common), deed);
        }
    }

    fn apply_rules(&mut self) {
        let (first, second) = (traits(self.producer), traits(self.consumer));
        for result in self.producer.writes().map(|access| access.span) {
            match first.unit {
                Unit::Scalar if result == M0 && second.needs_m0_early => {
                    self.on(M0, 1, "used", |access| access.reads() && access.operand.is_none())
                }
                Unit::Vector if result.overlaps(VECTOR) => self.after_vector_result(result),
                Unit::Vector if result.overlaps(SCALAR) => self.after_scalar_result(result),
                Unit::Matrix if second.unit == Unit::Matrix => self.between_matrices(result),
                Unit::Matrix => self.after_matrix_result(result),
                _ => {}
            }
        }
        if let (Class::SetReg(set), Class::GetReg(used) | Class::SetReg(used)) =
            (first.class, second.class)
            && set == used
        {
            self.require(2, None, "used");
        }
        if let (Some(data), Unit::Vector | Unit::Matrix) = (first.late_data, second.unit) {
            let states = if self.chip >= Chip::Cdna3 { 2 } else { 1 };
            self.on(data, states, "overwritten", Access::writes);
        }
        if let (Some(addend), Unit::Vector | Unit::Memory | Unit::Share) =
            (first.addend, second.unit)
            && (first.class == Class::Xdl
                || first.class == Class::Sgemm && self.chip == Chip::Cdna2)
        {
            self.on(addend, first.passes.saturating_sub(1), "overwritten", Access::writes);
        }
    }

    /// The producer is a vector instruction that writes vector registers.
    fn after_vector_result(&mut self, result: Span) {
        let (first, second) = (traits(self.producer), traits(self.consumer));
        if second.is_dpp {
            self.on(result, 2, "read through DPP", |access| access.role == Role::Read);
        }
        if second.unit == Unit::Matrix {
            self.on(result, 2, "read by a matrix instruction", is_source);
        }
        if matches!(first.class, Class::Dot(_)) && second.unit != Unit::Matrix {
            let accumulates = second.addend.filter(|_| first.class == second.class);
            self.on(result, 3, "read", |access| access.reads() && Some(access.span) != accumulates);
            if first.class != second.class {
                self.on(result, 3, "overwritten", Access::writes);
            }
        }
        if self.chip < Chip::Cdna3 || second.unit != Unit::Vector {
            return;
        }
        if first.selects_part || first.class == Class::Trans && second.class != Class::Trans {
            self.on(result, 1, "read", is_source);
        }
        match second.class {
            Class::Lane | Class::FirstLane => {
                self.on(result, 1, "read from one lane", |access| access.role == Role::Read)
            }
            Class::SwapLanes => self.on(result, 2, "swapped between lanes", is_source),
            _ => {}
        }
    }

    /// The producer is a vector instruction that writes scalar registers.
    fn after_scalar_result(&mut self, result: Span) {
        let second = traits(self.consumer);
        if second.unit == Unit::Memory {
            self.on(result, 5, "read by a memory instruction", is_source);
        }
        if second.class == Class::Lane {
            self.on(result, 4, "used to select a lane", |access| access.operand == Some(2));
        }
        if second.class == Class::DivFmas && result.overlaps(VCC) {
            self.on(result, 4, "read", Access::reads);
        }
        if self.chip >= Chip::Cdna3 && second.unit == Unit::Vector {
            let carry = second.last_operand.filter(|_| second.class == Class::CarryIn);
            self.on(result, 2, "read", |access| is_source(access) && access.operand != carry);
        }
        if result.overlaps(EXEC) {
            let picks_lanes =
                matches!(second.class, Class::Lane | Class::FirstLane | Class::SwapLanes);
            if second.is_dpp {
                self.require(5, Some(EXEC), "used by DPP");
            } else if second.unit == Unit::Matrix || picks_lanes && self.chip >= Chip::Cdna3 {
                self.require(4, Some(EXEC), "used");
            }
        }
    }

    /// When a matrix result can be read as a factor, or by a vector instruction.
    fn matrix_latency(&self) -> u8 {
        let first = traits(self.producer);
        match first.class {
            Class::Dgemm if first.passes == 4 => 6,
            Class::Sgemm if self.chip >= Chip::Cdna3 => first.passes + 2,
            Class::Xdl if self.chip == Chip::Cdna4 && first.passes > 2 => first.passes + 4,
            _ => first.passes + 3,
        }
    }

    fn after_matrix_result(&mut self, result: Span) {
        let (first, latency) = (traits(self.producer), self.matrix_latency());
        let is_double = first.class == Class::Dgemm;
        let to_read = match traits(self.consumer).unit {
            Unit::Memory | Unit::Share if is_double && first.passes == 4 => 9,
            Unit::Memory | Unit::Share if is_double => 18,
            _ => latency,
        };
        self.on(result, to_read, "read", Access::reads);
        let to_write = if is_double { latency.min(11) } else { latency };
        self.on(result, to_write, "overwritten", Access::writes);
    }

    fn between_matrices(&mut self, result: Span) {
        let (first, second) = (traits(self.producer), traits(self.consumer));
        let is_addend = |access: &Access| {
            Some(access.span) == second.addend && matches!(access.operand, Some(0 | 3))
        };
        let is_factor = |access: &Access| access.reads() && !is_addend(access);
        self.on(result, self.matrix_latency(), "read as a factor", is_factor);
        let (passes, is_cdna2) = (first.passes, self.chip == Chip::Cdna2);
        let states = match (first.class, second.class) {
            // The very same registers are forwarded, except by the shortest instructions.
            (Class::Dgemm, Class::Dgemm) if second.addend == Some(result) => {
                if passes == 4 && second.passes == 4 { 4 } else { 0 }
            }
            _ if second.addend == Some(result) => 2 * u8::from(passes == 2 && !is_cdna2),
            (Class::Dgemm, Class::Xdl) => 0,
            (Class::Dgemm, Class::Sgemm) if is_cdna2 => 0,
            (Class::Dgemm, _) => passes + u8::from(passes > 4),
            (_, class) if is_cdna2 => passes + u8::from(class == Class::Dgemm),
            (Class::Sgemm, Class::Xdl) => 0,
            (Class::Sgemm, _) => passes,
            (_, class) => {
                passes
                    + 1
                    + u8::from(self.chip == Chip::Cdna4 && (passes > 2 || class == Class::Xdl))
            }
        };
        self.on(result, states, "read as the addend", |access| access.reads() && is_addend(access));
    }
}

/// No rule asks for more wait states than this after the instruction.
fn reach(facts: &Facts) -> u8 {
    let traits = traits(facts);
    match (traits.unit, traits.class) {
        (Unit::Matrix, _) => {
            (traits.passes + 5).max(if traits.class == Class::Dgemm { 18 } else { 0 })
        }
        (Unit::Vector, _) if facts.overwrites(SCALAR) => 5,
        (_, Class::Dot(_)) => 3,
        (Unit::Vector, _) | (_, Class::SetReg(_)) => 2,
        (Unit::Scalar, _) if facts.overwrites(M0) => 1,
        _ => 2 * u8::from(traits.late_data.is_some()),
    }
}

/// The wait states that a path has passed.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    passed: u8,
    /// A jump that counts as one more, even if the path does not take it.
    jump: Option<usize>,
}

impl Pending for Distance {
    fn is_covered(&self, mut by: impl Iterator<Item = Self>) -> bool {
        by.any(|other| other.passed <= self.passed && other.jump == self.jump)
    }
}

pub fn check(program: &Program, chip: Chip, drafts: &mut Drafts) {
    let mut follower = Follower::new(program);
    for (origin, node) in program.reachable() {
        let (producer, reach) = (&*node.facts, reach(&node.facts));
        if reach == 0 {
            continue;
        }
        follower.follow([(origin, Distance::default())], |_, index, Distance { passed, jump }| {
            *passed += u8::from(jump.is_some_and(|jump| jump != index));
            *jump = jump_after_branch(program, index);
            let consumer = &*program.nodes[index].facts;
            let mut pair = Pair { chip, producer, consumer, need: Need::default() };
            pair.apply_rules();
            if pair.need.states > *passed {
                let missing = pair.need.states - *passed;
                drafts.add(draft(program, (origin, index), pair.need, *passed), 0, missing);
                return Break(());
            }
            *passed += 1 + traits(consumer).extra_states;
            if *passed < reach && consumer.known { Continue(()) } else { Break(()) }
        });
    }
}

/// LLVM counts a jump that directly follows a branch as a wait state even where the branch is taken,
/// and compiled code relies on that.
fn jump_after_branch(program: &Program, index: usize) -> Option<usize> {
    let (branch, jump) = (&program.nodes[index].facts, &program.nodes.get(index + 1)?.facts);
    let both_jump = branch.flow == Flow::Jump && jump.flow == Flow::Jump;
    (both_jump && branch.conditional && !jump.conditional).then_some(index + 1)
}

fn draft(program: &Program, (producer, consumer): (usize, usize), need: Need, passed: u8) -> Draft {
    let Need { states, registers, deed } = need;
    let what = registers.map_or("the hardware register".into(), |span| program.files.name(span));
    // One `s_nop` is good for eight on every chip.
    let nops =
        (passed..states).step_by(8).map(|at| format!("`s_nop {}`", (states - at).min(8) - 1));
    Draft {
        kind: "wait-states",
        producer: Some(producer),
        consumer,
        message: format!("{what} is {deed} after {passed} wait states, and needs {states}"),
        fix: format!("put {} before the consumer", nops.collect::<Vec<_>>().join(" and ")),
    }
}
