//! Remembers the text of recent short instructions. Compilers repeat themselves: in real code, three
//! quarters of them have been seen shortly before.

use bytemuck::{Pod, Zeroable};

use super::arena::{self, Arena};
use super::printer::Recalled;
use crate::spec::tables::Header;
use crate::spec::{Word, low_mask};

const LINE_BITS: u32 = 14;
const HINT_BITS: u32 = 14;
const TEXT: usize = 48;
const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
/// The longest instruction that is kept, in bytes.
pub const LONGEST: usize = 8;

/// All zeros matches nothing.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Line {
    text: [u8; TEXT],
    bits: u64,
    form: u32,
    /// From [`tag`].
    tag: u16,
    text_len: u8,
    len: u8,
}

pub struct Lines {
    lines: Arena<{ (size_of::<Line>() / 8) * (1 << LINE_BITS) }>,

    /// The bits of the shortest instruction, by which the length is guessed.
    lead: u64,
    /// The bits past the end of the last instruction with these first bytes. A wrong guess only misses.
    hints: Box<[u8; 1 << HINT_BITS]>,
    /// Until it is, remembering would only cost memory.
    pub consulted: bool,
}

/// The unused bits of the first limb, and the framing's.
#[inline(always)]
fn tag(word: &Word, unused: u8) -> u16 {
    (word.0[3] as u16) << 8 | u16::from(unused) | 1
}

/// The limb where the line for these bits starts.
#[inline(always)]
fn place(bits: u64, framing: u64) -> usize {
    ((bits ^ bits >> 32 ^ framing).wrapping_mul(MIX) >> (64 - LINE_BITS)) as usize
        * (size_of::<Line>() / 8)
}

/// Whether a tag holds all the given bits that a text can depend on.
pub fn suits(header: &Header) -> bool {
    (header.tested_given[0] & !Word([0, 0, 0, 0xff])).is_zero()
}

impl Lines {
    pub fn new(header: &Header) -> Lines {
        let lead = low_mask(8 * header.granule.min(LONGEST as u32));
        Lines { lines: Arena::new(0), consulted: false, lead, hints: bytemuck::zeroed_box() }
    }

    #[inline(always)]
    fn hint(&self, first: u64) -> usize {
        ((first & self.lead).wrapping_mul(MIX) >> (64 - HINT_BITS)) as usize
    }

    #[inline(always)]
    fn line(&mut self, bits: u64, word: &Word) -> &mut Line {
        arena::edit(self.lines.limbs_mut(), place(bits, word.0[3]))
    }

    /// Starts fetching the line for a word with these first and last limbs, and guesses its length.
    #[inline(always)]
    pub fn foresee(&self, first: u64, framing: u64) -> usize {
        let unused = self.hints[self.hint(first)];
        self.lines.prefetch(place(first.wrapping_shl(unused.into()), framing));
        LONGEST - usize::from(unused / 8)
    }

    #[inline(always)]
    pub fn recall(&mut self, word: &Word, room: &mut [u8]) -> Option<Recalled> {
        let unused = self.hints[self.hint(word.0[0])];
        let bits = word.0[0].wrapping_shl(unused.into());
        let line = self.line(bits, word);
        if line.bits != bits || line.tag != tag(word, unused) {
            return None;
        }
        *room.first_chunk_mut()? = line.text;
        Some(Recalled { len: line.len.into(), form: line.form, text_len: line.text_len.into() })
    }

    /// Keeps a text that depends on nothing but the instruction's own bytes and the framing's first.
    #[inline(always)]
    pub fn remember(&mut self, word: &Word, recalled: &Recalled, &text: &[u8; TEXT]) {
        if let (1..=LONGEST, ..=TEXT) = (recalled.len, recalled.text_len) {
            let unused = 8 * (LONGEST - recalled.len) as u8;
            self.hints[self.hint(word.0[0])] = unused;
            let (bits, tag) = (word.0[0] << unused, tag(word, unused));
            *self.line(bits, word) = Line {
                text,
                bits,
                form: recalled.form,
                tag,
                text_len: recalled.text_len as u8,
                len: recalled.len as u8,
            };
        }
    }
}
