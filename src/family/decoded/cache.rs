//! Remembers what each group of a form's items says, by the bits that it depends on.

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

/// Takes an instruction's pieces in the order of its text.
pub trait Collector {
    /// What is kept of a piece for the next instruction that has it.
    type Kept;

    fn keep(&mut self, piece: Piece) -> Self::Kept;

    fn add(&mut self, piece: &Self::Kept);
}

/// An instruction's first 16 bytes, and a group's number above the framing's lowest 32 bits.
type Key = (u64, u64, u64);

pub struct Pieces<'t, Kept> {
    tables: Tables<'t>,
    syntax: Syntax,
    planner: Planner<'t>,
    known: FxHashMap<Key, Kept>,
    trace: Trace,
}

impl<'t, Kept> Pieces<'t, Kept> {
    pub fn new(tables: Tables<'t>, syntax: Syntax) -> Self {
        let planner = Planner::new(tables, syntax);
        Pieces { tables, syntax, planner, known: FxHashMap::default(), trace: Trace::default() }
    }

    pub fn count(&self) -> usize {
        self.known.len()
    }

    pub fn forget(&mut self) {
        *self = Pieces::new(self.tables, self.syntax);
    }

    /// Nothing if the word turns out to be no instruction.
    #[inline]
    pub fn collect(
        &mut self,
        instruction: &Located,
        collector: &mut impl Collector<Kept = Kept>,
    ) -> Option<()> {
        if self.known.len().max(self.planner.plans.len()) >= MOST_KEPT {
            self.forget();
        }
        let Pieces { tables, syntax, planner, known, trace } = self;
        let own = instruction.word & (Word::low(8 * instruction.len as u32) | tables.header.given);
        let Word([low, high, beyond, framing]) = own;
        let fits_key = beyond | framing >> 32 == 0;
        let mut at = planner.first(instruction.form);
        loop {
            let plan = &planner.plans[at];
            for &Lookup { group, has_label, bits: Word(mask) } in &plan.lookups {
                let mut make =
                    || piece(tables, *syntax, &planner.groups[group as usize], instruction, trace);
                if has_label || !fits_key {
                    let kept = collector.keep(make()?);
                    collector.add(&kept);
                    continue;
                }
                let key =
                    (low & mask[0], high & mask[1], framing & mask[3] | u64::from(group) << 32);
                match known.get(&key) {
                    Some(kept) => collector.add(kept),
                    None => {
                        let kept = collector.keep(make()?);
                        collector.add(known.entry(key).or_insert(kept));
                    }
                }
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
