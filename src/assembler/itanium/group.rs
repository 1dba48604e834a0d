//! Follows the current instruction group, to tell where automatic bundling must add a stop.
//!
//! A stop too many costs a cycle and a stop too few gives undefined results, so any doubt adds one.

use rustc_hash::FxHashMap;

use super::settling::StateUses;
use crate::codec::{Syntax, Trace, lineage};
use crate::family::Target;
use crate::family::itanium::{Conduct, Encodings, GroupAccess, Unit};
use crate::spec::tables::Role;

const FILES: [&str; 6] = ["p", "r", "f", "b", "ar", "cr"];
const PREDICATES: usize = 0;
const BRANCH_REGISTERS: usize = 3;
const APPLICATION_REGISTERS: usize = 4;
const PREVIOUS_FRAME: Register = (APPLICATION_REGISTERS, 64);

/// A position in [`FILES`], and a number.
type Register = (usize, u32);

/// What bundling needs to know of an instruction.
pub struct Facts {
    /// The first that can run it.
    unit: Unit,
    /// Whether it needs a B unit, and is more than a no-op or a hint.
    pub is_branch: bool,
    pub closes_group: bool,
    pub needs_last_slot: bool,
    pub opens_group: bool,
    /// The rule that it breaks.
    pub illegal: Option<String>,
    /// Whether it branches whenever its guard is true.
    leaves: bool,
    guard: Option<u32>,
    reads: Vec<Register>,
    writes: Vec<(Register, GroupAccess)>,
    conduct: Conduct,
    /// Whether it changes state that other instructions use without naming it.
    changes_state: bool,
    register_stack: bool,
    /// Whether the predicates that it writes cannot both be true afterwards.
    excludes: bool,
    pub states: StateUses,
}

impl Facts {
    pub fn always_leaves(&self) -> bool {
        self.leaves && self.guard.is_none()
    }

    fn written(&self) -> impl Iterator<Item = &Register> {
        self.writes.iter().map(|(register, _)| register)
    }

    pub fn of(target: &Target, encodings: &Encodings) -> Facts {
        let (tables, mut trace) = (target.tables(), Trace::default());
        let (unit, word) = encodings.first();
        let known = trace.run(&tables, &word, 0, Syntax::Exact).is_some();
        let (tags, uses) = if known {
            (trace.tags(&tables), trace.registers(&tables, &word))
        } else {
            Default::default()
        };
        let tag = |name: &str| tags.iter().find(|(tag, _)| *tag == name).map(|(_, value)| *value);
        let conduct = Conduct::of(unit, tag);
        let first_operand =
            trace.parts.iter().position(|part| part.outermost && part.role != Role::Guard);
        let accesses = |has_role: fn(Role) -> bool| -> Vec<(Register, GroupAccess)> {
            let numbered = uses.iter().filter(|used| has_role(used.role)).filter_map(|used| {
                let (file, first) =
                    (FILES.iter().position(|file| *file == used.file)?, used.first?);
                let is_first_operand =
                    lineage(&trace.parts, used.part).any(|part| Some(part) == first_operand);
                let access = GroupAccess { by: conduct, is_first_operand };
                Some((first..first + used.count).map(move |number| ((file, number), access)))
            });
            numbered.flatten().collect()
        };
        let registers = |has_role| {
            accesses(has_role).into_iter().map(|(register, _)| register).collect::<Vec<_>>()
        };
        let guard = registers(|role| role == Role::Guard).first().map(|&(_, number)| number);
        Facts {
            states: StateUses::of(&tags, &uses),
            unit,
            is_branch: unit == Unit::B && (tag("kind") != Some("other") || tag("flow").is_some()),
            closes_group: tag("group") == Some("last"),
            needs_last_slot: tag("slot").is_some(),
            opens_group: tag("group") == Some("first"),
            illegal: tag("illegal").map(|rule| rule.replace('_', " ")),
            leaves: matches!(tag("flow"), Some("jump" | "call" | "return")),
            guard,
            reads: registers(if conduct.names_only {
                |role| role == Role::Guard
            } else {
                |role| role != Role::Write
            }),
            writes: accesses(|role| matches!(role, Role::Write | Role::Update)),
            conduct,
            register_stack: tag("register-stack").is_some(),
            changes_state: tag("privileged").is_some()
                || (unit == Unit::M
                    && tag("kind") != Some("store")
                    && uses.iter().any(|used| {
                        used.role == Role::Write && ["ar", "psr"].contains(&used.file)
                    })),
            excludes: !conduct.is_parallel() && (guard.is_none() || conduct.ignores_guard),
        }
    }
}

struct Writer {
    guard: Option<u32>,
    access: GroupAccess,
}

#[derive(Default)]
pub struct Group {
    pub has_instructions: bool,
    /// Whether it has effects that `writers` does not show.
    untracked: bool,
    changed_register_stack: bool,
    writers: FxHashMap<Register, Writer>,
    /// Each predicate's partner in the compare that last wrote it.
    opposites: FxHashMap<u32, u32>,
}

impl Group {
    pub fn end(&mut self) {
        (self.has_instructions, self.untracked, self.changed_register_stack) =
            (false, false, false);
        self.writers.clear();
    }

    pub fn lose_track(&mut self) {
        self.untracked = true;
        self.opposites.clear();
    }

    /// At a label, predicates may have been set anywhere.
    pub fn forget_predicates(&mut self) {
        self.opposites.clear();
    }

    pub fn must_end_before(&self, next: &Facts) -> bool {
        let opposite = next.guard.and_then(|guard| self.opposites.get(&guard)).copied();
        let writer = |register: &Register| {
            self.writers
                .get(register)
                .filter(|writer| opposite.is_none() || writer.guard != opposite)
        };
        let comes_too_soon = |register: &Register| {
            let steers =
                matches!(register.0, PREDICATES | BRANCH_REGISTERS) || *register == PREVIOUS_FRAME;
            writer(register).is_some_and(|writer| !writer.access.allows_read(&next.conduct, steers))
        };
        // The register stack engine's own registers are among those that an M unit moves.
        let moves_application_register = next.unit == Unit::M
            && next
                .reads
                .iter()
                .chain(next.written())
                .any(|&(file, _)| file == APPLICATION_REGISTERS);
        let collides = |(register, access): &(Register, GroupAccess)| {
            writer(register).is_some_and(|writer| !writer.access.allows_write(access))
        };
        self.untracked
            || (next.opens_group && self.has_instructions)
            || (self.changed_register_stack && (next.register_stack || moves_application_register))
            || next.reads.iter().any(comes_too_soon)
            || next.writes.iter().any(collides)
    }

    pub fn add(&mut self, facts: &Facts) {
        self.has_instructions = true;
        self.untracked |= facts.changes_state;
        if facts.leaves {
            // A taken branch ends the group, and one that is not taken writes nothing.
            self.opposites.clear();
            if facts.always_leaves() {
                self.end();
            }
            return;
        }
        self.changed_register_stack |= facts.register_stack;
        // A pipelined loop renames registers when it falls through, too.
        if facts.register_stack && facts.unit == Unit::B {
            self.lose_track();
        }
        for &(register, access) in &facts.writes {
            let shared = self.writers.contains_key(&register);
            // An unconditional compare writes whatever its guard is.
            let guard = facts.guard.filter(|_| !shared && !facts.excludes);
            self.writers.insert(register, Writer { guard, access });
        }
        let predicates: Vec<u32> = facts
            .written()
            .filter(|(file, _)| *file == PREDICATES)
            .map(|&(_, number)| number)
            .collect();

        self.opposites.retain(|a, b| !predicates.contains(a) && !predicates.contains(b));
        if let (&[a, b], true) = (&predicates[..], facts.excludes) {
            self.opposites.extend([(a, b), (b, a)]);
        }
    }
}
