//! Rules out nearly all the words that have no label, by one look-up of sixteen of their bits.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::spec::Cube;
use crate::spec::tables::{Tables, flag};

const INDEX_BITS: u32 = 16;
/// How many of them are the framing's, in a framed sieve.
const FRAMING_BITS: u32 = 3;
const FRAMED: u16 = u16::MAX >> FRAMING_BITS;

pub struct Sieve {
    window: Window,
    open: Box<[bool; 1 << INDEX_BITS]>,
}

#[derive(Clone, Copy)]
struct Window {
    low: u32,
    /// The index's bits that come from the instruction. The others are the framing's.
    own: u16,
}

impl Window {
    #[inline(always)]
    fn index(self, first: u64, framing: u64) -> u16 {
        (first >> self.low) as u16 & self.own
            | (framing << (INDEX_BITS - FRAMING_BITS)) as u16 & !self.own
    }
}

impl Sieve {
    /// With `slot_bits` it is *framed*: it looks at no more of a word than those, and at its framing.
    pub fn new(tables: &Tables, slot_bits: Option<u32>) -> Sieve {
        let forms = tables.rules[..tables.header.forms as usize].iter();
        let labelled = forms.filter(|form| form.is(flag::LABEL));
        let fixed: Vec<Cube> = labelled.map(|form| tables.cube(form.fixed)).collect();
        let (own, step) = if slot_bits.is_some() { (FRAMED, 1) } else { (u16::MAX, 8) };
        let passing = |window: &Window| -> u64 {
            fixed.iter().map(|cube| 1 << window.index(cube.mask.0[0], 0).count_zeros()).sum()
        };
        let windows = (0..=slot_bits.unwrap_or(64) - own.count_ones())
            .step_by(step)
            .map(|low| Window { low, own });
        let window = windows.min_by_key(passing).unwrap_or(Window { low: 0, own });
        let project = |Cube { mask, value }: &Cube| {
            (!window.index(mask.0[0], mask.0[3]), window.index(value.0[0], value.0[3]))
        };
        let mut open: Box<[bool; 1 << INDEX_BITS]> = bytemuck::zeroed_box();
        for (free, value) in fixed.iter().map(project).collect::<FxHashSet<_>>() {
            let subsets =
                std::iter::successors(Some(free), |subset| Some(subset.checked_sub(1)? & free));
            subsets.for_each(|subset| open[usize::from(value | subset)] = true);
        }
        Sieve { window, open }
    }

    /// Those of the `offsets` in `code`, taken `step` apart, where a word may have a label. The sieve must
    /// not be framed.
    #[inline(never)]
    pub fn find(&self, code: &[u8], offsets: Range<usize>, step: usize) -> Vec<usize> {
        // With a constant step, the loop is unrolled.
        match step {
            2 => self.find_every(2, code, offsets),
            4 => self.find_every(4, code, offsets),
            16 => self.find_every(16, code, offsets),
            _ => self.find_every(step, code, offsets),
        }
    }

    #[inline(always)]
    fn find_every(&self, step: usize, code: &[u8], offsets: Range<usize>) -> Vec<usize> {
        let windows = code.get(offsets.start + self.window.low as usize / 8..).unwrap_or_default();
        let count = offsets.len().div_ceil(step).min(windows.len() / step);
        let is_open = |window: &[u8]| {
            window
                .first_chunk()
                .is_none_or(|&pair| self.open[usize::from(u16::from_le_bytes(pair))])
        };
        let mut found = Vec::with_capacity(count / 8);
        for (index, group) in windows[..count * step].chunks(64 * step).enumerate() {
            let verdicts = group.chunks_exact(step).map(is_open);
            let end = offsets.start + step * (64 * index + verdicts.len());
            let mut open = verdicts.fold(0, |open, is_open| 2 * open + u64::from(is_open));
            while let Some(back) = open.checked_ilog2() {
                found.push(end - step * (back as usize + 1));
                open ^= 1 << back;
            }
        }
        // Past the last whole window, every word may have one.
        found.extend((offsets.start + count * step..offsets.end).step_by(step));
        found
    }

    /// Whether a slot with these bits and this framing may have a label. The sieve must be framed.
    #[inline(always)]
    pub fn passes(&self, slot: u64, framing: u8) -> bool {
        self.open[usize::from(Window { own: FRAMED, ..self.window }.index(slot, framing.into()))]
    }
}
