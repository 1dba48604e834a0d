//! Targets, and the framing that each family puts around the codec: control codes, bundles, data.

mod data;
mod decoded;
mod disassembler;
mod encoder;
mod framing;
pub mod hex;
pub mod itanium;
pub mod nvidia;
mod semantics;
mod target;
mod targets;
#[cfg(test)]
mod tests;
mod traced;

pub use decoded::{
    Access, Decoded, DecodedOperand, Modifier, OperandKind, RegisterRun, Term, TermValue,
};
pub(crate) use decoded::{Keeper, Located, Piece, Pieces, Store, TracedPiece, Wording};
pub use disassembler::{Disassembler, Identified, Step};
pub use encoder::Encoder;
pub use framing::Framing;
pub use semantics::Semantics;
pub use target::{Target, TargetError};
pub use traced::Traced;

pub use crate::spec::tables::Family;
pub use targets::Targets;
