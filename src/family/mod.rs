//! Targets, and the framing that each family puts around the codec: control codes, bundles, data.

mod data;
mod disassembler;
mod encoder;
pub mod hex;
mod instruction;
pub mod itanium;
pub mod nvidia;
mod operand;
mod target;
#[cfg(test)]
mod tests;

pub use disassembler::{Disassembler, Step};
pub use encoder::Encoder;
pub use instruction::Instruction;
pub use operand::{Operand, RegisterRun};
pub use target::{Target, TargetError};

pub use crate::spec::tables::Family;
