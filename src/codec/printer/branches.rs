//! Remembers branches by their bits outside the label. Few repeat their distance, but most repeat the rest.

use bytemuck::Zeroable;

use super::key::{Key, Test};
use super::memo::BLOCK;
use super::plans::Plan;

const PLACE_BITS: u32 = 9;

#[derive(Clone, Copy, Zeroable)]
pub struct Known {
    test: Test,
    /// The label's.
    pub value: u32,
    pub form: u32,
    /// In bytes; 0 in an empty place.
    pub len: u8,
    /// Of the text before the label, which ends the instruction; 0 until it has been printed.
    pub text_len: u8,
    pub text: [u8; BLOCK],
}

pub struct Branches {
    /// The latest branch's bits outside its label. They serve for the next, or else it only misses.
    mask: Key,
    known: Box<[Known; 1 << PLACE_BITS]>,
}

impl Branches {
    pub fn new() -> Branches {
        Branches { mask: Key::default(), known: bytemuck::zeroed_box() }
    }

    #[inline(always)]
    pub fn find(&self, key: Key) -> Option<&Known> {
        Some(&self.known[self.place(key)]).filter(|known| known.len != 0 && known.test.passes(key))
    }

    /// Keeps a word of a settled plan and the text before its label, if they hold for any label.
    #[inline(never)]
    pub fn remember(&mut self, plan: &Plan, key: Key, text: &[u8]) {
        let Some((label, mask)) = plan.label.and_then(|label| Some((label, label.others?))) else {
            return;
        };
        if plan.contested.passes(key) || text.len() > BLOCK {
            return;
        }
        self.mask = mask;
        let known = &mut self.known[self.place(key)];
        known.test = Test { mask, value: key & mask };
        (known.value, known.form, known.len) = (label.value, plan.form, plan.len);
        known.text_len = text.len() as u8;
        known.text[..text.len()].copy_from_slice(text);
    }

    #[inline(always)]
    fn place(&self, key: Key) -> usize {
        let Key { low, high } = key & self.mask;
        ((low ^ high.rotate_left(5)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - PLACE_BITS))
            as usize
    }
}
