//! Remembers what each group of a form's items says, by the bits that it depends on.

use super::TracedPiece;
use super::plan::{Lookup, Planner};
use crate::codec::Trace;
use crate::spec::Word;
use crate::spec::tables::{Syntax, Tables};

/// The cache starts again past this many pieces or plans, which keeps memory flat.
const MOST_KEPT: usize = 60_000;
/// So many that a key's first slot is seldom another's.
const SLOTS: usize = 1 << 17;

/// An instruction whose form and length are known.
pub struct Located {
    pub word: Word,
    /// The address that its labels count from.
    pub origin: u64,
    pub form: u32,
    /// In bytes.
    pub len: usize,
}

/// An instruction's first 16 bytes, and a group's number above the framing's lowest 32 bits.
type Key = [u64; 3];

/// Makes of pieces what a [`Store`] keeps.
pub trait Keeper {
    type Kept;

    fn keep(&mut self, traced: &TracedPiece) -> Self::Kept;

    /// Makes a piece what its bits say where labels count from `origin`, unless it has to be made again for that.
    fn move_to(_: &mut Self::Kept, _origin: u64) -> bool {
        false
    }
}

/// Finds each instruction's pieces in one [`Store`].
pub struct Pieces<'t> {
    planner: Planner<'t>,
    /// A hash table of places in the store, each plus one. A key is in the first slot from its hash on that is not
    /// another's.
    slots: Box<[u16; SLOTS]>,
    trace: Trace,
}

/// The pieces that have been met, as their user keeps them, and which of them the last instruction has.
pub struct Store<Kept> {
    kept: Vec<(Key, Kept)>,
    places: Vec<u32>,
}

impl<Kept> Default for Store<Kept> {
    fn default() -> Self {
        Store { kept: Vec::new(), places: Vec::new() }
    }
}

/// A copy holds the last instruction's pieces alone.
impl<Kept: Clone> Clone for Store<Kept> {
    fn clone(&self) -> Self {
        Store {
            kept: self.places.iter().map(|&place| self.kept[place as usize].clone()).collect(),
            places: (0..self.places.len() as u32).collect(),
        }
    }
}

impl<Kept> Store<Kept> {
    /// The last instruction's pieces, in the order of its text. Data has none.
    #[inline(always)]
    pub fn own(&self) -> impl DoubleEndedIterator<Item = &Kept> + Clone {
        self.places.iter().map(|&place| &self.kept[place as usize].1)
    }

    pub fn has_instruction(&self) -> bool {
        !self.places.is_empty()
    }

    pub fn count(&self) -> usize {
        self.kept.len()
    }
}

impl<'t> Pieces<'t> {
    pub fn new(tables: Tables<'t>, syntax: Syntax) -> Self {
        let planner = Planner::new(tables, syntax);
        Pieces { planner, slots: bytemuck::zeroed_box(), trace: Trace::default() }
    }

    pub fn forget<Kept>(&mut self, store: &mut Store<Kept>) {
        (*self, *store) = (Pieces::new(self.planner.tables, self.planner.syntax), Store::default());
    }

    /// Makes an instruction the store's last one. It has no pieces if there is none, or its word turns out to be none.
    #[inline(always)]
    pub fn find<K: Keeper>(
        &mut self,
        instruction: Option<&Located>,
        store: &mut Store<K::Kept>,
        keeper: &mut K,
    ) {
        if store.kept.len().max(self.planner.plans.len()) >= MOST_KEPT {
            self.forget(store);
        }
        store.places.clear();
        if instruction.and_then(|found| self.gather(found, store, keeper)).is_none() {
            store.places.clear();
        }
    }

    #[inline(always)]
    fn gather<K: Keeper>(
        &mut self,
        instruction: &Located,
        Store { kept, places }: &mut Store<K::Kept>,
        keeper: &mut K,
    ) -> Option<()> {
        let Pieces { planner, slots, trace } = self;
        let Word([low, high, beyond, framing]) =
            instruction.word & (Word::of_bytes(instruction.len) | planner.tables.header.given);
        // What no key holds is made anew each time, in a place that the group has for the purpose.
        let unkeyed = if beyond | framing >> 32 == 0 { 0 } else { 1 << 63 };
        let mut at = planner.first(instruction.form);
        loop {
            let plan = &planner.plans[at];
            for &Lookup { group, has_label, bits: Word(mask) } in &plan.lookups {
                let rest =
                    framing & mask[3] & u64::from(u32::MAX) | u64::from(group) << 32 | unkeyed;
                let key = [low & mask[0], high & mask[1], rest];
                let (slot, mut place) = search(slots, kept, key);
                if place >= kept.len() || has_label || unkeyed != 0 {
                    std::hint::cold_path();
                    let old = kept.get_mut(place).filter(|_| unkeyed == 0);
                    if !old.is_some_and(|(_, old)| K::move_to(old, instruction.origin)) {
                        let new = (key, make(planner, group, instruction, trace, keeper)?);
                        if let Some(old) = kept.get_mut(place) {
                            *old = new;
                        } else {
                            place = kept.len();
                            kept.push(new);
                            slots[slot] = kept.len().try_into().unwrap_or(0);
                        }
                    }
                }
                places.push(place as u32);
            }
            if plan.fork.is_none() {
                return Some(());
            }
            at = planner.next(at, &instruction.word)?;
        }
    }
}

/// The slot that has a key and the place that it gives, or else a free slot and no place.
#[inline(always)]
fn search<Kept>(
    slots: &[u16; SLOTS],
    kept: &[(Key, Kept)],
    [low, high, rest]: Key,
) -> (usize, usize) {
    let product =
        u128::from(low ^ 0x243f_6a88_85a3_08d3) * u128::from(high ^ rest ^ 0x9e37_79b9_7f4a_7c15);
    let mut slot = (product >> 64) as usize ^ product as usize;
    loop {
        slot %= SLOTS;
        let place = usize::from(slots[slot]).wrapping_sub(1);
        // Limb by limb, since a wider load of a key that has just been written must wait for it.
        if kept.get(place).is_none_or(|([a, b, c], _)| (a ^ low) | (b ^ high) | (c ^ rest) == 0) {
            return (slot, place);
        }
        slot += 1;
    }
}

#[inline(never)]
fn make<K: Keeper>(
    planner: &Planner,
    group: u32,
    instruction: &Located,
    trace: &mut Trace,
    keeper: &mut K,
) -> Option<K::Kept> {
    let (group, place) = (&planner.groups[group as usize], (&instruction.word, instruction.origin));
    Some(keeper.keep(&TracedPiece::new(&planner.tables, planner.syntax, group, place, trace)?))
}
