//! Disassembles and assembles the machine code of NVIDIA, AMD and Apple GPUs and Itanium.

#[cfg(feature = "cli")]
mod analysis;
#[allow(dead_code, unused_imports)]
mod assembler;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[allow(dead_code, unused_imports)]
mod codec;
#[allow(dead_code, unused_imports)]
mod container;
#[allow(dead_code, unused_imports)]
mod family;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(feature = "cli")]
mod listing;
#[cfg(feature = "cli")]
mod reference;
#[cfg(all(feature = "cli", feature = "solver"))]
mod solver;
#[allow(dead_code, unused_imports)]
mod spec;
