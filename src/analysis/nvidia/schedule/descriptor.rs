//! From sm_80 to sm_89, an access to global memory names a descriptor that nvdisasm does not print.
//! It is whichever pair of uniform registers the kernel has loaded from a certain constant.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::{Break, Continue};

use crate::analysis::check::Follower;
use crate::analysis::facts::Flow;
use crate::analysis::nvidia::registers as sass;
use crate::analysis::registers::Span;
use crate::analysis::{Analyzer, Routine};

impl Analyzer<'_> {
    /// The offset of each access whose descriptor is in other registers than it names, and the first of those.
    pub fn misplaced_descriptors(&mut self, routine: &Routine) -> Vec<(usize, u16)> {
        let Some(offset) = self.target.figure("hidden-descriptor") else { return Vec::new() };
        self.timing();
        let program = self.program(routine);
        let mut loads: BTreeMap<Span, Vec<usize>> = BTreeMap::new();
        for (index, node) in program.reachable() {
            let constant = node.facts.traits.sass.constant.filter(|constant| {
                (constant.bank, constant.offset) == (0, Some(offset.cast_signed()))
            });
            let pair = node
                .facts
                .writes()
                .map(|access| access.span)
                .find(|span| span.overlaps(sass::UNIFORM) && span.len() == 2);
            pair.filter(|_| constant.is_some())
                .inspect(|&pair| loads.entry(pair).or_default().push(index));
        }
        let (mut follower, mut holders) =
            (Follower::new(&program), BTreeMap::<usize, Vec<Span>>::new());
        for (&pair, origins) in &loads {
            // A pair holds the descriptor where it does on some path, and nothing else on any.
            let mut reach = |mut origins: Vec<usize>| {
                let (mut reached, mut calls) = (Vec::new(), BTreeSet::new());
                while !origins.is_empty() {
                    let mut returns = Vec::new();
                    let mut visit = |index: usize| {
                        let facts = program.nodes.facts(index);
                        reached.extend(facts.traits.sass.hides_descriptor.then_some(index));
                        if facts.overwrites(pair) { Break(()) } else { Continue(()) }
                    };
                    follower.follow(origins.iter().map(|&origin| (origin, ())), |_, index, ()| {
                        // ptxas keeps it in registers that a function which is built apart leaves alone.
                        let facts = program.nodes.facts(index);
                        let leaves = facts.flow == Flow::Call
                            && (program.callee(index).is_none() || facts.reads().next().is_some());
                        returns.extend(
                            (leaves && index + 1 < program.nodes.len() && calls.insert(index))
                                .then_some(index + 1),
                        );
                        visit(index)
                    });
                    returns.retain(|&index| visit(index).is_continue());
                    origins = returns;
                }
                reached.sort_unstable();
                reached
            };
            let is_other = |index: &usize| {
                (*index == 0 || program.nodes.facts(*index).overwrites(pair))
                    && origins.binary_search(index).is_err()
            };
            let spoiled =
                reach(program.reachable().map(|(index, _)| index).filter(is_other).collect());
            let reached = reach(origins.clone()).into_iter();
            for index in reached.filter(|index| spoiled.binary_search(index).is_err()) {
                holders.entry(index).or_default().push(pair);
            }
        }
        // What a callee happens to leave behind serves only if the function loads none itself.
        let function = |index: usize| program.graph.block_with(index).entry;
        let loaded: BTreeSet<_> = (loads.iter())
            .flat_map(|(&pair, origins)| origins.iter().map(move |&at| (pair, function(at))))
            .collect();
        for (&index, pairs) in &mut holders {
            let is_own = |pair: &Span| loaded.contains(&(*pair, function(index)));
            if pairs.iter().any(is_own) {
                pairs.retain(is_own);
            }
        }
        let misplaced = holders.into_iter().filter(|(index, pairs)| {
            !program.nodes.facts(*index).reads().any(|access| pairs.contains(&access.span))
        });
        misplaced
            .map(|(index, pairs)| {
                (program.nodes.offsets[index], pairs[0].start - sass::UNIFORM.start)
            })
            .collect()
    }
}
