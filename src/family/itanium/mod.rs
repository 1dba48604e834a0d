//! Itanium's framing: three 41-bit slots and a template in a little-endian 128-bit bundle.
//!
//! The template gives each slot its unit and says where the stops are. The spec sees one slot at a
//! time, so bundles are taken apart for printing and packed again after encoding.

mod bundle;
mod dependency;
mod frame;
mod packer;
mod print;
mod slot;
mod statement;

pub use bundle::{BUNDLE_LEN, Bundle, SLOT_BITS, Templates, Unit};
pub use dependency::{Conduct, GroupAccess};
pub use frame::Frame;
pub use packer::{Packer, Position};
pub use print::{print, slot_at, slot_at_or_after, slot_start, word};
pub use slot::{Encodings, SlotEncoder};
pub use statement::{Statement, encode_line, slots_of, without_names};
