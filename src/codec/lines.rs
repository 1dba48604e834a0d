//! Remembers the text of recent instructions. Compilers repeat themselves: in real code, half to three
//! quarters of them have been seen shortly before.

use bytemuck::{Pod, Zeroable};

use super::arena::{self, Arena};
use super::printer::Recalled;
use crate::spec::tables::Header;
use crate::spec::{Word, low_mask};

const LINE_BITS: u32 = 15;
const HINT_BITS: u32 = 14;
const TEXT: usize = 44;
const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
const LIMBS: usize = size_of::<Line>() / 8;
/// The bytes that are copied for a text.
pub const BLOCK: usize = 48;

/// Which instructions are kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lengths {
    /// Those of up to 8 bytes.
    Short,
    /// Those of 16.
    Long,
}

/// The bits that tell instructions apart.
type Identity = [u64; 2];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Line {
    text: [u8; TEXT],
    form: u16,
    text_len: u8,
    /// 0 if the line is empty.
    len: u8,
    identity: Identity,
}

pub struct Lines {
    lines: Arena<{ LIMBS << LINE_BITS }>,
    /// The bits of the shortest instruction, by which a short one's length is guessed.
    lead: u64,
    /// The bits past the end of the last instruction with these first bytes. A wrong guess only misses.
    hints: Box<[u8; 1 << HINT_BITS]>,
    /// The given bits of limb 1.
    given: u64,
    /// What it has been asked for. Until then, remembering would only cost memory.
    pub asked: Option<Lengths>,
}

/// Whether an identity holds all the given bits that a text can depend on.
pub fn suits(header: &Header) -> bool {
    (header.tested_given[0] & !Word([0, 0, 0, 0xff])).is_zero()
}

/// The limb where a line starts.
#[inline(always)]
fn place([first, second]: Identity) -> usize {
    let folded = first ^ second.rotate_left(19);
    ((folded ^ folded >> 32).wrapping_mul(MIX) >> (64 - LINE_BITS)) as usize * LIMBS
}

impl Lines {
    pub fn new(header: &Header) -> Lines {
        Lines {
            lines: Arena::new(0),
            lead: low_mask(8 * header.granule.min(8)),
            hints: bytemuck::zeroed_box(),
            given: header.given.0[1],
            asked: None,
        }
    }

    #[inline(always)]
    fn hint(&self, word: &Word) -> usize {
        ((word.0[0] & self.lead).wrapping_mul(MIX) >> (64 - HINT_BITS)) as usize
    }

    /// A word's identity and length, if it is as long as the last one like it.
    #[inline(always)]
    fn guess(&self, word: &Word, lengths: Lengths) -> (Identity, usize) {
        if lengths == Lengths::Long {
            return ([word.0[0], word.0[1] & !self.given], 16);
        }
        let unused = self.hints[self.hint(word)];
        let rest = word.0[3] << 8 | u64::from(unused);
        ([word.0[0].wrapping_shl(unused.into()), rest], 8 - usize::from(unused / 8))
    }

    /// Starts fetching a word's line, and guesses its length.
    #[inline(always)]
    pub fn foresee(&self, word: &Word, lengths: Lengths) -> usize {
        let (identity, len) = self.guess(word, lengths);
        self.lines.prefetch(place(identity));
        len
    }

    #[inline(always)]
    pub fn recall(
        &self,
        word: &Word,
        lengths: Lengths,
        room: &mut [u8; BLOCK],
    ) -> Option<Recalled> {
        let (identity, _) = self.guess(word, lengths);
        let line: &Line = arena::read(self.lines.limbs(), place(identity));
        if line.identity[0] != identity[0] || line.identity[1] != identity[1] || line.len == 0 {
            return None;
        }
        *room = *bytemuck::bytes_of(line).first_chunk()?;
        Some(Recalled {
            len: line.len.into(),
            form: line.form.into(),
            text_len: line.text_len.into(),
        })
    }

    /// Keeps a text that depends on nothing but the instruction's own bytes and the framing's limb.
    #[inline(always)]
    pub fn remember(
        &mut self,
        word: &Word,
        lengths: Lengths,
        recalled: &Recalled,
        text: &[u8; BLOCK],
    ) {
        let &Recalled { len, text_len, .. } = recalled;
        let (Ok(form), ..=TEXT) = (u16::try_from(recalled.form), text_len) else { return };
        match (lengths, len) {
            (Lengths::Short, 1..=8) => self.hints[self.hint(word)] = 8 * (8 - len as u8),
            (Lengths::Long, 16) => {}
            _ => return,
        }
        let (identity, _) = self.guess(word, lengths);
        let line: &mut Line = arena::edit(self.lines.limbs_mut(), place(identity));
        bytemuck::bytes_of_mut(line)[..BLOCK].copy_from_slice(text);
        (line.form, line.text_len, line.len, line.identity) =
            (form, text_len as u8, len as u8, identity);
    }
}
