//! An instruction's operands and registers as its users see them: in JSON, `explain` and the library.

use std::fmt;

use serde::{Serialize, Serializer};

use super::Instruction;
use crate::codec::RegisterUse;
use crate::spec::tables::Role;

#[derive(Serialize)]
pub struct Operand<'a> {
    pub text: &'a str,
    #[serde(serialize_with = "by_name")]
    pub role: Role,
    pub registers: Vec<RegisterRun<'a>>,
}

fn by_name<S: Serializer>(role: &Role, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(role.name())
}

/// Consecutive registers of one file, or one that has no number.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct RegisterRun<'a> {
    pub file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first: Option<u32>,
    pub count: u32,
}

/// `vcc_lo`, `v3`, `s4–s7`.
impl fmt::Display for RegisterRun<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let RegisterRun { file, first, count } = self;
        match first {
            None => f.write_str(file),
            Some(first) if *count == 1 => write!(f, "{file}{first}"),
            Some(first) => {
                write!(f, "{file}{first}–{file}{}", u64::from(*first) + u64::from(*count) - 1)
            }
        }
    }
}

fn distinct_runs<'a, 't: 'a>(
    uses: impl Iterator<Item = &'a RegisterUse<'t>>,
) -> Vec<RegisterRun<'a>> {
    let mut runs = Vec::new();
    for &RegisterUse { file, first, count, .. } in uses {
        let run = RegisterRun { file, first, count };
        if !runs.contains(&run) {
            runs.push(run);
        }
    }
    runs
}

impl Instruction<'_> {
    /// The operands that are printed, each with its registers.
    pub fn described_operands(&self) -> impl Iterator<Item = Operand<'_>> {
        self.operands().map(|part| Operand {
            text: self.text_of(part),
            role: part.role,
            registers: distinct_runs(self.registers_in(part)),
        })
    }

    pub fn runs_read(&self) -> Vec<RegisterRun<'_>> {
        distinct_runs(self.reads())
    }

    pub fn runs_written(&self) -> Vec<RegisterRun<'_>> {
        distinct_runs(self.writes())
    }
}
