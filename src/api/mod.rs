//! The library's public face. Its types own their data and hide the tables, so that the rest can change.

mod assembler;
mod binary;
mod check;
mod decoder;
mod editor;
mod instruction;
mod run;

pub use assembler::{Assembled, Assembler};
pub use binary::{Binary, CodeObject, Function};
pub use check::Finding;
pub use decoder::Decoder;
pub use editor::Editor;
pub use instruction::{Instruction, Instructions, Operand, Register};

/// What went wrong, in the words that the command line uses.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    fn of(cause: impl std::fmt::Display) -> Error {
        Error(cause.to_string())
    }
}

impl From<crate::family::TargetError> for Error {
    fn from(cause: crate::family::TargetError) -> Error {
        Error::of(cause)
    }
}
