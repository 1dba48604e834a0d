//! Rules out nearly all the words that have no label, by one look-up of sixteen of their bits.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::spec::Cube;
use crate::spec::tables::{Tables, flag};

const INDEX_BITS: u32 = 16;
/// How many of them are the framing's, if it decides which forms have labels.
const FRAMING_BITS: u32 = 3;

pub struct Sieve {
    window: Window,
    open: Box<[u64; 1 << INDEX_BITS >> 6]>,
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
    pub fn new(tables: &Tables) -> Sieve {
        let forms = tables.rules[..tables.header.forms as usize].iter();
        let labelled = forms.filter(|form| form.is(flag::LABEL));
        let fixed: Vec<Cube> = labelled.map(|form| tables.cube(form.fixed)).collect();
        let framed = fixed.iter().any(|cube| cube.mask.0[3] != 0);
        let own = if framed { u16::MAX >> FRAMING_BITS } else { u16::MAX };
        let passing = |window: &Window| -> u64 {
            fixed.iter().map(|cube| 1 << window.index(cube.mask.0[0], 0).count_zeros()).sum()
        };
        let windows = (0..=64 - INDEX_BITS)
            .step_by(if framed { 1 } else { 8 })
            .map(|low| Window { low, own });
        let window = windows.min_by_key(passing).unwrap_or(Window { low: 0, own });
        let project = |Cube { mask, value }: &Cube| {
            (!window.index(mask.0[0], mask.0[3]), window.index(value.0[0], value.0[3]))
        };
        let mut open = Box::new([0; _]);
        for (free, value) in fixed.iter().map(project).collect::<FxHashSet<_>>() {
            let subsets =
                std::iter::successors(Some(free), |subset| Some(subset.checked_sub(1)? & free));
            for index in subsets.map(|subset| usize::from(value | subset)) {
                open[index / 64] |= 1 << (index % 64);
            }
        }
        Sieve { window, open }
    }

    /// The first of the `offsets` in `code`, taken `step` apart, where a word may have a label.
    #[inline(never)]
    pub fn find(
        &self,
        code: &[u8],
        offsets: Range<usize>,
        step: usize,
        framing: u64,
    ) -> Option<usize> {
        let Window { low, own } = self.window;
        let (byte, framed) = (low as usize / 8, self.window.index(0, framing));
        // Past the last whole window, every word may have one.
        let end = (offsets.end + byte + 1).min(code.len());
        let mut rest = code.get(offsets.start + byte..end).unwrap_or_default();
        let before = rest.len();
        while let Some(&window) = rest.first_chunk()
            && !self.is_open(u16::from_le_bytes(window) & own | framed)
        {
            let Some(later) = rest.get(step..) else { return None };
            rest = later;
        }
        Some(offsets.start + before - rest.len()).filter(|&offset| offset < offsets.end)
    }

    #[inline(always)]
    fn is_open(&self, index: u16) -> bool {
        self.open[usize::from(index / 64)] >> (index % 64) & 1 == 1
    }

    /// Whether a word with these first and last limbs may have a label.
    #[inline(always)]
    pub fn passes(&self, first: u64, framing: u64) -> bool {
        self.is_open(self.window.index(first, framing))
    }
}
