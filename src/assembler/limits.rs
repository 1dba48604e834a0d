//! The limits past which a source is refused.

/// Of macros, includes and repeats together, and of one expression.
pub const NESTING: usize = 256;
/// Lines read, counting each expansion.
pub const LINES: u64 = 100_000_000;
pub const LINE_BYTES: usize = 1 << 20;
pub const OUTPUT_BYTES: u64 = 4 << 30;
/// Errors reported before reading stops.
pub const ERRORS: usize = 50;
