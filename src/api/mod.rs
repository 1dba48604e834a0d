//! The library. Its types own their data and hide the tables, so that the rest can change.
//!
//! The command and the playground use nothing below it. What they need and the crate's root does not export may
//! still change from one release to the next.

mod archives;
mod assembler;
mod binary;
mod check;
mod decoder;
mod editor;
mod error;
mod function;
mod instruction;
mod items;
mod listing;
mod margins;
mod object;
mod run;
mod tools;

pub use archives::{archives_of, map_file};
pub use assembler::{Assembled, Assembler, Hooks};
pub use binary::Binary;
pub use check::Finding;
pub use decoder::Decoder;
pub use editor::Editor;
pub use error::{Error, ErrorKind};
pub use function::Function;
pub use instruction::{Instruction, Instructions, Operand, Register};
pub use items::{Direction, Translator};
pub use listing::{Lines, Listed, ListingOptions};
pub use object::{CodeObject, Outline};
pub use run::Coverage;

#[cfg(feature = "cli")]
pub use crate::analysis::Drawing;
pub use crate::analysis::diff::Listing as NormalForm;
#[cfg(feature = "playground")]
pub use crate::assembler::plain_blanks;
pub use crate::codec::format::integer;
pub use crate::container::{Entry, EntryKind};
pub use crate::emulator::npy::Array;

/// Chooses among functions by their symbols, or among instructions by their text.
pub type Filter<'a> = &'a (dyn Fn(&str) -> bool + Sync);
