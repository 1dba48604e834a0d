//! The limits past which a source is refused.

/// Of macros, includes and repeats together, and of one expression.
pub const NESTING: usize = 256;
/// Lines read, counting each expansion.
pub const LINES: u64 = if cfg!(fuzzing) { 20_000 } else { 100_000_000 };
pub const LINE_BYTES: usize = 1 << 20;
/// One use of a macro, with its arguments filled in.
pub const EXPANSION_BYTES: usize = 256 << 20;
pub const OUTPUT_BYTES: u64 = if cfg!(fuzzing) { 1 << 22 } else { 4 << 30 };
/// Errors reported before reading stops.
pub const ERRORS: usize = 50;
/// The same, counting those that a repeat makes again.
pub const REPEATED_ERRORS: usize = 1000;
