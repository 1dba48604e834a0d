//! The registers that AMD's rules speak of.

use crate::analysis::registers::{File, Span, named, numbered};

pub const FILES: &[File<&str>] = &numbered(include!(concat!(env!("OUT_DIR"), "/amd.registers")));

pub const ACCUMULATORS: Span = named(FILES, "a");
pub const VECTOR: Span = named(FILES, "v").through(ACCUMULATORS);
/// Those that have a number.
pub const SGPRS: Span = named(FILES, "s");
pub const TRAP_SGPRS: Span = named(FILES, "ttmp");
pub const VCC: Span = named(FILES, "vcc_lo").through(named(FILES, "vcc_hi"));
pub const EXEC: Span = named(FILES, "exec_lo").through(named(FILES, "exec_hi"));
pub const M0: Span = named(FILES, "m0");
pub const FLAT_SCRATCH: Span =
    named(FILES, "flat_scratch_lo").through(named(FILES, "flat_scratch_hi"));
pub const SCALAR: Span = SGPRS.through(FLAT_SCRATCH);
