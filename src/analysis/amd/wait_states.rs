//! GCN and CDNA: pairs of instructions that the hardware does not interlock, and that need wait states.
//!
//! A wait state is one instruction between the two; `s_nop N` fills N+1. The rules are those of
//! the CDNA manuals, and those of LLVM's GCNHazardRecognizer.

use std::num::NonZeroUsize;
use std::ops::ControlFlow::{self, Break, Continue};

use super::pipeline::{Class, Group, Traits, Unit};
use crate::analysis::amd::registers::{ACCUMULATORS, EXEC, M0, SCALAR, VCC, VECTOR};
use crate::analysis::check::follow::{Follower, Pending};
use crate::analysis::check::nearby::Nearby;
use crate::analysis::check::{Draft, Drafts, Repair};
use crate::analysis::facts::{Access, Facts, Flow};
use crate::analysis::graph::Block;
use crate::analysis::nodes::NodeTable;
use crate::analysis::program::Program;
use crate::analysis::registers::Span;
use crate::family::Target;
use crate::spec::tables::Role;

/// The hardware register that a return from a trap reads.
const TRAP_STATUS: u8 = 3;
/// LLVM waits here and the manuals don't, so it is a warning.
const AFTER_PACKED: &str = "used after packed math";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chip {
    Gcn3,
    Gcn5,
    Cdna1,
    Cdna2,
    Cdna3,
    Cdna4,
}

impl Chip {
    /// Nothing for RDNA, which interlocks these cases.
    pub fn of(target: &Target) -> Option<Chip> {
        Some(match target.property("wait-states")? {
            "gcn3" => Chip::Gcn3,
            "gcn" => Chip::Gcn5,
            "cdna1" => Chip::Cdna1,
            "cdna2" => Chip::Cdna2,
            "cdna3" => Chip::Cdna3,
            "cdna4" => Chip::Cdna4,
            _ => return None,
        })
    }
}

/// The wait states that a pair needs, the registers concerned, and what the consumer does to them.
#[derive(Clone, Copy, Default)]
struct Need {
    states: u8,
    registers: Option<Span>,
    deed: &'static str,
}

pub(super) struct Pair<'a> {
    pub chip: Chip,
    pub producer: &'a Facts,
    pub consumer: &'a Facts,
    /// Whether an F64 matrix instruction stands between the two.
    passes_dgemm: bool,
    need: Need,
}

pub(super) fn traits(facts: &Facts) -> &Traits {
    &facts.traits.pipeline
}

pub(super) fn is_source(access: &Access) -> bool {
    access.reads() && access.operand.is_some()
}

pub(super) fn sources(facts: &Facts, span: Span) -> bool {
    facts.accesses.iter().any(|access| is_source(access) && access.span.overlaps(span))
}

impl Pair<'_> {
    fn require(&mut self, states: u8, registers: Option<Span>, deed: &'static str) {
        if states > self.need.states {
            self.need = Need { states, registers, deed };
        }
    }

    /// A rule for the consumer's accesses to `span` that `matter`.
    pub(super) fn on(
        &mut self,
        span: Span,
        states: u8,
        deed: &'static str,
        matter: impl Fn(&Access) -> bool,
    ) {
        let accesses = self.consumer.accesses.iter().filter(|access| matter(access));
        if let Some(common) = accesses.filter_map(|access| access.span.common(span)).next() {
            self.require(states, Some(common), deed);
        }
    }

    fn apply_rules(&mut self) {
        let (first, second) = (traits(self.producer), traits(self.consumer));
        for result in self.producer.writes().map(|access| access.span) {
            match first.unit {
                Unit::Scalar if result == M0 => {
                    let loads = second.group == Group::Buffer && self.consumer.is("load");
                    let is_late =
                        self.chip == Chip::Gcn3 && (loads || second.group == Group::Local);
                    self.on(M0, 1, "used", |access| {
                        access.reads() && access.operand.is_none() && !is_late
                    })
                }
                _ if self.chip == Chip::Cdna1 && result.overlaps(ACCUMULATORS) => {
                    self.on_cdna1(result)
                }
                Unit::Vector if result.overlaps(VECTOR) => self.after_vector_result(result),
                Unit::Vector if result.overlaps(SCALAR) => self.after_scalar_result(result),
                Unit::Matrix if second.unit == Unit::Matrix => self.between_matrices(result),
                Unit::Matrix => self.after_matrix_result(result),
                _ => {}
            }
            if second.is_dpp && result.overlaps(VECTOR) {
                self.on(result, 2, "read through DPP", Access::reads);
            }
        }
        if let (Class::SetReg(set), Class::GetReg(used) | Class::SetReg(used)) =
            (first.class, second.class)
            && set == used
        {
            self.require(2, None, "used");
        }
        if (first.class, second.class) == (Class::SetReg(TRAP_STATUS), Class::Rfe) {
            self.require(1, None, "used");
        }
        if (first.class, second.class) == (Class::Dgemm, Class::Fma64) {
            self.require(2, None, "shared with an F64 matrix instruction");
        }
        if let (Chip::Cdna1, Unit::Matrix, Some(addend), Class::AccWrite) =
            (self.chip, first.unit, first.addend, second.class)
        {
            self.on(addend, first.passes.saturating_sub(3), "overwritten", Access::writes);
        }
        if let (Some(data), Unit::Vector | Unit::Matrix) = (first.late_data, second.unit) {
            let states = if self.chip >= Chip::Cdna3 { 2 } else { 1 };
            self.on(data, states, "overwritten", Access::writes);
        }
        if let (Some(addend), Unit::Vector | Unit::Memory | Unit::Share) =
            (first.addend, second.unit)
            && self.chip > Chip::Cdna1
            && (first.class == Class::Xdl
                || first.class == Class::Sgemm && self.chip == Chip::Cdna2)
        {
            self.on(addend, first.passes.saturating_sub(1), "overwritten", Access::writes);
        }
    }

    /// The producer is a vector instruction that writes vector registers.
    fn after_vector_result(&mut self, result: Span) {
        let (first, second) = (traits(self.producer), traits(self.consumer));
        let is_dot = matches!(first.class, Class::Dot(_)) && self.chip > Chip::Cdna1;
        if !is_dot && second.unit == Unit::Matrix
            || self.chip == Chip::Cdna1 && second.class == Class::AccWrite
        {
            self.on(result, 2, "read by a matrix instruction", is_source);
        }
        let is_late = self.chip == Chip::Cdna1 && first.class == Class::AccRead
            || self.chip == Chip::Cdna2 && self.passes_dgemm;
        if is_late && matches!(second.unit, Unit::Memory | Unit::Share) {
            self.on(result, 2, "read by a memory instruction", is_source);
        }
        if is_dot && second.unit != Unit::Matrix {
            let accumulates =
                |access: &Access| first.class == second.class && second.is_addend(access);
            self.on(result, 3, "read", |access| access.reads() && !accumulates(access));
            if first.class != second.class {
                self.on(result, 3, "overwritten", Access::writes);
            }
        }
        // A load into LDS passes through the vector unit.
        let fills_shared = second.unit == Unit::Memory
            && self.consumer.reads().any(|access| access.span == M0 && access.operand.is_none());
        if self.chip < Chip::Cdna3 || !(second.is_vector() || fills_shared) {
            return;
        }
        if first.selects_part {
            self.on(result, 1, "used after a write to a part of it", |_| true);
        }
        if first.class == Class::Trans && second.class != Class::Trans {
            self.on(result, 1, "read", is_source);
        }
        match second.class {
            Class::Lane | Class::FirstLane => {
                self.on(result, 1, "read from one lane", |access| access.role == Role::Read)
            }
            Class::SwapLanes => self.on(result, 2, "swapped between lanes", is_source),
            _ => {}
        }
        if first.is_packed {
            self.on(result, 1, AFTER_PACKED, |_| true);
        }
    }

    /// The producer is a vector instruction that writes scalar registers.
    fn after_scalar_result(&mut self, result: Span) {
        let second = traits(self.consumer);
        if second.unit == Unit::Memory {
            self.on(result, 5, "read by a memory instruction", Access::reads);
        }
        if second.class == Class::Lane {
            self.on(result, 4, "used to select a lane", |access| access.operand == Some(2));
        }
        if second.class == Class::DivFmas && result.overlaps(VCC) {
            self.on(result, 4, "read", Access::reads);
        }
        if self.chip >= Chip::Cdna3 && second.unit == Unit::Vector {
            self.on(result, 2, "read", |access| {
                is_source(access) || access.reads() && access.span.overlaps(VCC)
            });
        }
        if result.overlaps(EXEC) {
            let picks_lanes =
                matches!(second.class, Class::Lane | Class::FirstLane | Class::SwapLanes);
            if second.is_dpp {
                self.require(5, Some(EXEC), "used by DPP");
            } else if second.unit == Unit::Matrix
                || picks_lanes && self.chip >= Chip::Cdna3
                || self.chip == Chip::Cdna1 && second.class == Class::AccWrite
            {
                self.require(4, Some(EXEC), "used");
            }
        }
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
        (_, Class::Dot(_) | Class::AccWrite) => 3,
        (Unit::Vector, _) | (_, Class::SetReg(_)) => 2,
        (Unit::Scalar, _) if facts.overwrites(M0) => 1,
        _ => 2 * u8::from(traits.late_data.is_some() || facts.overwrites(VECTOR)),
    }
}

/// What tells most pairs that no rule is for them, without a look at their facts.
struct PairStep {
    /// As a producer: its [`reach`], and whether a rule may hold for a consumer that shares no register with it.
    reach: u8,
    is_special: bool,
    /// As a producer, the sieves of the registers that few consumers must wait for, and of its others.
    gives: [u64; 2],
    /// As a consumer, the sieves of the registers of each sort that it may have to wait for.
    takes: [u64; 2],
    /// The wait states that it fills. Those of unknown bytes end any path.
    fills: u8,
    is_dgemm: bool,
    /// For a jump, whether it is conditional.
    branches: Option<bool>,
}

impl PairStep {
    fn of(facts: &Facts, chip: Chip) -> PairStep {
        let own = traits(facts);
        let is_ordinary = matches!(own.class, Class::Ordinary | Class::CarryIn)
            && own.unit != Unit::Matrix
            && chip != Chip::Cdna1;
        let is_prompt = is_ordinary && !own.selects_part && !own.is_packed;
        let mut gives = [0, own.late_data.map_or(0, Span::sieve)];
        for Access { span, .. } in facts.writes() {
            gives[usize::from(!(is_prompt && span.overlaps(VECTOR)))] |= span.sieve();
        }
        let is_memory = matches!(own.unit, Unit::Memory | Unit::Share);
        let is_patient = is_ordinary && !own.is_dpp && !(is_memory && chip == Chip::Cdna2);
        let takes = match own.unit {
            Unit::Scalar | Unit::Program => [0, facts.sieve() & M0.sieve()],
            _ => [if is_patient { 0 } else { facts.sieve() }, facts.sieve()],
        };
        PairStep {
            reach: reach(facts),
            is_special: own.unit == Unit::Matrix
                || matches!(own.class, Class::SetReg(_))
                || own.is_vector() && facts.overwrites(EXEC),
            gives,
            takes,
            fills: if facts.known { 1 + own.extra_states } else { u8::MAX },
            is_dgemm: own.class == Class::Dgemm,
            branches: (facts.flow == Flow::Jump).then_some(facts.conditional),
        }
    }

    #[inline]
    fn concerns(&self, consumer: &PairStep) -> bool {
        self.is_special
            || self.gives[0] & consumer.takes[0] | self.gives[1] & consumer.takes[1] != 0
    }
}

/// The wait states that a path has passed since its producer.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    passed: u8,
    /// A jump that counts as one more, even if the path does not take it.
    jump: Option<NonZeroUsize>,
    has_dgemm: bool,
    producer: usize,
}

impl Pending for Distance {
    fn is_covered(&self, mut by: impl Iterator<Item = Self>) -> bool {
        by.any(|other| {
            other.producer == self.producer
                && other.passed <= self.passed
                && other.jump == self.jump
                && other.has_dgemm >= self.has_dgemm
        })
    }
}

struct PairSearch<'a> {
    program: &'a Program<'a>,
    chip: Chip,
    steps: NodeTable<'a, PairStep>,
}

impl PairSearch<'_> {
    /// Whether the instructions in a producer's reach are all in its block, and none has to wait for it.
    #[inline(always)]
    fn is_harmless(&self, (producer, first): (usize, &PairStep), block: &Block) -> bool {
        let end = producer + 1 + usize::from(first.reach);
        end <= block.nodes.end
            && !self.steps.among(producer + 1..end).any(|(_, step)| first.concerns(step))
    }

    #[inline(always)]
    fn visit(
        &self,
        first: &PairStep,
        node: usize,
        path: &mut Distance,
        drafts: &mut Drafts,
    ) -> ControlFlow<()> {
        let step = &self.steps[node];
        path.passed += u8::from(path.jump.is_some_and(|jump| jump.get() != node));
        // LLVM counts a jump that directly follows a branch as a wait state even where the branch is taken,
        // and compiled code relies on that.
        path.jump = NonZeroUsize::new(node + 1).filter(|_| {
            step.branches == Some(true)
                && node + 1 < self.program.nodes.len()
                && self.steps[node + 1].branches == Some(false)
        });
        if first.concerns(step) {
            self.judge(node, *path, drafts)?;
        } else {
            debug_assert_eq!(self.need(node, *path).states, 0, "a rule is hidden by the steps");
        }
        path.has_dgemm |= step.is_dgemm;
        path.passed = path.passed.saturating_add(step.fills);
        if path.passed < first.reach { Continue(()) } else { Break(()) }
    }

    fn need(&self, consumer: usize, path: Distance) -> Need {
        let [producer, consumer] =
            [path.producer, consumer].map(|node| self.program.nodes.facts(node));
        let (chip, passes_dgemm) = (self.chip, path.has_dgemm);
        let mut pair = Pair { chip, producer, consumer, passes_dgemm, need: Need::default() };
        pair.apply_rules();
        pair.need
    }

    #[inline(never)]
    fn judge(&self, consumer: usize, path: Distance, drafts: &mut Drafts) -> ControlFlow<()> {
        let need = self.need(consumer, path);
        if need.states <= path.passed {
            return Continue(());
        }
        let draft = draft(self.program, (path.producer, consumer), need, path.passed);
        drafts.keep(draft, 0, (need.deed != AFTER_PACKED).then_some(need.states - path.passed));
        Break(())
    }
}

pub fn check(program: &Program, chip: Chip, drafts: &mut Drafts) {
    let search =
        PairSearch { program, chip, steps: program.nodes.table(|facts| PairStep::of(facts, chip)) };
    let (mut nearby, mut follower) = (Nearby::new(&program.graph), Follower::new(program));
    for block in program.graph.blocks.iter().filter(|block| block.is_reachable()) {
        for (producer, first) in search.steps.among(block.nodes.clone()) {
            // A debug build goes the long way, on which the steps are held against the rules.
            if first.reach == 0
                || !cfg!(debug_assertions) && search.is_harmless((producer, first), block)
            {
                continue;
            }
            let start = Distance { producer, ..Distance::default() };
            let mut visit = |node, path: &mut Distance| search.visit(first, node, path, drafts);
            if !nearby.follow(producer, start, &mut visit) {
                follower.follow([(producer, start)], |_, node, path| visit(node, path));
            }
        }
    }
}

fn draft(program: &Program, (producer, consumer): (usize, usize), need: Need, passed: u8) -> Draft {
    let Need { states, registers, deed } = need;
    let what = registers.map_or("the hardware register".into(), |span| program.files.name(span));
    let what = if registers.is_none() && deed != "used" { "the unit".into() } else { what };
    let message = format!("{what} is {deed} after {passed} wait states, and needs {states}");
    Draft::inserting("wait-states", consumer, message, Repair::Idle(states - passed))
        .after(producer)
}
