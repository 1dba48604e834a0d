//! What the SASS checks need to know of an instruction, beside its queue and its timing.

use crate::family::nvidia::ControlLimits;
use crate::family::{Decoded, DecodedOperand, OperandKind, TermValue};

/// An operand such as `c[0x0][0x210]`.
#[derive(Clone, Copy, PartialEq)]
pub struct Constant {
    pub bank: u8,
    /// Nothing if a register is added to it.
    pub offset: Option<i64>,
    /// In bytes.
    pub width: u8,
}

/// An instruction's part in a warpgroup's asynchronous matrix products.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Warpgroup {
    #[default]
    None,
    /// With whether it closes a group.
    Multiplies(bool),
    /// It orders register accesses before the products that follow.
    Arrives,
    /// It waits until at most this many groups are pending.
    Waits(u8),
}

#[derive(Default)]
pub struct Traits {
    pub limits: ControlLimits,
    pub constant: Option<Constant>,
    /// The block barrier that it names by number.
    pub named_barrier: Option<u8>,
    pub warpgroup: Warpgroup,
    /// Whether it has a descriptor register that nvdisasm does not print.
    pub hides_descriptor: bool,
    /// Whether a mask says which of its registers a load or store has.
    pub is_masked: bool,
    /// Whether it does nothing.
    pub idles: bool,
    /// Whether any operand is, or could hold, a number.
    pub has_number: bool,
}

fn constant(instruction: &Decoded, operand: &DecodedOperand) -> Option<Constant> {
    let terms = |bracket: u8| operand.terms.iter().filter(move |term| term.bracket == bracket);
    let bank = u8::try_from(terms(1).find_map(|term| term.number())?).ok()?;
    let is_indexed = terms(2).any(|term| matches!(term.value, TermValue::Register(_)));
    let offset = (!is_indexed).then(|| terms(2).find_map(|term| term.number()).unwrap_or(0));
    let has = |names: &[&str]| names.iter().any(|name| instruction.has(name));
    let width = match instruction.tag("space") {
        Some("constant") if has(&["U8", "S8"]) => 1,
        Some("constant") if has(&["U16", "S16"]) => 2,
        Some("constant") if has(&["64"]) => 8,
        Some("constant") if has(&["128"]) => 16,
        _ if instruction.tag("queue") == Some("double") => 8,
        _ => 4,
    };
    Some(Constant { bank, offset, width })
}

impl Traits {
    pub fn of(instruction: &Decoded) -> Traits {
        let in_bank = instruction.operands().find(|operand| operand.name() == Some("c"));
        let numbered =
            instruction.operands().next().filter(|operand| operand.kind == OperandKind::Number);
        let closes_group = || {
            instruction.operands().any(|operand| operand.name() == Some("gsb0"))
                || instruction.has("gsb0")
        };
        Traits {
            limits: ControlLimits::of(|tag| instruction.tag(tag)),
            constant: in_bank.and_then(|operand| constant(instruction, operand)),
            named_barrier: instruction
                .tag("names-barrier")
                .and(numbered)
                .and_then(|id| u8::try_from(id.number()?).ok()),
            warpgroup: match instruction.tag("warpgroup") {
                Some("multiply") => Warpgroup::Multiplies(closes_group()),
                Some(_) if instruction.has("ARRIVE") => Warpgroup::Arrives,
                Some(_) if instruction.has("DEPBAR") => {
                    Warpgroup::Waits(instruction.immediate().unwrap_or(0) as u8)
                }
                _ => Warpgroup::None,
            },
            is_masked: instruction.has("256")
                && instruction.operands().any(|operand| operand.kind == OperandKind::Number),
            idles: instruction.tag("idles").is_some(),
            has_number: instruction.operands().flat_map(|operand| &operand.terms).any(|term| {
                term.bracket > 0
                    || matches!(term.value, TermValue::Number(_) | TermValue::Float(..))
            }),
            hides_descriptor: instruction
                .operands()
                .flat_map(|operand| &operand.functions)
                .any(|name| &**name == "desc"),
        }
    }
}
