//! What a function does as a whole: its control flow, its live registers, and its mistakes.
//!
//! An [`Analyzer`] decodes a [`Routine`] into a [`Program`](program::Program): each instruction's facts, as the spec gives
//! them, and the graph of its blocks. Everything else here reads a program and never the bytes.

mod analyzer;
mod check;
mod costs;
pub mod diff;
#[cfg(any(feature = "cli", feature = "playground"))]
mod drawing;
mod facts;
mod flowchart;
#[cfg(feature = "solver")]
mod gaps;
mod graph;
#[cfg(test)]
mod growth;
mod idioms;
mod lines;
mod live_column;
mod liveness;
mod loops;
mod needs;
mod occupancy;
mod program;
mod registers;
mod remarks;
mod room;
mod routine;
mod schedule;
mod stalls;
mod stats;
mod subject;
pub mod timing;
mod usage;

pub use analyzer::Analyzer;
pub use check::{
    Change, FINDING_KINDS, Figure, Finding, ILLEGAL_OPERANDS, Repair, Severity, unknown_target,
};
pub use costs::LoopCost;
#[cfg(feature = "cli")]
pub use drawing::Drawing;
pub use flowchart::{Block, Edge, EdgeKind, Flowchart};
#[cfg(feature = "solver")]
pub use gaps::Gap;
pub use idioms::PcRelative;
pub use lines::{LineTable, SourceLine};
pub use live_column::LiveColumn;
pub use occupancy::Occupancy;
pub use registers::Files;
pub use room::Room;
pub use routine::Routine;
pub use schedule::Scheduled;
pub use stats::Stats;
pub use subject::{Stretch, Subject};
