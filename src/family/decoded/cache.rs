//! Remembers what each group of a form's items says, by the bits that it depends on.

use std::hash::{Hash, Hasher};

use prefetch_index::prefetch_index;
use rustc_hash::FxHashMap;

use super::Piece;
use super::plan::{Group, Lookup, Planner};
use crate::codec::Trace;
use crate::family::nvidia::Control;
use crate::spec::Word;
use crate::spec::tables::{Syntax, Tables};

/// The cache starts again past this many pieces or plans, which keeps memory flat.
const MOST_KEPT: usize = 1 << 16;

/// An instruction whose form and length are known.
pub struct Located {
    pub word: Word,
    /// The address that its labels count from.
    pub origin: u64,
    pub form: u32,
    /// In bytes.
    pub len: usize,
    pub control: Option<Control>,
}

/// An instruction's first 16 bytes, and a group's number above the framing's lowest 32 bits.
#[derive(Eq)]
struct Key([u64; 3]);

impl PartialEq for Key {
    /// Limb by limb, since a wider load of a key that has just been written must wait for it.
    #[inline(always)]
    fn eq(&self, Key(other): &Key) -> bool {
        self.0[2] == other[2] && self.0[0] == other[0] && self.0[1] == other[1]
    }
}

impl Hash for Key {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Key([low, high, rest]) = *self;
        state.write_u64(low ^ high.rotate_left(31));
        state.write_u64(rest);
    }
}

/// Finds each instruction's pieces in one [`Store`].
pub struct Pieces<'t> {
    tables: Tables<'t>,
    syntax: Syntax,
    planner: Planner<'t>,
    /// Places in the store.
    known: FxHashMap<Key, u32>,
    /// The places of the last instruction's pieces that no key leads to.
    fleeting: Vec<u32>,
    /// Places that can be used again.
    vacant: Vec<u32>,
    trace: Trace,
}

/// The pieces that have been met, as their user keeps them, and which of them the last instruction has.
pub struct Store<Kept> {
    kept: Vec<Kept>,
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
            kept: self.own().cloned().collect(),
            places: (0..self.places.len() as u32).collect(),
        }
    }
}

impl<Kept> Store<Kept> {
    /// The last instruction's pieces, in the order of its text. Data has none.
    #[inline(always)]
    pub fn own(&self) -> impl DoubleEndedIterator<Item = &Kept> + Clone {
        self.places.iter().map(|&place| &self.kept[place as usize])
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
        let (known, fleeting, vacant, trace) = Default::default();
        Pieces { tables, syntax, planner, known, fleeting, vacant, trace }
    }

    pub fn forget<Kept>(&mut self, store: &mut Store<Kept>) {
        (*self, *store) = (Pieces::new(self.tables, self.syntax), Store::default());
    }

    /// Makes an instruction the store's last one. It has no pieces if there is none, or its word turns out to be none.
    #[inline(always)]
    pub fn find<Kept>(
        &mut self,
        instruction: Option<&Located>,
        store: &mut Store<Kept>,
        keep: impl FnMut(Piece) -> Kept,
    ) {
        if store.kept.len().max(self.planner.plans.len()) >= MOST_KEPT {
            self.forget(store);
        }
        store.places.clear();
        if instruction.and_then(|found| self.gather(found, store, keep)).is_none() {
            store.places.clear();
        }
    }

    #[inline(always)]
    fn gather<Kept>(
        &mut self,
        instruction: &Located,
        Store { kept, places }: &mut Store<Kept>,
        mut keep: impl FnMut(Piece) -> Kept,
    ) -> Option<()> {
        while let Some(place) = self.fleeting.pop() {
            self.vacant.push(place);
        }
        let Pieces { tables, syntax, planner, known, fleeting, vacant, trace } = self;
        let Word([low, high, beyond, framing]) =
            instruction.word & (Word::low(8 * instruction.len as u32) | tables.header.given);
        let fits_key = beyond | framing >> 32 == 0;
        let mut at = planner.first(instruction.form);
        // All are looked up before any is read, so that the waits for memory overlap.
        loop {
            let plan = &planner.plans[at];
            for &Lookup { group, has_label, bits: Word(mask) } in &plan.lookups {
                let key = Key([
                    low & mask[0],
                    high & mask[1],
                    framing & mask[3] | u64::from(group) << 32,
                ]);
                let is_keyed = fits_key && !has_label;
                if is_keyed && let Some(&place) = known.get(&key) {
                    prefetch_index(kept.as_slice(), place as usize);
                    places.push(place);
                    continue;
                }
                let made = keep(piece(
                    tables,
                    *syntax,
                    &planner.groups[group as usize],
                    instruction,
                    trace,
                )?);
                let place = vacant.pop().unwrap_or(kept.len() as u32);
                match kept.get_mut(place as usize) {
                    Some(old) => *old = made,
                    None => kept.push(made),
                }
                match is_keyed {
                    true => drop(known.insert(key, place)),
                    false => fleeting.push(place),
                }
                places.push(place);
            }
            if plan.fork.is_none() {
                return Some(());
            }
            at = planner.next(at, &instruction.word)?;
        }
    }
}

#[cold]
fn piece(
    tables: &Tables,
    syntax: Syntax,
    group: &Group,
    Located { word, origin, .. }: &Located,
    trace: &mut Trace,
) -> Option<Piece> {
    trace.run_stretches(tables, &group.stretches, (word, *origin), syntax)?;
    Some(Piece::of(tables, trace, word, group.opens))
}
