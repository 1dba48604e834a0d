//! Remembers the text of recent instructions. Compilers repeat themselves: in real code, half to nine
//! tenths of all instructions have been seen shortly before.

use super::Branch;
use super::printer::Printed;
use super::text::Text;
use crate::spec::tables::Tables;
use crate::spec::{MAX_LEN, Word, low_mask};

const LINES: usize = 1 << 14;
const SLOT_BITS: u32 = 16;
const HINT_BITS: u32 = 14;
const TEXT: usize = 76;
const MIX: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone)]
#[repr(C, align(64))]
struct Line {
    key: Word,
    /// From the instruction to its label.
    distance: u64,
    form: u32,
    len: u8,
    text_len: u8,
    /// Empty if it has no label.
    label: [u8; 2],
    /// Whether an annotation may be missing.
    skimmed: bool,
    text: [u8; TEXT],
}

pub struct Lines {
    /// By length: the bits that can affect the text.
    masks: [Word; 32],
    /// The bits of the shortest instruction, by which the length is guessed.
    lead: u64,
    /// The length that last went with these first bytes. A wrong guess only misses.
    hints: Box<[u8; 1 << HINT_BITS]>,
    /// By hash: an index into `lines`, which may have been reused since.
    slots: Box<[u16; 1 << SLOT_BITS]>,
    lines: Vec<Line>,
    /// The line to replace next, once there are `LINES`.
    oldest: usize,
}

#[inline(always)]
fn slot(Word([a, b, c, d]): Word) -> usize {
    let product = u128::from(a ^ d.rotate_right(17) ^ MIX)
        * u128::from(b ^ c.rotate_left(13) ^ !MIX.rotate_left(7));
    ((product as u64 ^ (product >> 64) as u64).wrapping_mul(MIX) >> (64 - SLOT_BITS)) as usize
}

impl Lines {
    pub fn new(tables: &Tables) -> Lines {
        let header = tables.header;
        let mask = |len: usize| {
            Word::low(8 * len.min(MAX_LEN) as u32) & !header.given | header.tested_given
        };
        let lead = if header.granule > 4 { 0 } else { low_mask(8 * header.granule) };
        Lines {
            masks: std::array::from_fn(mask),
            lead,
            hints: Box::new([0; _]),
            slots: Box::new([0; _]),
            lines: Vec::new(),
            oldest: 0,
        }
    }

    #[inline(always)]
    fn hint(&self, word: &Word) -> usize {
        ((word.0[0] & self.lead).wrapping_mul(MIX) >> (64 - HINT_BITS)) as usize
    }

    #[inline(always)]
    pub fn replay(
        &self,
        word: &Word,
        available: usize,
        address: u64,
        skimming: bool,
        out: &mut Text,
    ) -> Option<Printed> {
        let len = self.hints[self.hint(word)];
        let key = *word & self.masks[usize::from(len & 31)];
        let line = self.lines.get(usize::from(self.slots[slot(key)]))?;
        if !(line.key ^ key).is_zero()
            || line.len != len
            || usize::from(len) > available
            || (line.skimmed && !skimming)
        {
            return None;
        }
        let start = out.len();
        out.push_block(&line.text, line.text_len.into());
        let span = start + usize::from(line.label[0])..start + usize::from(line.label[1]);
        let branch = (line.label[1] != 0)
            .then(|| Branch { address: address.wrapping_add(line.distance), span });
        Some(Printed { len: len.into(), form: line.form, branch })
    }

    /// Keeps the text from `start` on, which must not depend on the address.
    #[inline]
    pub fn remember(
        &mut self,
        word: &Word,
        address: u64,
        printed: &Printed,
        skimmed: bool,
        start: usize,
        out: &mut Text,
    ) {
        let Some((text, text_len)) = out.block_from::<TEXT>(start) else { return };
        let key = *word & self.masks[printed.len & 31];
        let (distance, label) =
            printed.branch.as_ref().map_or((0, [0, 0]), |Branch { address: target, span }| {
                (
                    target.wrapping_sub(address),
                    [(span.start - start) as u8, (span.end - start) as u8],
                )
            });
        self.hints[self.hint(word)] = printed.len as u8;
        self.slots[slot(key)] = self.oldest as u16;
        if self.oldest == self.lines.len() {
            self.add_lines();
        }
        let line = &mut self.lines[self.oldest];
        (line.key, line.distance, line.form, line.label, line.skimmed) =
            (key, distance, printed.form, label, skimmed);
        (line.len, line.text_len) = (printed.len as u8, text_len as u8);
        line.text.copy_from_slice(text);
        self.oldest = (self.oldest + 1) % LINES;
    }

    #[cold]
    fn add_lines(&mut self) {
        // Growing an over-aligned vector copies it, so it gets all its room at once.
        self.lines.reserve_exact(LINES - self.lines.len());
        // No instruction is this long, so these match nothing.
        let unused = Line {
            key: Word::ZERO,
            distance: 0,
            form: 0,
            len: u8::MAX,
            text_len: 0,
            label: [0; 2],
            skimmed: true,
            text: [0; TEXT],
        };
        self.lines.resize(self.lines.len() + 32, unused);
    }
}
