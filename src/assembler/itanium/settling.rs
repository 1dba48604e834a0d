//! Follows the changes of processor state that take effect only after a `srlz`.
//!
//! The spec's tags name the states. Which instruction changes and which needs each is as in GNU as, which takes
//! it from the architecture manual's tables of dependencies.

use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

use crate::codec::RegisterUse;
use crate::spec::tables::Role;

/// The status register can disable the floating-point registers from this one on apart from the others.
const FIRST_HIGH_FLOAT: u32 = 32;

/// The second does all that the first does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Serialization {
    Data,
    Instruction,
}

impl Serialization {
    fn named(name: &str) -> Serialization {
        if name == "all" { Serialization::Instruction } else { Serialization::Data }
    }
}

/// What one instruction has to do with those states.
#[derive(Default)]
pub struct StateUses {
    needs: Vec<SmolStr>,
    unsettles: Vec<(SmolStr, Serialization)>,
    settles: Option<Serialization>,
}

impl StateUses {
    pub fn of(tags: &[(&str, &str)], registers: &[RegisterUse]) -> StateUses {
        let mut own = StateUses::default();
        let tag = |name: &str| tags.iter().find(|(tag, _)| *tag == name).map(|(_, value)| *value);
        let implied = match (tag("kind"), tag("flow")) {
            (Some("load" | "store" | "atomic"), _) => "memory",
            (_, Some(_)) => "traps",
            _ => "",
        };
        own.needs.extend(tag("needs").unwrap_or(implied).split_terminator('/').map(SmolStr::new));
        own.settles = tag("settles").map(Serialization::named);
        own.unsettles.extend(tags.iter().filter_map(|(name, value)| {
            Some((name.strip_prefix("unsettles-")?.into(), Serialization::named(value)))
        }));
        let is_move = tag("kind") == Some("move");
        for used in registers {
            // Each control register is a state of its own.
            let control = || format_smolstr!("cr{}", used.first.unwrap_or(0));
            match (used.file, used.role) {
                ("f", _) if used.first < Some(FIRST_HIGH_FLOAT) => {
                    own.needs.push("low-floats".into())
                }
                ("f", _) => own.needs.push("high-floats".into()),
                ("cr", Role::Read) if is_move => own.needs.push(control()),
                ("cr", Role::Write) if is_move => {
                    own.unsettles.push((control(), Serialization::Data))
                }
                _ => {}
            }
        }
        own
    }
}

/// The states that have been changed, each with what settles it.
#[derive(Default)]
pub struct Unsettled(FxHashMap<SmolStr, Serialization>);

impl Unsettled {
    pub fn serialization_before(&self, next: &StateUses) -> Option<Serialization> {
        next.needs.iter().filter_map(|state| self.0.get(state).copied()).max()
    }

    pub fn settle(&mut self, done: Serialization) {
        self.0.retain(|_, needed| *needed > done);
    }

    pub fn add(&mut self, uses: &StateUses) {
        uses.settles.inspect(|&done| self.settle(done));
        self.0.extend(uses.unsettles.iter().cloned());
    }
}
