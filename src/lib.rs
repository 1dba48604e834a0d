//! Disassembles, assembles and checks the machine code of NVIDIA, AMD and Apple GPUs and Itanium.
//!
//! | To | Start from |
//! |---|---|
//! | decode, encode or check bare code | [`Target`] |
//! | go through much code, with typed operands | [`Decoder`] |
//! | read a cubin, a code object or a library that holds them | [`Binary`] |
//! | see a function's graph, live registers, figures or changes | [`Function`] |
//! | assemble source | [`Assembler`] |
//! | change kernels from a program | [`CodeObject::edit`] |
//! | run a kernel on the CPU | [`CodeObject::run`] |
//!
//! ```
//! use isaloom::{Assembler, Binary};
//!
//! let file = std::fs::read("tests/samples/saxpy.gfx942.co")?;
//! let object = Binary::parse(&file)?.code_objects(None).next().unwrap()?;
//! let edited = object.source()?.replacen("s_endpgm", "s_nop 3\n s_endpgm", 1);
//! let rebuilt = Assembler::new().assemble("saxpy.s", edited)?;
//! assert_ne!(rebuilt.bytes, file);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The features `nvidia`, `amd`, `agx` and `itanium` each build in one family's targets. `cli` and
//! `solver` are for the command, so a library user turns the default features off and names the families.

#![warn(missing_docs)]
// Much of each layer is there for the commands, which the full build checks.
#![cfg_attr(not(all(feature = "cli", feature = "solver")), allow(dead_code, unused_imports))]

mod analysis;
mod api;
mod assembler;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod codec;
mod container;
mod display;
mod emulator;
mod family;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzzing;
mod listing;
#[cfg(feature = "playground")]
#[doc(hidden)]
pub mod playground;
mod reference;
#[cfg(all(feature = "cli", feature = "solver"))]
mod solver;
mod spec;
mod threads;

pub use analysis::diff::{Comparison, HunkLine, Ignore};
pub use analysis::{Block, Edge, EdgeKind, Flowchart, LoopCost, Occupancy, Place, Severity, Stats};
pub use api::{
    Assembled, Assembler, Binary, CodeObject, Decoder, Editor, Error, ErrorKind, Filter, Finding,
    Function, Instruction, Instructions, Lines, Listed, ListingOptions, Operand, Register,
};
pub use assembler::Diagnostic;
pub use codec::Syntax;
pub use container::{Argument, Kernel};
pub use emulator::{Count, Fault, Input, Launch, Report, RunError, Site, Step};
pub use family::nvidia::Control;
pub use family::{
    Access, Decoded, DecodedOperand, Family, Modifier, OperandKind, RegisterRun, Target,
    TargetError, Targets, Term, TermValue,
};
pub use spec::{Source, SpecError};
