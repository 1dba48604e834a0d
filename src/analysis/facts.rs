//! What the analyses need to know of one instruction, wherever it stands.

use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock};

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::amd::idioms::Addition;
use super::check::Traits;
use super::conventions::Conventions;
use super::nvidia::timing::Timing;
use super::registers::{Files, Span};
use crate::family::Decoded;
use crate::spec::tables::Role;

/// The values of the `kind` tag.
pub const KINDS: [&str; 12] = [
    "int", "float", "scalar", "matrix", "load", "store", "atomic", "texture", "move", "sync",
    "control", "other",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Next,
    Jump,
    Call,
    Return,
    Stop,
}

/// The predicate that an instruction runs under.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Guard {
    pub register: Span,
    pub negated: bool,
}

impl Guard {
    pub fn opposite(self) -> Guard {
        Guard { negated: !self.negated, ..self }
    }
}

#[derive(Clone, Copy)]
pub struct Access {
    pub span: Span,
    pub role: Role,
    /// Its place among the printed operands. The guard and implicit operands have none.
    pub operand: Option<u8>,
    /// SASS only: whether `.reuse` keeps its value for a later instruction. An outline leaves it false.
    pub is_kept: bool,
    /// The place of its file among the [`Files`].
    pub file: u16,
}

impl Access {
    #[inline]
    pub fn reads(&self) -> bool {
        self.role != Role::Write
    }

    #[inline]
    pub fn writes(&self) -> bool {
        matches!(self.role, Role::Write | Role::Update)
    }
}

pub type Accesses = SmallVec<[Access; 5]>;

pub struct Facts {
    /// False for data, of which nothing else is known.
    pub known: bool,
    pub accesses: Accesses,
    pub flow: Flow,
    /// Whether it may do nothing and go on to the next instruction.
    pub conditional: bool,
    /// Whether its results surely replace what the registers held.
    pub replaces: bool,
    pub guard: Option<Guard>,
    never_runs: bool,
    /// An index into [`KINDS`].
    pub kind: usize,
    pub touches_scratch: bool,
    pub gets_pc: bool,
    /// Whether an operand is a label.
    pub names_code: bool,
    pub addition: Option<Addition>,
    /// Its first number that is an operand, or a part of one.
    pub immediate: Option<i64>,
    /// The sieves of the registers that it reads, and that it writes.
    pub sieves: [u64; 2],
    /// What only the checks and the scheduler need.
    pub traits: Arc<Traits>,
}

/// How much is worked out of each instruction.
#[derive(Clone, Copy)]
pub enum Depth {
    /// Its registers and flow. Its traits are the defaults, which saves most of the time and memory.
    Outline,
    Whole,
}

static NO_TRAITS: LazyLock<Arc<Traits>> = LazyLock::new(Arc::default);

impl Facts {
    pub fn of(
        instruction: &Decoded,
        conventions: &dyn Conventions,
        files: &Files,
        timing: Option<&Timing>,
        depth: Depth,
    ) -> Facts {
        let has = |tag| instruction.tag(tag).is_some();
        let mut accesses = accesses(instruction, files);
        let guarded = instruction.guard();
        let guard = accesses.iter().find(|access| access.role == Role::Guard).map(|access| Guard {
            register: access.span,
            negated: guarded.is_some_and(|guard| guard.inverted),
        });
        let (flow, mut conditional) = match instruction.tag("flow") {
            Some("jump") => (Flow::Jump, false),
            Some("branch") => (Flow::Jump, true),
            Some("call") => (Flow::Call, false),
            Some("return") => (Flow::Return, false),
            Some("stop") => (Flow::Stop, false),
            _ => (Flow::Next, false),
        };
        conditional |= guarded.is_some();
        conditional |= flow != Flow::Next && conventions.has_condition(instruction, &accesses);
        conventions.complete_accesses(instruction, files, &mut accesses);
        let kind = instruction.tag("kind").and_then(|tag| KINDS.iter().position(|&k| k == tag));
        let writes_whole = !(has("partial") || has("parallel") || has("check-load"));
        Facts {
            known: instruction.is_known(),
            flow,
            conditional,
            replaces: (guarded.is_none() || has("unconditional")) && writes_whole,
            guard,
            never_runs: guard.is_none() && guarded.is_some_and(|guard| guard.inverted),
            kind: kind.unwrap_or(KINDS.len() - 1),
            touches_scratch: instruction.tag("space") == Some("scratch"),
            gets_pc: has("gets-pc"),
            names_code: instruction.branch().is_some(),
            addition: Addition::of(instruction),
            immediate: instruction.immediate(),
            sieves: [Access::reads, Access::writes].map(|does| {
                accesses
                    .iter()
                    .filter(|access| does(access))
                    .fold(0, |sieve, access| sieve | access.span.sieve())
            }),
            traits: match depth {
                Depth::Outline => NO_TRAITS.clone(),
                Depth::Whole => Traits::of(instruction, &mut accesses, conventions, timing).into(),
            },
            accesses,
        }
    }

    pub fn reads(&self) -> impl Iterator<Item = &Access> {
        self.accesses.iter().filter(|access| access.reads())
    }

    pub fn writes(&self) -> impl Iterator<Item = &Access> {
        self.accesses.iter().filter(|access| access.writes())
    }

    /// The registers of the operand at this place.
    pub fn operand(&self, place: u8) -> Option<Span> {
        self.accesses.iter().find(|access| access.operand == Some(place)).map(|access| access.span)
    }

    /// The sieve of all its registers.
    #[inline]
    pub fn sieve(&self) -> u64 {
        self.sieves[0] | self.sieves[1]
    }

    pub fn reads_any(&self, span: Span) -> bool {
        self.reads().any(|access| access.span.overlaps(span))
    }

    #[inline]
    pub fn overwrites(&self, span: Span) -> bool {
        self.sieves[1] & span.sieve() != 0 && self.writes().any(|access| access.span.overlaps(span))
    }

    /// False under `@!PT`, with which ptxas fills time.
    pub fn runs(&self) -> bool {
        !self.never_runs
    }

    pub fn is(&self, kind: &str) -> bool {
        KINDS[self.kind] == kind
    }
}

/// A number that instructions share if they have the same mnemonic.
pub fn mnemonic_id(instruction: &Decoded) -> u64 {
    FxBuildHasher.hash_one(instruction.mnemonic())
}

fn accesses(instruction: &Decoded, files: &Files) -> Accesses {
    let mut accesses = Accesses::new();
    instruction.for_each_touch(|touch, operand| {
        let Some((file, span)) = files.find(&touch.run) else { return };
        accesses.push(Access { span, role: touch.role, operand, is_kept: false, file });
    });
    accesses
}
