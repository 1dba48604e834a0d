//! Remembers the facts of the instructions that an analyzer has met, and numbers them anew for each routine.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::facts::{Depth, Facts};
use crate::codec::Identity;
use crate::spec::Word;

/// Past this many different instructions, they are forgotten before the next routine. A few more would double the
/// size of a table.
const MOST_BETWEEN_ROUTINES: usize = 50_000;
/// No more than this many are remembered within a routine.
const MOST_IN_ROUTINE: usize = 200_000;

/// What decides an instruction's facts.
#[derive(Clone, Copy)]
pub enum FactsKey {
    /// It can be looked for before the instruction is decoded, at a guess of its length.
    Short(Identity),
    /// Its bits and length, and whether it is for waves of 64 lanes.
    Long(Word, u8, bool),
}

#[derive(Default)]
pub struct KnownFacts {
    /// By depth: each instruction's last place in `given`.
    short: [FxHashMap<Identity, u32>; 2],
    long: [FxHashMap<(Word, u8, bool), u32>; 2],
    /// The facts that each routine has been given, one routine after the other.
    given: Vec<Arc<Facts>>,
    /// Where those of the routine that is being decoded start.
    start: usize,
    remembered: usize,
}

impl KnownFacts {
    pub fn is_full(&self) -> bool {
        self.remembered > MOST_BETWEEN_ROUTINES || self.given.len() > 4 * MOST_BETWEEN_ROUTINES
    }

    /// The number of an instruction's facts among those of the routine that is being decoded.
    #[inline(always)]
    pub fn recall(&mut self, key: FactsKey, depth: Depth) -> Option<u32> {
        let place = match key {
            FactsKey::Short(identity) => self.short[depth as usize].get_mut(&identity),
            FactsKey::Long(bits, len, wave64) => {
                self.long[depth as usize].get_mut(&(bits, len, wave64))
            }
        }?;
        if (*place as usize) < self.start {
            let facts = self.given[*place as usize].clone();
            *place = self.given.len() as u32;
            self.given.push(facts);
        }
        Some(*place - self.start as u32)
    }

    /// The same for an instruction that is new.
    pub fn add(&mut self, key: FactsKey, depth: Depth, facts: Facts) -> u32 {
        let place = self.given.len() as u32;
        self.given.push(Arc::new(facts));
        if self.remembered < MOST_IN_ROUTINE {
            self.remembered += 1;
            match key {
                FactsKey::Short(identity) => self.short[depth as usize].insert(identity, place),
                FactsKey::Long(bits, len, wave64) => {
                    self.long[depth as usize].insert((bits, len, wave64), place)
                }
            };
        }
        place - self.start as u32
    }

    /// The routine's facts, by their numbers.
    pub fn end_routine(&mut self) -> Vec<Arc<Facts>> {
        let start = std::mem::replace(&mut self.start, self.given.len());
        self.given[start..].to_vec()
    }
}
