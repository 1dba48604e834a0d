//! What a function does as a whole: its control flow, its live registers, and its mistakes.
//!
//! An [`Analyzer`] decodes a [`Routine`] into a [`Program`](program::Program): each instruction's facts, as the spec gives
//! them, and the graph of its blocks. Everything else here reads a program and never the bytes. What is particular to
//! a family is in its folder, behind [`Conventions`](conventions::Conventions).

mod agx;
mod amd;
mod analyzer;
mod check;
mod conventions;
mod costs;
pub mod diff;
#[cfg(any(feature = "cli", feature = "playground"))]
mod drawing;
mod facts;
mod flowchart;
mod graph;
#[cfg(test)]
mod growth;
mod itanium;
mod known_facts;
mod lines;
mod live_column;
mod liveness;
mod loops;
mod needs;
mod nodes;
mod nvidia;
mod occupancy;
mod program;
mod registers;
mod remarks;
mod room;
mod routine;
mod stats;
mod subject;
mod usage;

pub use amd::idioms::PcRelative;
pub use analyzer::Analyzer;
pub use check::{
    Change, FINDING_KINDS, Figure, Finding, ILLEGAL_OPERANDS, Place, Repair, Severity,
    unknown_target,
};
pub use costs::LoopCost;
#[cfg(feature = "cli")]
pub use drawing::Drawing;
pub use flowchart::{Block, Edge, EdgeKind, Flowchart};
pub use lines::{LineTable, SourceLine};
pub use live_column::LiveColumn;
#[cfg(feature = "solver")]
pub use nvidia::gaps::Gap;
pub use nvidia::schedule::Scheduled;
pub use nvidia::timing;
pub use occupancy::Occupancy;
pub use registers::Files;
pub use room::Room;
pub use routine::Routine;
pub use stats::Stats;
pub use subject::{Stretch, Subject};
