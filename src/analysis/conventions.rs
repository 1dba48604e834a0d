//! What the analyses ask of a family. Each family answers in its own folder, and a plain spec gets the defaults.

use super::check::{Drafts, Traits};
use super::facts::{Access, Accesses};
use super::graph::Cuts;
use super::liveness::{Abi, Rules};
use super::nodes::Nodes;
use super::nvidia::timing::Timing;
use super::program::Program;
use super::registers::{File, Files, Span};
use super::remarks::Remark;
use super::usage::Usage;
use super::{Analyzer, Routine, agx, amd, itanium, nvidia};
use crate::codec::Syntax;
use crate::container::{CodeObject, Function, Kernel, Relocation};
use crate::family::{Decoded, Family, Target};

/// What a routine may use of one register file.
pub struct Budget {
    pub file: &'static str,
    pub declared: u64,
    /// The count that has to be declared if the highest register used is below this number.
    pub needed: fn(u64) -> u64,
    /// How to declare that many.
    pub fix: Box<dyn Fn(u64) -> String>,
    /// Whether the assembler can do that.
    pub can_raise: bool,
}

/// All that a family's checks look at.
#[derive(Clone, Copy)]
pub struct Examined<'a> {
    pub program: &'a Program<'a>,
    pub target: &'a Target,
    pub kernel: Option<&'a Kernel>,
    pub timing: Option<&'a Timing>,
}

pub trait Conventions: Sync {
    /// The register files that its built-in spec declares. Without any, those that the spec's rules name count.
    fn files(&self) -> &'static [File<&'static str>] {
        &[]
    }

    /// Adds the accesses that a spec cannot express.
    fn complete_accesses(&self, _: &Decoded, _: &Files, _: &mut Accesses) {}

    /// Whether an instruction that changes the flow depends on more than its guard and its tags say.
    fn has_condition(&self, _: &Decoded, _: &[Access]) -> bool {
        false
    }

    fn timing(&self, _: &Target) -> Option<Timing> {
        None
    }

    /// Fills in the traits that its own checks read, and what only they need of the accesses.
    fn read_traits(&self, _: &Decoded, _: &mut [Access], _: &mut Traits) {}

    /// Whether there may be code between the functions that have symbols.
    fn has_unnamed_code(&self) -> bool {
        false
    }

    fn check(&self, _: Examined, _: &mut Drafts) {}

    /// Whether a function must end by itself, since what follows is padding or another function.
    fn functions_must_end(&self) -> bool {
        false
    }

    /// Whether an instruction has the field that a relocation fills in.
    fn takes_relocation(&self, _: &Program, _node: usize, _: &Relocation) -> bool {
        true
    }

    /// `own` is what the routine itself uses.
    fn budgets(&self, _: Examined, _own: &Usage) -> Vec<Budget> {
        Vec::new()
    }

    /// `declared` is the routine's count of main registers.
    fn abi(&self, _: &Program, _declared: Option<u64>) -> Abi {
        Abi::default()
    }

    /// Where blocks end for liveness.
    fn liveness_cuts(&self) -> Cuts {
        Cuts::Basic
    }

    /// A register is live if it is by either of these.
    fn liveness_rules(&self, _: Syntax) -> (Rules, Option<Rules>) {
        (Rules::Exact, None)
    }

    /// Whether a guard names the same predicate throughout a block, so that guarded writes can end values.
    fn has_steady_guards(&self) -> bool {
        false
    }

    /// Registers that may hold a value for lanes that are not running, which liveness does not follow.
    fn unsure_registers(&self, _: &Program) -> Option<Span> {
        None
    }

    /// The instructions whose number is a code address or a distance from one, because of the instruction at
    /// `index`. The first of those that compute an address has that address.
    fn address_constants(
        &self,
        _: &Routine,
        _: &Nodes,
        _index: usize,
    ) -> Vec<(usize, Option<u64>)> {
        Vec::new()
    }

    /// Says what the addresses name that the accepted functions compute or load.
    fn name_addresses(
        &self,
        _: &mut Analyzer,
        _: &CodeObject,
        _only: &dyn Fn(&Function) -> bool,
    ) -> Vec<Remark> {
        Vec::new()
    }
}

struct Plain;

impl Conventions for Plain {}

pub fn of(family: Family) -> &'static dyn Conventions {
    match family {
        Family::Plain => &Plain,
        Family::Nvidia => &nvidia::Nvidia,
        Family::Amd => &amd::Amd,
        Family::Agx => &agx::Agx,
        Family::Itanium => &itanium::Itanium,
    }
}
