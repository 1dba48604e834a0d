//! File formats, read into one model that borrows from the input.
//!
//! [`Container::parse`] lists a file's [`Entry`]s without unpacking them, [`Container::load`] gives
//! the bytes of one, and [`CodeObject::parse`] finds the code sections, functions, symbols and
//! relocations in those. A bare code object is a container with one entry.
//!
//! No input panics, no size is allocated on a header's word, and damage to one entry leaves the
//! others readable. Errors do not name the file; the caller knows it.

pub mod amd;
mod bundle;
mod bytes;
mod code;
mod compression;
mod data;
pub mod elf;
mod entry;
mod identify;
mod image;
mod itanium;
mod kernel;
mod kpack;
mod lz4;
mod metal;
pub mod nvidia;
mod package;
mod relocation;
mod replace;
mod scan;
#[cfg(test)]
mod tests;

pub use bytes::without_final_zeros;
pub use code::{
    CodeObject, CodeSection, Format, Function, JumpTable, Symbol, SymbolKind, target_of,
};
pub use compression::Compression;
pub use data::Referent;
pub use entry::{Container, Entry, EntryKind};
pub use identify::intermediate;
pub use image::{IMPORT_SIZE, Image};
pub use kernel::{Argument, Kernel};
pub use kpack::Reference as ArchiveReference;
pub use relocation::Relocation;
pub use replace::Replaced;

/// Why a file, or a part of one, cannot be read or written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! error {
    ($($message:tt)*) => { $crate::container::Error(format!($($message)*)) };
}
use error;

impl From<object::Error> for Error {
    fn from(cause: object::Error) -> Error {
        error!("the file is cut or damaged: {cause}")
    }
}
