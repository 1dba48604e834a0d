//! The limits past which a source is refused.

/// Of macros, includes and repeats together, and of one expression.
pub const NESTING: usize = 256;
/// Lines read, counting each expansion.
pub const LINES: u64 = if cfg!(fuzzing) { 20_000 } else { 100_000_000 };
pub const LINE_BYTES: usize = 1 << 20;
/// One use of a macro, with its arguments filled in.
pub const EXPANSION_BYTES: usize = 256 << 20;
/// All the macros, repeats and includes that are run.
pub const EXPANDED_BYTES: u64 = if cfg!(fuzzing) { 1 << 22 } else { 4 << 30 };
/// Uses of a macro within one use of itself. To get here, it must use itself more than once.
pub const RECURSIONS: u32 = if cfg!(any(test, fuzzing)) { 1000 } else { 1_000_000 };
/// Files read by `.include` and `.incbin`.
pub const INCLUDES: u64 = 250_000;
pub const OUTPUT_BYTES: u64 = if cfg!(fuzzing) { 1 << 22 } else { 4 << 30 };
pub const OUTPUT_TOO_LARGE: &str = "the output would be past the limit of 4 GiB";
/// What a source may fill before it is known to keep to the limits.
pub const UNMEASURED_BYTES: u64 = if cfg!(fuzzing) { 1 << 16 } else { 64 << 20 };
/// What follows a section that has grown moves by a multiple of the file's greatest alignment.
pub const MOVED_ALIGNMENT: u64 = 2 << 20;
/// Errors reported before reading stops.
pub const ERRORS: usize = 50;
/// The same, counting those that a repeat makes again.
pub const REPEATED_ERRORS: usize = 1000;
/// Instructions of a new file that are scheduled and checked.
pub const REVIEWED: usize = 1 << 22;
/// Changes to the source that are listed one by one.
pub const NOTES: usize = 20;
