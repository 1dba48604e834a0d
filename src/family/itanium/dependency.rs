//! Which accesses to a register may follow a write to it in one instruction group.
//!
//! The assembler adds stops by these rules, and `check` reports the missing ones. They differ only in what they
//! assume of guards and of registers that a spec does not name.

use super::Unit;

/// How a parallel compare joins its result to a predicate.
#[derive(Clone, Copy, PartialEq)]
enum Combine {
    And,
    Or,
}

/// What the rules need to know of an instruction.
#[derive(Clone, Copy, Default)]
pub struct Conduct {
    /// For its first result and its second.
    parallel: Option<[Combine; 2]>,
    /// Whether it writes its results even if its guard is false.
    pub ignores_guard: bool,
    /// Whether it only names its operands, and reads none of them.
    pub names_only: bool,
    is_check_load: bool,
    is_branch: bool,
    is_float: bool,
}

/// An instruction's access to one register.
#[derive(Clone, Copy)]
pub struct GroupAccess {
    pub by: Conduct,
    pub is_first_operand: bool,
}

impl Conduct {
    pub fn of<'a>(unit: Unit, tag: impl Fn(&str) -> Option<&'a str>) -> Conduct {
        Conduct {
            parallel: tag("parallel").map(|kind| match kind {
                "and" => [Combine::And; 2],
                "or" => [Combine::Or; 2],
                _ => [Combine::Or, Combine::And],
            }),
            ignores_guard: tag("unconditional").is_some(),
            names_only: tag("names-only").is_some(),
            is_check_load: tag("check-load").is_some(),
            is_branch: unit == Unit::B || unit == Unit::X && tag("flow").is_some(),
            is_float: unit == Unit::F,
        }
    }

    pub fn is_parallel(&self) -> bool {
        self.parallel.is_some()
    }
}

impl GroupAccess {
    /// Whether another write may follow this one. Parallel compares of one type give one result in any order.
    pub fn allows_write(&self, later: &GroupAccess) -> bool {
        let combine =
            |access: &GroupAccess| Some(access.by.parallel?[usize::from(!access.is_first_operand)]);
        combine(self).is_some() && combine(self) == combine(later)
    }

    /// Whether a read may follow this write. `steers` says that the register is one that branches get early: a
    /// predicate, a `b` register or `ar.pfs`.
    pub fn allows_read(&self, reader: &Conduct, steers: bool) -> bool {
        self.by.is_check_load && self.is_first_operand
            || steers && reader.is_branch && !self.by.is_float
    }
}
