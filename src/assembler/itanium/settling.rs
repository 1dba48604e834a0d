//! Follows the changes of processor state that take effect only after a `srlz`.

use rustc_hash::FxHashSet;

use super::group::Facts;

/// What an instruction may leave unsettled, or rely on, as the `unsettles-*` tags name it.
pub const STATES: [&str; 4] = ["memory", "floats", "control", "fetch"];
const FETCH: u8 = 1 << 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Serialization {
    Data,
    Instruction,
}

#[derive(Default)]
pub struct Unsettled {
    /// A bit for each of [`STATES`].
    states: u8,
    control_registers: FxHashSet<u32>,
}

impl Unsettled {
    pub fn serialization_before(&self, next: &Facts) -> Option<Serialization> {
        let is_written = |register: u32| self.control_registers.contains(&register);
        match self.states & next.relies_on {
            FETCH.. => Some(Serialization::Instruction),
            0 if !next.control[0].is_some_and(is_written) => None,
            _ => Some(Serialization::Data),
        }
    }

    pub fn add(&mut self, facts: &Facts) {
        if let Some(kind) = facts.settles {
            self.states &= if kind == Serialization::Data { FETCH } else { 0 };
            self.control_registers.clear();
        }
        self.states |= facts.unsettles;
        self.control_registers.extend(facts.control[1]);
    }
}
