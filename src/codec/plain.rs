//! The paths whose text says everything, in a table that is quick to ask. It may forget one.

use bytemuck::{Pod, Zeroable};

use super::key::{Key, Test};

const SLOT_BITS: u32 = 12;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Slot {
    /// Inverted, so that no path is in a zeroed slot.
    path: u64,
    /// Whether the bits that the path leaves loose have their defaults.
    test: Test,
}

/// In a slot's path: it has a tail.
const TAILED: u64 = 1;

pub struct PlainPaths {
    slots: Box<[Slot; 1 << SLOT_BITS]>,
    /// For a long form, the bits of which one must be set.
    tails: Box<[Key; 1 << SLOT_BITS]>,
}

/// A path is in this slot or the one beside it.
#[inline(always)]
fn home(path: u64) -> usize {
    (path >> (64 - SLOT_BITS)) as usize
}

impl PlainPaths {
    pub fn new() -> PlainPaths {
        PlainPaths { slots: bytemuck::zeroed_box(), tails: bytemuck::zeroed_box() }
    }

    #[inline(always)]
    pub fn has(&self, path: u64, key: Key) -> bool {
        let first = &self.slots[home(path)];
        if first.path == !path { first.test.passes(key) } else { self.has_further(path, key) }
    }

    #[inline(always)]
    fn has_further(&self, path: u64, key: Key) -> bool {
        [home(path), home(path) ^ 1].into_iter().any(|at| {
            let slot = &self.slots[at];
            let tailed = || slot.path == !path ^ TAILED && key & self.tails[at] != Key::default();
            (slot.path == !path || tailed()) && slot.test.passes(key)
        })
    }

    pub fn insert(&mut self, path: u64, test: Test, tail: Option<Key>) {
        let (home, marked) = (home(path), !path ^ if tail.is_some() { TAILED } else { 0 });
        let at = if [0, marked].contains(&self.slots[home].path) { home } else { home ^ 1 };
        self.slots[at] = Slot { path: marked, test };
        if let Some(tail) = tail {
            self.tails[at] = tail;
        }
    }
}
