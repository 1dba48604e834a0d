//! Decodes, prints, parses and encodes single instructions by interpreting a target's tables.
//!
//! [`Trace`] is the plain walk over a form and the definition of what a word means. [`Printer`] gives
//! the same text from caches that it fills by tracing, and [`Parser`] runs the same rules backwards.

mod annotation;
#[cfg_attr(target_family = "wasm", path = "arena_wasm.rs")]
mod arena;
pub mod describe;
mod examples;
mod failure;
pub mod float;
pub mod format;
mod lengths;
#[cfg_attr(target_family = "wasm", path = "pages_wasm.rs")]
mod pages;
mod parser;
mod printer;
mod rules;
mod settle;
mod sieve;
mod text;
mod trace;

use std::ops::Range;

pub use arena::Arena;
pub use examples::Examples;
pub use failure::EncodeError;
pub use lengths::{Identity, Length, Lengths};
pub use pages::Pages;
pub use parser::{Encoded, Parser, mnemonic_span};
pub use printer::{FinalLabel, Found, Measured, Namer, Printer, RECALL_ROOM, Recalled, Stencils};
pub use sieve::Sieve;
pub use text::{Pen, Text, hex_digits, hex_pairs};
pub use trace::{Part, RegisterUse, Stretch, Trace, lineage};

pub use crate::spec::tables::Syntax;

/// A code address in an instruction, and the text that spells it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch {
    pub address: u64,
    pub span: Range<usize>,
}

/// What a field wants from a [`Scope`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Place {
    Number,
    /// An absolute code address.
    Label,
}

/// An expression that a [`Scope`] has read.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub value: i64,
    /// The bytes of text that it took.
    pub len: usize,
    /// Narrower fields refuse it, so that a value that is not final yet gets room.
    pub min_bits: u32,
}

/// Lets an assembler put expressions where numbers stand. It is asked only about text that does not
/// parse without it.
pub trait Scope {
    /// Evaluates the longest expression at the start of `text`, which is a suffix of the instruction's.
    fn number(&self, text: &str, place: Place) -> Option<Term>;

    /// Whether the text is known not to parse without it.
    fn is_needed(&self) -> bool {
        false
    }
}

/// The scope without symbols.
impl Scope for () {
    fn number(&self, _: &str, _: Place) -> Option<Term> {
        None
    }
}
