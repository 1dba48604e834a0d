//! Remembers the text of operands and modifiers by their bits.
//!
//! Each kind of step has a table of its own, in which a key has two places. A table starts small, and
//! grows while newcomers keep pushing entries out. Waiting for memory is most of what a look-up costs,
//! so entries are small: only a table that has met a long text gives each of them two cells.

use std::hint::cold_path;

use bytemuck::{Pod, Zeroable};

use super::key::Key;
use crate::codec::arena::Arena;
use crate::spec::tables::Run;

/// Cells in all tables together. A `u16` indexes them without a check.
const CELLS: usize = 1 << 16;
/// The limbs in a cell.
const CELL: usize = 4;
/// The last entry's block reaches into one more cell.
const LIMBS: usize = (CELLS + 1) * CELL;
/// The key of an empty entry.
const EMPTY: u64 = u64::MAX;
/// The logarithms of a table's least and most cells.
const MIN_TABLE_BITS: u8 = 2;
const MAX_TABLE_BITS: u8 = 10;
/// Steps without a table share the first cells, which stay empty.
const NO_TABLE_SHIFT: u8 = 63;
/// The bytes that a small kernel needs.
const MODEST: usize = 64 << 10;
/// The size of the block that an entry's text is copied in, and the most that it holds.
pub const BLOCK: usize = 32;
/// The low bits of a [`Tally`] that count the text.
pub const LENGTH_BITS: u32 = 10;

/// A path and a length of text in one number, so that one addition joins two pieces. A path is the sum
/// of a random number for each rule chosen.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(transparent)]
pub struct Tally(pub u64);

impl Tally {
    /// SplitMix64's output function. It must not end with a multiplication, which distributes over the
    /// sum: two sums would then be equal whenever they were before that last step. Without the seed,
    /// one rule in 64 would have half the number of the rule that is twice as far on.
    #[inline]
    pub fn path_of(rule: u32) -> u64 {
        const SEED: u64 = 0x243f_6a88_85a3_08d3;
        let mixed = u64::from(rule).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(SEED);
        let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) >> LENGTH_BITS << LENGTH_BITS
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.0 as usize % (1 << LENGTH_BITS)
    }

    #[inline(always)]
    pub fn path(self) -> u64 {
        self.0 >> LENGTH_BITS << LENGTH_BITS
    }
}

/// An entry with one cell owns only the first half of `block`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    /// The bits under the step's mask, packed.
    key: u64,
    pub tally: Tally,
    pub block: [u8; BLOCK],
}

/// Which bits fix a text, and how they are packed into one number.
#[derive(Clone, Copy, Default)]
pub struct Selector {
    mask: Key,
    rotation: u8,
}

impl Selector {
    /// Nothing if the bits don't fit. One must be left over, so that no key is that of an empty entry.
    pub fn new(mask: Key) -> Option<Selector> {
        let fits = |&rotation: &u8| {
            let high = mask.high.rotate_left(rotation.into());
            mask.low & high == 0 && mask.low | high != EMPTY
        };
        (0..64).find(fits).map(|rotation| Selector { mask, rotation })
    }
}

/// A piece of a template: the bits that fix its text, and where its table is.
#[derive(Clone, Copy)]
pub struct Step {
    mask: Key,
    pub table: u32,
    base: u16,
    /// Clears what a hash has beyond an entry's first cell.
    cells: u16,
    shift: u8,
    rotation: u8,
}

impl Step {
    #[inline(always)]
    fn key(&self, key: Key) -> u64 {
        let Key { low, high } = key & self.mask;
        low | high.rotate_left(self.rotation.into())
    }

    #[inline(always)]
    fn place(&self, key: u64) -> u16 {
        let hash = key.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_shr(self.shift.into());
        self.base.wrapping_add(hash as u16 & self.cells)
    }

    /// The cells of an entry: 1 or 2.
    #[inline(always)]
    fn stride(&self) -> u16 {
        self.cells.wrapping_neg()
    }

    /// The other place for a key.
    #[inline(always)]
    fn beside(&self, place: u16) -> u16 {
        place ^ self.stride()
    }

    #[inline(always)]
    fn find<'m>(&self, limbs: &'m [u64; LIMBS], key: Key) -> Option<&'m Entry> {
        let (key, entry) = (self.key(key), |place: u16| entry_at(limbs, place));
        let place = self.place(key);
        if entry(place).key == key {
            return Some(entry(place));
        }
        cold_path();
        Some(entry(self.beside(place))).filter(|entry| entry.key == key)
    }

    fn bits(&self) -> u8 {
        64 - self.shift
    }
}

struct Table {
    step: Step,
    /// Where the copies of its step are.
    uses: Vec<u32>,
    evictions: u32,
}

#[inline(always)]
fn entry_at(limbs: &[u64; LIMBS], place: u16) -> &Entry {
    &bytemuck::cast_slice(&limbs[usize::from(place) * CELL..][..size_of::<Entry>() / 8])[0]
}

struct Cells(Arena<[u64; LIMBS]>);

impl Cells {
    #[inline(always)]
    fn entry(&self, place: u16) -> &Entry {
        entry_at(self.0.get(), place)
    }

    fn clear(&mut self, base: u16, bits: u8) {
        self.0.get_mut()[usize::from(base) * CELL..][..CELL << bits].fill(EMPTY);
    }

    /// Writes an entry at its key's first place, and moves what was there to the second. Says whether
    /// another entry was lost.
    #[inline(always)]
    fn put(&mut self, step: &Step, entry: &Entry) -> bool {
        let first = step.place(entry.key);
        let (second, older) = (step.beside(first), *self.entry(first));
        let lost = older.key != EMPTY && self.entry(second).key != EMPTY;
        if older.key != EMPTY {
            self.write(step, second, &older);
        }
        self.write(step, first, entry);
        lost
    }

    #[inline(always)]
    fn write(&mut self, step: &Step, place: u16, entry: &Entry) {
        let limbs = &mut self.0.get_mut()[usize::from(place) * CELL..][..size_of::<Entry>() / 8];
        let target: &mut Entry = &mut bytemuck::cast_slice_mut(limbs)[0];
        (target.key, target.tally) = (entry.key, entry.tally);
        target.block[..BLOCK / 2].copy_from_slice(&entry.block[..BLOCK / 2]);
        if step.stride() == 2 {
            target.block[BLOCK / 2..].copy_from_slice(&entry.block[BLOCK / 2..]);
        }
    }
}

pub struct Memo {
    cells: Cells,
    used: usize,
    /// By the logarithm of their size: the places that tables have grown out of.
    vacant: [Vec<u16>; MAX_TABLE_BITS as usize + 1],
    tables: Vec<Table>,
    /// Programs are runs of these.
    pub steps: Vec<Step>,
}

impl Memo {
    pub fn new() -> Memo {
        let (mut cells, used) = (Cells(Arena::new(MODEST)), 1 << MIN_TABLE_BITS);
        cells.clear(0, MIN_TABLE_BITS);
        Memo { cells, used, vacant: Default::default(), tables: Vec::new(), steps: Vec::new() }
    }

    /// Adds a table, and gives its number. They count from 0.
    pub fn add_table(&mut self, Selector { mask, rotation }: Selector) -> u32 {
        let table = self.tables.len() as u32;
        let step = Step { mask, table, base: 0, cells: u16::MAX, shift: NO_TABLE_SHIFT, rotation };
        self.tables.push(Table { step, uses: Vec::new(), evictions: 0 });
        table
    }

    pub fn add_step(&mut self, table: u32) {
        let table = &mut self.tables[table as usize];
        table.uses.push(self.steps.len() as u32);
        self.steps.push(table.step);
    }

    #[inline(always)]
    pub fn get(&self, step: &Step, key: Key) -> Option<&Entry> {
        step.find(self.cells.0.get(), key)
    }

    /// Copies the text of steps to `room`, from `tally.len()` on, and takes them off `steps`. If one is
    /// missing, it is taken off too, and its number is given.
    #[inline(always)]
    pub fn replay(
        &self,
        steps: &mut Run,
        key: Key,
        tally: &mut Tally,
        room: &mut [u8; (1 << LENGTH_BITS) + BLOCK],
    ) -> Option<u32> {
        let (mut left, end) = (steps.of(&self.steps).iter(), steps.start + steps.len);
        let limbs = self.cells.0.get();
        while let Some(step) = left.next() {
            let Some(entry) = step.find(limbs, key) else {
                *steps = Run { start: end - left.len() as u32, len: left.len() as u32 };
                return Some(steps.start - 1);
            };
            room[tally.len()..][..BLOCK].copy_from_slice(&entry.block);
            tally.0 = tally.0.wrapping_add(entry.tally.0);
        }
        None
    }

    /// Keeps the text at the start of `block`.
    #[inline(always)]
    pub fn insert(&mut self, id: u32, key: Key, tally: Tally, block: &[u8; BLOCK]) {
        let Table { step, evictions, .. } = self.tables[id as usize];
        let fits = step.base != 0 && (tally.len() <= BLOCK / 2 || step.stride() == 2);
        // A table puts up with some evictions, since growing has its costs too.
        if !fits || evictions > (1 << step.bits()) / 8 {
            self.grow(id, tally.len() > BLOCK / 2);
        }
        let (table, entry) =
            (&mut self.tables[id as usize], Entry { key: step.key(key), tally, block: *block });
        table.evictions += u32::from(self.cells.put(&table.step, &entry));
    }

    #[cold]
    fn grow(&mut self, id: u32, long: bool) {
        let table = &mut self.tables[id as usize];
        let old = table.step;
        table.evictions = 0;
        let bits = match old.bits() {
            _ if old.base == 0 => MIN_TABLE_BITS,
            bits => (bits + if bits < 8 { 2 } else { 1 }).min(MAX_TABLE_BITS),
        };
        let cells = if long { old.cells & !1 } else { old.cells };
        if (bits, cells) == (old.bits(), old.cells) {
            return;
        }
        let base = match self.vacant[usize::from(bits)].pop() {
            Some(base) => base,
            None if self.used + (1 << bits) > CELLS => {
                self.start_again();
                return self.grow(id, long);
            }
            None => {
                self.used += 1 << bits;
                (self.used - (1 << bits)) as u16
            }
        };
        self.cells.clear(base, bits);
        let new = Step { base, cells, shift: 64 - bits, ..old };
        if old.base != 0 {
            for offset in (0..1 << old.bits()).step_by(old.stride().into()) {
                let entry = *self.cells.entry(old.base + offset);
                if entry.key != EMPTY {
                    self.cells.put(&new, &entry);
                }
            }
            self.vacant[usize::from(old.bits())].push(old.base);
        }
        table.step = new;
        table.uses.iter().for_each(|&at| self.steps[at as usize] = new);
    }

    /// Takes all tables' cells away, so that new code gets some too.
    fn start_again(&mut self) {
        (self.used, self.vacant) = (1 << MIN_TABLE_BITS, Default::default());
        for step in self.tables.iter_mut().map(|table| &mut table.step).chain(&mut self.steps) {
            (step.base, step.shift) = (0, NO_TABLE_SHIFT);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_pairs_of_rules_have_one_path() {
        let rules: Vec<u64> = (0..2000).map(Tally::path_of).collect();
        let mut sums = rules.clone();
        for (index, first) in rules.iter().enumerate() {
            sums.extend(rules[index..].iter().map(|second| first.wrapping_add(*second)));
        }
        sums.sort_unstable();
        assert_eq!(sums.windows(2).find(|pair| pair[0] == pair[1]), None);
    }

    #[test]
    fn a_text_is_found_until_its_cells_are_needed_and_never_under_another_key() {
        let (mut memo, mut random) = (Memo::new(), fastrand::Rng::with_seed(1));
        let selector = Selector::new(Key { low: 0xfff, high: 0xf }).unwrap();
        // Fully grown, these need twice the cells that there are.
        let tables = 2 * (CELLS >> MAX_TABLE_BITS);
        for _ in 0..tables {
            let table = memo.add_table(selector);
            memo.add_step(table);
        }
        let mut restarts = 0;
        for _ in 0..200_000 {
            let (table, key) =
                (random.usize(..tables), Key { low: random.u64(..), high: random.u64(..) });
            let text = format!(
                "{table:0width$} {:x} {:x}",
                key.low & 0xfff,
                key.high & 0xf,
                width = table % 20
            );
            if memo.get(&memo.steps[table], key).is_none() {
                let (mut block, used) = ([0; BLOCK], memo.used);
                block[..text.len()].copy_from_slice(text.as_bytes());
                memo.insert(table as u32, key, Tally(text.len() as u64), &block);
                restarts += usize::from(memo.used < used);
            }
            let entry = memo.get(&memo.steps[table], key).unwrap();
            assert_eq!(&entry.block[..entry.tally.len()], text.as_bytes());
        }
        assert!(restarts > 0);
    }
}
