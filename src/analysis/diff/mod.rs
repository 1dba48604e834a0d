//! Compares two builds of a function.
//!
//! Each instruction gets a key: its text without what moving code would change. The keys are aligned,
//! and then a branch counts as changed if its two targets do not correspond.

mod align;
mod listing;

use std::ops::Range;

use serde::Serialize;

use listing::Line;
pub use listing::{Ignore, Keys, Listing};

/// How two builds of a function differ.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The lines that only the old one has.
    pub removed: usize,
    /// The lines that only the new one has.
    pub added: usize,
    /// Each run of changes, with the lines around it.
    pub hunks: Vec<Vec<HunkLine>>,
}

/// An instruction or a constant in a [`Comparison`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HunkLine {
    /// Its address in the old file, unless it was added.
    pub old: Option<u64>,
    /// Its address in the new file, unless it was removed.
    pub new: Option<u64>,
    /// In the default syntax.
    pub text: String,
}

impl Listing {
    /// What changed on the way to `new`, with `context` unchanged instructions around each change.
    pub fn compare(&self, new: &Listing, context: usize) -> Comparison {
        let partners = self.align(new);
        // Both sides in one sequence, with what was removed before what was added.
        let (mut rows, mut next) = (Vec::new(), 0);
        for (old, &partner) in partners.iter().enumerate() {
            if let Some(partner) = partner {
                rows.extend((next..partner).map(|added| (None, Some(added))));
                next = partner + 1;
            }
            rows.push((Some(old), partner));
        }
        rows.extend((next..new.lines.len()).map(|added| (None, Some(added))));
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for at in (0..rows.len()).filter(|&at| rows[at].0.is_none() || rows[at].1.is_none()) {
            let around =
                at.saturating_sub(context)..(at + 1).saturating_add(context).min(rows.len());
            match ranges.last_mut() {
                Some(last) if around.start <= last.end => last.end = around.end,
                _ => ranges.push(around),
            }
        }
        let line = |&(old, added): &(Option<usize>, Option<usize>)| {
            let (old, added) = (old.map(|at| &self.lines[at]), added.map(|at| &new.lines[at]));
            let text = added.map(|line| new.shown(line));
            let text = text.or(old.map(|line| self.shown(line))).unwrap_or_default();
            let address = |line: &Line| line.address;
            HunkLine { old: old.map(address), new: added.map(address), text: text.into() }
        };
        let kept = partners.iter().flatten().count();
        Comparison {
            removed: self.lines.len() - kept,
            added: new.lines.len() - kept,
            hunks: ranges.into_iter().map(|range| rows[range].iter().map(line).collect()).collect(),
        }
    }

    /// For each line, the same line in `new` if it is there.
    fn align(&self, new: &Listing) -> Vec<Option<usize>> {
        let mut partners = match self.keys().eq(new.keys()) {
            true => (0..self.lines.len()).map(Some).collect(),
            false => align::partners(self.keys(), new.keys()),
        };
        // A target may move among changed lines, but not past a line that both sides have.
        let kept: Vec<(usize, usize)> =
            partners.iter().enumerate().filter_map(|(old, new)| Some((old, (*new)?))).collect();
        for &(old, partner) in &kept {
            let from = self.targets(old).map(|to| kept.partition_point(|k| k.0 < to));
            let to = new.targets(partner).map(|to| kept.partition_point(|k| k.1 < to));
            if from.ne(to) {
                partners[old] = None;
            }
        }
        partners
    }
}
