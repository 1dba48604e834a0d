//! Sequences of instructions that some chips get wrong, and what must stand in them to prevent that.
//!
//! The rules are those of LLVM's GCNHazardRecognizer and SIInsertWaitcnts. A spec's `chip hazards` says which of
//! them a chip has. The repairs name instructions, since they are lines of source.

use std::collections::BTreeMap;
use std::ops::ControlFlow::{Break, Continue};

use super::pipeline::{Class, Dependency, Group, Unit};
use super::wait_states::{sources, traits};
use crate::analysis::amd::registers::{EXEC, M0, SCALAR, VCC, VECTOR};
use crate::analysis::check::follow::{Follower, Pending};
use crate::analysis::check::{Draft, Drafts, Repair};
use crate::analysis::facts::{Access, Facts, Flow};
use crate::analysis::program::Program;
use crate::analysis::registers::{Files, Span};

/// What an instruction means for a sequence that has begun.
enum Turn {
    GoesOn,
    Ends,
    Completes(Repair),
}

/// Two counts, whose meaning is each rule's own.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Counts(u8, u8);

impl Pending for Counts {}

struct Rule {
    /// As in `chip hazards`.
    name: &'static str,
    /// What goes wrong, with `#` for the registers.
    message: &'static str,
    /// The counts with which an instruction begins a sequence for one of its accesses.
    begins: fn(&Facts, &Access) -> Option<Counts>,
    turn: fn(&Facts, Span, &mut Counts, &Files) -> Turn,
}

fn when(condition: bool) -> Option<Counts> {
    condition.then_some(Counts::default())
}

fn ends_if(condition: bool) -> Turn {
    if condition { Turn::Ends } else { Turn::GoesOn }
}

fn line(text: &str) -> Turn {
    Turn::Completes(Repair::Insert(text.into()))
}

fn wait(dependency: Dependency) -> Turn {
    Turn::Completes(Repair::WaitAlu(dependency))
}

fn reaches_memory(facts: &Facts) -> bool {
    matches!(traits(facts).unit, Unit::Memory | Unit::Share)
}

/// The same without exports, which only send registers out.
fn accesses_memory(facts: &Facts) -> bool {
    reaches_memory(facts) && traits(facts).group != Group::Export
}

/// Whether a memory instruction has surely read its sources once this one has issued.
fn frees_sources(facts: &Facts) -> bool {
    traits(facts).is_vector()
        || traits(facts).waits_for(Dependency::MemorySource)
        || facts.traits.counters.waits_for_all()
}

/// 1 for LDS and 2 for other vector memory.
fn memory_kind(facts: &Facts) -> u8 {
    match traits(facts).unit {
        Unit::Share if traits(facts).group != Group::Export => 1,
        Unit::Memory if facts.traits.counters.is_generic => 0,
        Unit::Memory => 2,
        _ => 0,
    }
}

fn is_first(facts: &Facts, access: &Access) -> bool {
    std::ptr::eq(access, &facts.accesses[0])
}

/// Whether a matrix instruction takes these registers as a factor.
fn multiplies(facts: &Facts, span: Span) -> bool {
    // A sparse instruction adds to its result, and has indices in the addend's place.
    let is_sparse = facts.reads().any(|access| access.operand == Some(0));
    let factors = 1..=2 + u8::from(is_sparse);
    facts.reads().any(|access| {
        access.operand.is_some_and(|at| factors.contains(&at)) && access.span.overlaps(span)
    })
}

const RULES: [Rule; 16] = [
    Rule {
        name: "trans-overlap",
        message: "# is used while a transcendental instruction still works on it",
        begins: |facts, access| {
            (traits(facts).class == Class::Trans && access.operand.is_some())
                .then(|| Counts(access.writes().into(), 0))
        },
        turn: |facts, span, Counts(is_result, _), _| {
            let clashes =
                if *is_result == 1 { sources(facts, span) } else { facts.overwrites(span) };
            match traits(facts).is_vector() {
                true if clashes && traits(facts).class != Class::Trans => line("v_nop"),
                is_vector => ends_if(is_vector),
            }
        },
    },
    Rule {
        name: "matrix-overlap",
        message: "# is used while a matrix instruction still works on it",
        begins: |facts, access| {
            let works = traits(facts).class == Class::Wmma && traits(facts).passes > 0;
            (works && (access.writes() || multiplies(facts, access.span)))
                .then(|| Counts(access.writes().into(), traits(facts).passes + 1))
        },
        // The second count is of the vector instructions that must pass before the next matrix one.
        turn: |facts, span, Counts(is_result, left), _| {
            let clashes = match traits(facts).class {
                _ if !traits(facts).is_vector() => return Turn::GoesOn,
                Class::Wmma => {
                    *is_result == 1 && traits(facts).passes > 0 && multiplies(facts, span)
                }
                Class::Trans => false,
                _ => {
                    *left > 1 && (facts.overwrites(span) || *is_result == 1 && sources(facts, span))
                }
            };
            if clashes {
                return Turn::Completes(Repair::VectorIdle(
                    *left - u8::from(traits(facts).class != Class::Wmma),
                ));
            }
            *left -= 1;
            ends_if(*left == 0)
        },
    },
    Rule {
        name: "translation",
        message: "# is overwritten while a page fault may still make a memory instruction read it again",
        begins: |facts, access| {
            let unit = traits(facts).unit;
            (matches!(unit, Unit::Memory | Unit::ScalarMemory)
                && access.reads()
                && !access.writes())
            .then(|| Counts((unit == Unit::Memory).into(), 0))
        },
        turn: |facts, span, Counts(is_vector, _), _| {
            let (own, other, counter) = match *is_vector {
                1 => (Unit::Memory, Unit::ScalarMemory, "load"),
                _ => (Unit::ScalarMemory, Unit::Memory, "km"),
            };
            let (unit, waits) = (traits(facts).unit, &facts.traits.counters);
            // The hardware waits by itself between the two sorts, and before it changes the flow or the mode.
            if unit == other
                || waits.waits_on("x")
                || waits.waits_on(counter)
                || facts.flow != Flow::Next
            {
                return Turn::Ends;
            }
            match facts.overwrites(span) {
                true if unit != own || own == Unit::ScalarMemory => line("s_wait_xcnt 0x0"),
                overwrites => ends_if(
                    overwrites
                        || unit == Unit::Program
                            && !waits.is_wait()
                            && facts.is("sync")
                            && !matches!(traits(facts).class, Class::WaitAlu(_)),
                ),
            }
        },
    },
    Rule {
        name: "partial-vcc",
        message: "the branch tests vcc, but a write to # alone leaves `vccz` as it was",
        // An instruction that writes both halves of vcc has an access for each.
        begins: |facts, access| {
            let halves = facts.writes().filter(|access| access.span.overlaps(VCC));
            when(access.span.overlaps(VCC) && access.writes() && halves.count() == 1)
        },
        turn: |facts, _, _, _| match facts.flow {
            Flow::Jump if facts.reads_any(VCC) => line("s_mov_b64 vcc, vcc"),
            _ => ends_if(facts.overwrites(VCC)),
        },
    },
    Rule {
        name: "cmpx-permlane",
        message: "lanes are permuted straight after a vector instruction writes #",
        begins: |facts, access| {
            when(traits(facts).is_vector() && access.writes() && access.span.start == EXEC.start)
        },
        turn: |facts, _, _, files| match traits(facts).class {
            Class::Permlane => {
                let name = facts.operand(1).map_or("v0".into(), |span| files.name(span));
                line(&format!("v_mov_b32 {name}, {name}"))
            }
            class => ends_if(traits(facts).is_vector() && class != Class::VectorNop),
        },
    },
    Rule {
        name: "memory-scalar-write",
        message: "# is overwritten before a memory instruction has read it",
        begins: |facts, access| {
            when(accesses_memory(facts) && access.reads() && access.span.overlaps(SCALAR))
        },
        turn: |facts, span, _, _| match traits(facts).unit {
            Unit::Scalar | Unit::ScalarMemory
                if facts
                    .writes()
                    .any(|access| access.operand.is_some() && access.span.overlaps(span)) =>
            {
                wait(Dependency::MemorySource)
            }
            _ => ends_if(frees_sources(facts)),
        },
    },
    Rule {
        name: "load-vector-write",
        message: "# is overwritten before a scalar load has read it",
        begins: |facts, access| when(traits(facts).unit == Unit::ScalarMemory && access.reads()),
        turn: |facts, span, _, _| match traits(facts).unit {
            Unit::Vector if facts.overwrites(span) => line("s_mov_b32 null, 0"),
            unit => ends_if(
                unit == Unit::Scalar && !facts.is("sync") || facts.traits.counters.empties("lgkm"),
            ),
        },
    },
    Rule {
        name: "exec-overwrite",
        message: "a vector instruction overwrites # before an earlier instruction has read it",
        begins: |facts, access| {
            when(!traits(facts).is_vector() && access.reads() && access.span.overlaps(EXEC))
        },
        turn: |facts, _, _, _| match traits(facts).is_vector() {
            true if facts.overwrites(EXEC) => wait(Dependency::ScalarResult),
            true => ends_if(
                facts.overwrites(SCALAR)
                    && !matches!(traits(facts).class, Class::Lane | Class::FirstLane),
            ),
            false => ends_if(traits(facts).waits_for(Dependency::ScalarResult)),
        },
    },
    Rule {
        name: "lds-branch",
        message: "a branch lets an access to LDS and one to other memory change their order",
        begins: |facts, access| {
            (memory_kind(facts) != 0 && access.span.start == EXEC.start)
                .then(|| Counts(memory_kind(facts), 0))
        },
        turn: |facts, _, Counts(kind, branches), _| match memory_kind(facts) {
            0 => {
                *branches |= u8::from(facts.flow == Flow::Jump);
                ends_if(facts.traits.counters.empties("vs"))
            }
            other if other != *kind && *branches > 0 => line("s_waitcnt_vscnt null, 0"),
            _ => Turn::Ends,
        },
    },
    Rule {
        name: "long-image",
        message: "a buffer access with this offset may not follow so long an image instruction",
        begins: |facts, access| {
            when(
                traits(facts).group == Group::Image
                    && traits(facts).upsets_fetch
                    && is_first(facts, access),
            )
        },
        turn: |facts, _, _, _| match traits(facts).group {
            Group::Buffer if traits(facts).upsets_fetch => Turn::Completes(Repair::Idle(1)),
            _ => Turn::Ends,
        },
    },
    Rule {
        name: "denorm-mode",
        message: "the denormal mode changes before a float atomic has used it",
        begins: |facts, access| {
            when(traits(facts).class == Class::FloatAtomic && is_first(facts, access))
        },
        turn: |facts, _, Counts(passed, _), _| match traits(facts).class {
            Class::DenormMode => Turn::Completes(Repair::Idle(3 - *passed)),
            _ => {
                *passed += 1 + traits(facts).extra_states;
                ends_if(
                    *passed >= 3 || traits(facts).is_vector() || facts.traits.counters.is_wait(),
                )
            }
        },
    },
    Rule {
        name: "trans-use",
        message: "# is read too soon after a transcendental instruction",
        begins: |facts, access| {
            when(
                traits(facts).class == Class::Trans
                    && access.writes()
                    && access.span.overlaps(VECTOR),
            )
        },
        turn: |facts, span, Counts(vectors, transcendentals), _| {
            if traits(facts).is_vector() && sources(facts, span) {
                return wait(Dependency::VectorResult);
            }
            *vectors += u8::from(traits(facts).is_vector());
            *transcendentals += u8::from(traits(facts).class == Class::Trans);
            ends_if(
                *vectors > 5
                    || *transcendentals > 1
                    || reaches_memory(facts)
                    || traits(facts).waits_for(Dependency::VectorResult),
            )
        },
    },
    Rule {
        name: "wmma",
        message: "# is read as a factor straight after a matrix instruction writes it",
        begins: |facts, access| when(traits(facts).class == Class::Wmma && access.writes()),
        turn: |facts, span, _, _| match traits(facts).class {
            Class::Wmma if multiplies(facts, span) => line("v_nop"),
            _ => ends_if(traits(facts).is_vector()),
        },
    },
    Rule {
        name: "direct-load",
        message: "# is overwritten while a vector instruction still uses it",
        begins: |facts, access| {
            (traits(facts).is_vector() && access.span.overlaps(VECTOR))
                .then(|| Counts(0, (traits(facts).class == Class::Trans).into()))
        },
        turn: |facts, span, Counts(vectors, transcendentals), _| match traits(facts).class {
            // A transcendental instruction finishes out of turn, so no count covers it.
            Class::Direct(pending, _)
                if facts.overwrites(span) && pending > *vectors * (1 - *transcendentals) =>
            {
                wait(Dependency::VectorResult)
            }
            class => {
                *vectors += u8::from(traits(facts).is_vector());
                *transcendentals |= u8::from(class == Class::Trans);
                let is_done = matches!(class, Class::Direct(0, _))
                    || traits(facts).waits_for(Dependency::VectorResult);
                ends_if(*vectors >= 15 || is_done || reaches_memory(facts))
            }
        },
    },
    Rule {
        name: "direct-load",
        message: "# is overwritten while a memory instruction still uses it",
        begins: |facts, access| when(accesses_memory(facts) && access.span.overlaps(VECTOR)),
        turn: |facts, span, _, _| match traits(facts).class {
            Class::Direct(_, true) => Turn::Ends,
            Class::Direct(..) if facts.overwrites(span) => wait(Dependency::MemorySource),
            _ => ends_if(frees_sources(facts) || traits(facts).group == Group::Export),
        },
    },
    Rule {
        name: "mask-write",
        message: "# is read too soon after it was a lane mask and was then overwritten",
        begins: |facts, access| {
            let is_mask = match traits(facts).class {
                Class::CarryIn => access.operand == traits(facts).last_operand,
                Class::DivFmas => access.operand.is_none(),
                _ => false,
            };
            when(
                is_mask
                    && access.reads()
                    && access.span.overlaps(SCALAR)
                    && !access.span.overlaps(EXEC)
                    && access.span != M0,
            )
        },
        // The first count is 0 until the mask is overwritten, and then tells which unit did that.
        turn: |facts, span, Counts(writer, _), _| {
            let vector = if span.overlaps(VCC) {
                Dependency::VectorVcc
            } else {
                Dependency::VectorScalarResult
            };
            let pending = if *writer == 1 { Dependency::ScalarResult } else { vector };
            let is_vector = traits(facts).is_vector();
            let computes = is_vector || matches!(traits(facts).unit, Unit::Scalar | Unit::Program);
            if *writer == 0 {
                *writer = u8::from(computes && facts.overwrites(span)) << u8::from(is_vector);
                return ends_if(!computes && facts.overwrites(span));
            }
            match computes && facts.reads_any(span) {
                true if is_vector || *writer == 1 => wait(pending),
                reads => {
                    ends_if(reads || traits(facts).waits_for(pending) || facts.overwrites(span))
                }
            }
        },
    },
];

pub fn check(program: &Program, hazards: &[&str], is_wave64: bool, drafts: &mut Drafts) {
    let has = |test: fn(Class) -> bool| program.nodes.has(|facts| test(traits(facts).class));
    let applies = |rule: &&Rule| match rule.name {
        name if !hazards.contains(&name) => false,
        "mask-write" => is_wave64,
        "direct-load" => has(|class| matches!(class, Class::Direct(..))),
        _ => true,
    };
    let mut follower = Follower::new(program);
    for (rule, resource) in RULES.iter().filter(applies).zip(1..) {
        let mut origins: BTreeMap<Span, Vec<(usize, Counts)>> = BTreeMap::new();
        let begins =
            |facts: &Facts| facts.accesses.iter().any(|own| (rule.begins)(facts, own).is_some());
        for index in program.reachable_where(begins) {
            let facts = program.nodes.facts(index);
            for access in &facts.accesses {
                if let Some(counts) = (rule.begins)(facts, access) {
                    origins.entry(access.span).or_default().push((index, counts));
                }
            }
        }
        for (span, origins) in origins {
            follower.follow(origins, |producer, consumer, counts| {
                let facts = program.nodes.facts(consumer);
                match (rule.turn)(facts, span, counts, &program.files) {
                    Turn::GoesOn if facts.known => return Continue(()),
                    Turn::Completes(repair) => {
                        let message = rule.message.replace('#', &program.files.name(span));
                        let draft = Draft::inserting("hazard", consumer, message, repair);
                        drafts.keep(draft.after(producer), resource, Some(0));
                    }
                    _ => {}
                }
                Break(())
            });
        }
    }
}
