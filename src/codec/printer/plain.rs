//! The paths whose text says everything, in a table that is quick to ask. It may forget one.

use std::hint::cold_path;

use rustc_hash::FxHashMap;

use super::key::{Key, Test};
use super::memo::LENGTH_BITS;

const SLOT_BITS: u32 = 13;
/// As many as the bits that a path leaves free can number.
const CONDITIONS: usize = 1 << LENGTH_BITS;

/// What a word on a plain path must meet. Many paths have the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Condition {
    /// That the bits which the path leaves loose have their defaults.
    pub defaults: Test,
    /// For a long form, the bits of which one must be set.
    pub tail: Option<Key>,
}

pub struct PlainPaths {
    /// Each is a path, plus an index into `conditions` that counts from 1. A path is in the slot that its
    /// highest bits name, or in the one beside it.
    slots: Box<[u64; 1 << SLOT_BITS]>,
    conditions: Vec<Condition>,
    indices: FxHashMap<Condition, usize>,
}

#[inline(always)]
fn home(path: u64) -> usize {
    (path >> (64 - SLOT_BITS)) as usize
}

impl PlainPaths {
    pub fn new() -> PlainPaths {
        PlainPaths {
            slots: bytemuck::zeroed_box(),
            conditions: Vec::new(),
            indices: FxHashMap::default(),
        }
    }

    #[inline(always)]
    pub fn has(&self, path: u64, key: Key) -> bool {
        // In another path's slot, this gives a huge index.
        let condition = |slot: usize| {
            self.conditions.get(usize::try_from((self.slots[slot] ^ path).wrapping_sub(1)).ok()?)
        };
        let found = condition(home(path)).or_else(|| {
            cold_path();
            condition(home(path) ^ 1)
        });
        found.is_some_and(|Condition { defaults, tail }| {
            defaults.passes(key) && tail.is_none_or(|tail| key & tail != Key::default())
        })
    }

    pub fn insert(&mut self, path: u64, condition: Condition) {
        if self.conditions.len() + 1 == CONDITIONS {
            *self = PlainPaths::new();
        }
        let index = *self.indices.entry(condition).or_insert_with(|| {
            self.conditions.push(condition);
            self.conditions.len()
        });
        let (home, slot) = (home(path), path | index as u64);
        self.slots[home ^ usize::from(![0, slot].contains(&self.slots[home]))] = slot;
    }
}
