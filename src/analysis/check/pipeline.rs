//! Sorts AMD instructions into the classes that the wait-state rules speak of.

use crate::analysis::facts::{Access, mnemonic_id};
use crate::analysis::registers::{Span, amd};
use crate::family::Decoded;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Unit {
    Scalar,
    Vector,
    Matrix,
    /// Buffer, image, flat, global and scratch instructions.
    Memory,
    /// LDS and export instructions.
    Share,
    #[default]
    Other,
}

/// The `hazard` tag.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Class {
    #[default]
    Ordinary,
    Trans,
    /// With a number for its mnemonic.
    Dot(u64),
    DivFmas,
    /// Its last operand is a lane mask.
    CarryIn,
    /// It reaches the lane that its third operand selects.
    Lane,
    FirstLane,
    SwapLanes,
    /// With the number of the hardware register.
    GetReg(u8),
    SetReg(u8),
    /// Matrix instructions on F32, on F64, and on narrower types.
    Sgemm,
    Dgemm,
    Xdl,
}

#[derive(Default)]
pub struct Traits {
    pub unit: Unit,
    pub class: Class,
    /// The wait states that it fills beyond the usual one.
    pub extra_states: u8,
    pub passes: u8,
    pub is_dpp: bool,
    /// Whether it needs M0 a cycle early. A buffer load into LDS does not.
    pub needs_m0_early: bool,
    /// The place of its last operand.
    pub last_operand: Option<u8>,
    /// Whether it puts its result in a part of a register that it selects.
    pub selects_part: bool,
    /// The registers that a matrix or dot instruction adds to its product.
    pub addend: Option<Span>,
    /// Data that a store goes on reading after it has issued.
    pub late_data: Option<Span>,
}

impl Traits {
    pub fn of(instruction: &Decoded, accesses: &[Access]) -> Traits {
        let (tag, encoding) = (instruction.tag("hazard"), instruction.tag("encoding"));
        let hardware_register = instruction.word.get(0, 6) as u8;
        let class = match tag.unwrap_or_default() {
            "trans" => Class::Trans,
            "dot" => Class::Dot(mnemonic_id(instruction)),
            "div-fmas" => Class::DivFmas,
            "carry-in" => Class::CarryIn,
            "lane" => Class::Lane,
            "first-lane" => Class::FirstLane,
            "swap-lanes" => Class::SwapLanes,
            "getreg" => Class::GetReg(hardware_register),
            "setreg" => Class::SetReg(hardware_register),
            "sgemm" => Class::Sgemm,
            "dgemm" => Class::Dgemm,
            "xdl" => Class::Xdl,
            _ => Class::Ordinary,
        };
        let encoding = encoding.unwrap_or_default();
        let unit = match encoding {
            _ if matches!(class, Class::Sgemm | Class::Dgemm | Class::Xdl) => Unit::Matrix,
            "sop1" | "sop2" | "sopk" | "sopc" => Unit::Scalar,
            "vop1" | "vop2" | "vopc" | "vop3" | "vop3p" | "dpp" | "sdwa" | "vintrp" => Unit::Vector,
            "mubuf" | "mtbuf" | "mimg" | "flat" | "global" | "scratch" => Unit::Memory,
            "ds" | "exp" => Unit::Share,
            _ => Unit::Other,
        };
        let operand = |index: u8| accesses.iter().find(|access| access.operand == Some(index));
        // An accumulating instruction has no separate addend.
        let addend = operand(0).filter(|result| result.reads()).or(operand(3));
        let selection = instruction.modifier("dst_sel").and_then(|found| found.value.as_deref());
        let selects_part = match encoding {
            "sdwa" => selection.is_some_and(|part| part != "DWORD"),
            "vop3" => instruction.has("op_sel") && instruction.word.bit(14),
            _ => false,
        };
        let stores = matches!(instruction.tag("kind"), Some("store" | "atomic"));
        let is_late = match encoding {
            "flat" | "global" | "scratch" => stores,
            "mubuf" | "mtbuf" => stores && operand(3).is_none(),
            _ => false,
        };
        let wide = |access: &&Access| {
            access.reads() && access.span.overlaps(amd::VECTOR) && access.span.len() > 2
        };
        let idles = instruction.immediate().filter(|_| tag == Some("nop"));
        Traits {
            unit,
            class,
            extra_states: idles.map_or(0, |count| count as u8 & 15),
            passes: instruction.tag("passes").and_then(|tag| tag.parse().ok()).unwrap_or(0).min(32),
            is_dpp: encoding == "dpp",
            needs_m0_early: encoding != "mubuf" || stores,
            last_operand: instruction.operands().count().checked_sub(1).map(|index| index as u8),
            selects_part,
            addend: addend.map(|access| access.span),
            late_data: accesses.iter().find(wide).filter(|_| is_late).map(|access| access.span),
        }
    }
}
