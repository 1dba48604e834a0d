//! Pairs the equal items of two sequences, in time that grows with their length alone.
//!
//! Myers's algorithm is quadratic on sequences that are unlike, so it only ever gets short pieces. Long
//! ones are first cut where both have a run of items that stands nowhere else.

use std::hash::Hash;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput, Token};
use rustc_hash::FxHashMap;

/// The most items of one side that Myers's algorithm gets at once.
const PIECE: usize = 2048;
/// How many items a run has. Single instructions repeat too often to tell a place.
const RUN: usize = 12;

/// For each old item, the same one among the new if it is there.
pub fn partners<T: Default + Eq + Hash>(
    old: impl Iterator<Item = T>,
    new: impl Iterator<Item = T>,
) -> Vec<Option<usize>> {
    let mut input = InternedInput::default();
    input.update_before(old);
    input.update_after(new);
    let (old, new) = (&input.before[..], &input.after[..]);
    let mut partners = vec![None; old.len()];
    let anchors = if old.len().max(new.len()) > PIECE { anchors(old, new) } else { Vec::new() };
    let mut start = (0, 0);
    for end in anchors.into_iter().chain([(old.len(), new.len())]) {
        let (head, tail) = common_ends(&old[start.0..end.0], &new[start.1..end.1]);
        let (from, to) = (start.0 + head..end.0 - tail, start.1 + head..end.1 - tail);
        let same = (start.0..from.start).zip(start.1..).chain((from.end..end.0).zip(to.end..));
        same.for_each(|(old, new)| partners[old] = Some(new));
        // Here nothing tells which parts correspond, so they are cut in proportion.
        let count = from.len().max(to.len()).div_ceil(PIECE);
        for piece in 0..count {
            let cut = |side: &Range<usize>| {
                let bound = |piece: usize| side.start + side.len() * piece / count;
                bound(piece)..bound(piece + 1)
            };
            pair(old, new, [cut(&from), cut(&to)], &mut partners);
        }
        start = end;
    }
    partners
}

fn pair(
    old: &[Token],
    new: &[Token],
    [from, to]: [Range<usize>; 2],
    partners: &mut [Option<usize>],
) {
    let (old, new) = (&old[from.clone()], &new[to.clone()]);
    let mut input = InternedInput::default();
    input.update_before(old.iter().map(|token| token.0));
    input.update_after(new.iter().map(|token| token.0));
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    let mut kept = to.clone().filter(|&at| !diff.is_added((at - to.start) as u32));
    for (at, partner) in partners[from].iter_mut().enumerate() {
        *partner = if diff.is_removed(at as u32) { None } else { kept.next() };
    }
}

/// How many items the two share at their start, and then at their end.
fn common_ends(old: &[Token], new: &[Token]) -> (usize, usize) {
    let same = |(a, b): &(&Token, &Token)| a == b;
    let head = old.iter().zip(new).take_while(same).count();
    (head, old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(same).count())
}

/// Places that correspond, rising on both sides.
fn anchors(old: &[Token], new: &[Token]) -> Vec<(usize, usize)> {
    let (head, tail) = common_ends(old, new);
    let ends = (old.len() - tail, new.len() - tail);
    // By run: how often each side has it, and where last.
    let mut runs: FxHashMap<&[Token], [(usize, usize); 2]> = FxHashMap::default();
    for (side, items) in [&old[head..ends.0], &new[head..ends.1]].into_iter().enumerate() {
        for (at, run) in items.windows(RUN).enumerate() {
            let seen = &mut runs.entry(run).or_default()[side];
            *seen = (seen.0 + 1, head + at);
        }
    }
    let unique = runs.into_values().filter(|[old, new]| old.0 == 1 && new.0 == 1);
    let mut unique: Vec<(usize, usize)> = unique.map(|[old, new]| (old.1, new.1)).collect();
    unique.sort_unstable();
    [vec![(head, head)], longest_rising(&unique), vec![ends]].concat()
}

/// The most pairs, in their order, whose second numbers rise.
fn longest_rising(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    // For each length, the pair that ends the lowest chain of that length.
    let mut ends: Vec<usize> = Vec::new();
    let mut previous = Vec::new();
    for (index, pair) in pairs.iter().enumerate() {
        let len = ends.partition_point(|&end| pairs[end].1 < pair.1);
        previous.push(len.checked_sub(1).map(|shorter| ends[shorter]));
        if len == ends.len() { ends.push(index) } else { ends[len] = index }
    }
    let chain = std::iter::successors(ends.last().copied(), |&index| previous[index]);
    let mut chain: Vec<_> = chain.map(|index| pairs[index]).collect();
    chain.reverse();
    chain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_sequences_lose_only_what_was_edited() {
        let mut random = fastrand::Rng::with_seed(1);
        let old: Vec<u8> = (0..10 * PIECE).map(|_| random.u8(..8)).collect();
        let mut new = old.clone();
        new.splice(15_000..15_000, [9; 2 * PIECE]);
        new.drain(100..3100);
        let found = partners(old.iter().copied(), new.iter().copied());
        let pairs: Vec<_> =
            found.iter().enumerate().filter_map(|(a, b)| Some((a, (*b)?))).collect();
        assert_eq!(pairs.len(), old.len() - 3000);
        assert!(pairs.iter().all(|&(a, b)| old[a] == new[b]));
        assert!(pairs.is_sorted_by(|a, b| a.1 < b.1));
    }
}
