//! The set of words that a rule's tests accept.

use super::word::{Cube, Word};

/// More cubes than this in one set are refused, so that the overlap check stays quick.
const MAX_CUBES: usize = 1 << 14;

pub struct TooComplex;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub fixed: Cube,
    /// Further tests, each passed by any one of its cubes.
    pub guards: Vec<Vec<Cube>>,
}

impl Pattern {
    /// Narrows the pattern to words in one of `cubes`. False if none is left.
    pub fn require(&mut self, mut cubes: Vec<Cube>) -> bool {
        cubes.retain(|cube| cube.overlaps(&self.fixed));
        let Some(&first) = cubes.first() else { return false };
        if cubes.iter().any(|cube| (cube.mask & !self.fixed.mask).is_zero()) {
            return true;
        }
        let shared = cubes
            .iter()
            .fold(first.mask, |shared, cube| shared & cube.mask & !(cube.value ^ first.value));
        self.fixed = self.fixed.or_else(&Cube::of(first.value, shared));
        if cubes.len() > 1 {
            self.guards.push(cubes);
        }
        self.guards.iter().all(|guard| guard.iter().any(|cube| cube.overlaps(&self.fixed)))
    }

    /// The bits that it tests.
    pub fn bits(&self) -> Word {
        self.guards.iter().flatten().fold(self.fixed.mask, |bits, cube| bits | cube.mask)
    }

    /// The same words as a plain list of cubes.
    pub fn cubes(&self) -> Result<Vec<Cube>, TooComplex> {
        self.guards.iter().try_fold(vec![self.fixed], |cubes, guard| {
            limited(cubes.iter().flat_map(|cube| guard.iter().filter_map(|other| cube.meet(other))))
        })
    }
}

fn limited(cubes: impl Iterator<Item = Cube>) -> Result<Vec<Cube>, TooComplex> {
    let cubes: Vec<Cube> = cubes.take(MAX_CUBES + 1).collect();
    if cubes.len() > MAX_CUBES { Err(TooComplex) } else { Ok(cubes) }
}

/// The words in none of `cubes`.
pub fn complement(cubes: &[Cube]) -> Result<Vec<Cube>, TooComplex> {
    cubes.iter().try_fold(vec![Cube::ANY], |left, taken| {
        let remove = |cube: &Cube| {
            if cube.overlaps(taken) { cube.without(taken).collect() } else { vec![*cube] }
        };
        limited(left.iter().flat_map(remove))
    })
}

/// Whether every word of `inner` is in `outer`. A search that runs too long says no.
pub fn covers(outer: &[Cube], inner: &[Cube]) -> bool {
    fn covered(cube: Cube, outer: &[Cube], steps: &mut usize) -> bool {
        let Some(at) = outer.iter().position(|other| other.overlaps(&cube)) else { return false };
        *steps += 1;
        *steps < 16 * MAX_CUBES
            && cube.without(&outer[at]).all(|rest| covered(rest, &outer[at + 1..], steps))
    }
    let mut steps = 0;
    inner.iter().all(|&cube| covered(cube, outer, &mut steps))
}
