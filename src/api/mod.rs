//! The library's public face. Its types own their data and hide the tables, so that the rest can change.

mod assembler;
mod binary;
mod check;
mod decoder;
mod editor;
mod error;
mod function;
mod instruction;
mod run;

pub use assembler::{Assembled, Assembler};
pub use binary::{Binary, CodeObject};
pub use check::Finding;
pub use decoder::Decoder;
pub use editor::Editor;
pub use error::{Error, ErrorKind};
pub use function::Function;
pub use instruction::{Instruction, Instructions, Operand, Register};
