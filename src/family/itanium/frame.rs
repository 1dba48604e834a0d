//! The register frame as GNU as has `alloc` give it.
//!
//! The instruction holds two sums of its sizes, and a sum cannot be undone, so no spec can say this.

use crate::codec::mnemonic_span;

const STACKED_REGISTERS: u64 = 96;

#[derive(Clone, Copy, Default)]
pub struct Frame {
    pub inputs: u64,
    pub locals: u64,
    pub outputs: u64,
    pub rotating: u64,
}

impl Frame {
    pub fn new([inputs, locals, outputs, rotating]: [u64; 4]) -> Result<Frame, &'static str> {
        let size = inputs.saturating_add(locals).saturating_add(outputs);
        if size > STACKED_REGISTERS {
            return Err("a frame has at most 96 registers");
        }
        if rotating > size || !rotating.is_multiple_of(8) {
            return Err("the rotating registers are a multiple of 8, and part of the frame");
        }
        Ok(Frame { inputs, locals, outputs, rotating })
    }

    /// For an `alloc` with four sizes, the text before them and their own.
    pub fn split_alloc(text: &str) -> Option<(&str, &str)> {
        if !text[mnemonic_span(text.as_bytes())].eq_ignore_ascii_case("alloc") {
            return None;
        }
        let (_, sources) = text.split_once('=')?;
        let (first, rest) = sources.split_once(',')?;
        let sizes = if first.trim().eq_ignore_ascii_case("ar.pfs") { rest } else { sources };
        let has_four = sizes.split(',').count() == 4 && !sizes.contains("!bits");
        has_four.then(|| text.split_at(text.len() - sizes.len()))
    }

    /// The three sizes that the instruction holds.
    pub fn operands(self) -> String {
        let own = self.inputs + self.locals;
        format!("{},{own},{}", own + self.outputs, self.rotating)
    }
}
