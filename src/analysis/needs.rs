//! The registers whose values may still be read, and the guards under which some are not.
//!
//! `@P0 MOV R2, ...` leaves the old `R2` to the threads whose `P0` is false. So it ends that value if
//! `@!P0` writes the register too, or if only `@P0` reads it.

use super::facts::Guard;
use super::registers::Set;

#[derive(Clone, Default, PartialEq)]
pub struct Needs {
    pub live: Set,
    /// Live registers that are not read if a guard holds. It is sorted, and no set is empty.
    spared: Vec<(Guard, Set)>,
}

impl From<Set> for Needs {
    fn from(live: Set) -> Needs {
        Needs { live, spared: Vec::new() }
    }
}

impl Needs {
    /// The registers that are read if a guard holds.
    fn given(&self, guard: Guard) -> Set {
        let spared = self.spared.iter().find(|(other, _)| *other == guard);
        spared.map_or(self.live, |&(_, spared)| self.live - spared)
    }

    /// Adds what is needed on another path.
    pub fn include(&mut self, other: &Needs) {
        let live = self.live | other.live;
        let mut guards: Vec<_> = self.spared.iter().chain(&other.spared).map(|s| s.0).collect();
        guards.sort_unstable();
        guards.dedup();
        let spared = guards.into_iter().map(|g| (g, live - self.given(g) - other.given(g)));
        *self = Needs { live, spared: spared.filter(|(_, set)| !set.is_empty()).collect() };
    }

    /// Goes back past an instruction that reads these registers if its guard holds.
    pub fn read(&mut self, guard: Option<Guard>, read: Set) {
        let (opposite, new) = (guard.map(Guard::opposite), read - self.live);
        self.live = self.live | read;
        self.narrow(|other, spared| if Some(other) == opposite { spared } else { spared - read });
        opposite.inspect(|&opposite| self.spare(opposite, new));
    }

    /// Goes back past a write that may change predicates.
    pub fn forget_guards_in(&mut self, written: Set) {
        self.spared.retain(|(guard, _)| (Set::of(guard.register) & written).is_empty());
    }

    /// Goes back past a write that replaces these registers if its guard holds.
    pub fn replace(&mut self, guard: Option<Guard>, written: Set) {
        let ended = guard.map_or(written, |guard| written - self.given(guard.opposite()));
        self.live = self.live - ended;
        self.narrow(|_, spared| spared - ended);
        guard.inspect(|&guard| self.spare(guard, written & self.live));
    }

    fn spare(&mut self, guard: Guard, registers: Set) {
        match self.spared.binary_search_by_key(&guard, |&(guard, _)| guard) {
            Ok(at) => self.spared[at].1 = self.spared[at].1 | registers,
            Err(_) if registers.is_empty() => {}
            Err(at) => self.spared.insert(at, (guard, registers)),
        }
    }

    fn narrow(&mut self, rest: impl Fn(Guard, Set) -> Set) {
        self.spared.retain_mut(|(guard, spared)| {
            *spared = rest(*guard, *spared);
            !spared.is_empty()
        });
    }
}

/// The same at rest, where each block has one. Few registers are spared, so they are listed one by one.
#[derive(Clone, Default, PartialEq)]
pub struct Stored {
    pub live: Set,
    spared: Box<[(Guard, u16)]>,
}

impl From<&Needs> for Stored {
    fn from(needs: &Needs) -> Stored {
        let each =
            |&(guard, set): &(Guard, Set)| set.members().map(move |register| (guard, register));
        Stored { live: needs.live, spared: needs.spared.iter().flat_map(each).collect() }
    }
}

impl From<&Stored> for Needs {
    fn from(stored: &Stored) -> Needs {
        let gathered = |run: &[(Guard, u16)]| {
            let mut set = Set::default();
            run.iter().for_each(|&(_, register)| set.toggle(register));
            (run[0].0, set)
        };
        let spared = stored.spared.chunk_by(|a, b| a.0 == b.0).map(gathered).collect();
        Needs { live: stored.live, spared }
    }
}
