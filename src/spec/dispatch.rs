//! Builds the tree that takes a word to the few forms that it could be.

use rustc_hash::FxHashMap;

use super::tables::{Arrays, Fork, Run};
use super::word::{Cube, Word, low_mask};

const MAX_WIDTH: u32 = 12;
/// Past this many forks, lists are searched as they are.
const MAX_FORKS: usize = 1 << 17;

struct Builder<'a> {
    fixed: &'a [Cube],
    arrays: &'a mut Arrays,
    built: FxHashMap<Vec<u32>, u32>,
}

/// Returns the root fork. `order` lists the forms, strongest first, and the leaves keep that order.
pub fn build(fixed: &[Cube], order: Vec<u32>, arrays: &mut Arrays) -> u32 {
    Builder { fixed, arrays, built: FxHashMap::default() }.fork(order)
}

impl Builder<'_> {
    fn fork(&mut self, forms: Vec<u32>) -> u32 {
        if let Some(&fork) = self.built.get(&forms) {
            return fork;
        }
        let (low, width) =
            self.best_field(&forms).filter(|_| self.built.len() < MAX_FORKS).unwrap_or((0, 0));
        let ids = if width == 0 { forms.clone() } else { self.children(&forms, low, width) };

        let run = Run { start: self.arrays.ids.len() as u32, len: ids.len() as u32 };
        self.arrays.ids.extend(ids);
        self.arrays.forks.push(Fork {
            ids: run,
            mask: low_mask(width) as u16,
            low: low as u8,
            padding: 0,
        });
        let fork = self.arrays.forks.len() as u32 - 1;
        self.built.insert(forms, fork);
        fork
    }

    fn children(&mut self, forms: &[u32], low: u32, width: u32) -> Vec<u32> {
        let mut groups = vec![Vec::new(); 1 << width];
        for &form in forms {
            let Cube { mask, value } = self.fixed[form as usize];
            let (open, value) = (!mask.get(low, width) & low_mask(width), value.get(low, width));
            let subsets = std::iter::successors(Some(open), |subset| {
                subset.checked_sub(1).map(|less| less & open)
            });
            subsets.for_each(|subset| groups[(value | subset) as usize].push(form));
        }
        groups.into_iter().map(|group| self.fork(group)).collect()
    }

    /// The field that best tells these forms apart: it grows around the bit that fewest leave open.
    fn best_field(&self, forms: &[u32]) -> Option<(u32, u32)> {
        let mut counts = [[0usize; 2]; 256];
        let (mut zeros, mut ones) = (Word::ZERO, Word::ZERO);
        for cube in forms.iter().map(|&form| &self.fixed[form as usize]) {
            cube.mask
                .bits()
                .for_each(|bit| counts[bit as usize][usize::from(cube.value.bit(bit))] += 1);
            zeros |= cube.mask & !cube.value;
            ones |= cube.value;
        }
        let splitting = zeros & ones;
        let fixed_in = |bit: u32| counts[bit as usize][0] + counts[bit as usize][1];
        let seed = splitting.bits().max_by_key(|&bit| {
            (fixed_in(bit), counts[bit as usize][0].min(counts[bit as usize][1]))
        })?;
        let widest = (forms.len().ilog2() + 4).min(MAX_WIDTH);
        let useful = |bit: u32| bit / 64 == seed / 64 && 2 * fixed_in(bit) > fixed_in(seed);
        let windows = (seed.saturating_sub(widest - 1)..=seed)
            .flat_map(|low| (seed..low + widest).map(move |high| low..=high));
        let gain = |bit: u32| if splitting.bit(bit) { fixed_in(bit) } else { 0 };
        let best = windows.filter(|window| window.clone().all(useful)).max_by_key(|window| {
            (
                window.clone().map(gain).sum::<usize>(),
                std::cmp::Reverse(window.end() - window.start()),
            )
        })?;
        Some((*best.start(), best.end() - best.start() + 1))
    }
}
