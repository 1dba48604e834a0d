//! What a listing says beside an instruction that its text does not: that it is a spill, or what an address names.
//!
//! Only the few instructions concerned are decoded, so that a listing keeps its speed.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::amd::registers as amd;
use super::facts::{Depth, KINDS};
use super::nodes::Node;
use super::{Analyzer, Routine};
use crate::container::amd::may_spill;
use crate::container::{CodeObject, Function};

/// By the section's index and the instruction's offset.
pub type Remark = ((usize, usize), String);

/// A cubin marks its spills. On AMD they are the scratch accesses at fixed places, in a kernel that reports spills.
pub(super) fn is_spill(routine: &Routine, node: Node, has_spills: bool) -> bool {
    let vectors = || node.facts.reads().filter(|access| access.span.overlaps(amd::VECTOR)).count();
    routine.section.spills.binary_search(&(node.offset as u64)).is_ok()
        || has_spills
            && node.facts.touches_scratch
            && vectors() == usize::from(node.facts.is("store"))
}

impl Analyzer<'_> {
    /// In order, for the functions that `only` accepts.
    pub fn remarks(
        &mut self,
        object: &CodeObject,
        only: &dyn Fn(&Function) -> bool,
    ) -> Vec<Remark> {
        let functions = || object.sections.iter().flat_map(|section| &section.functions);
        let is_needed = functions().any(|function| function.has_scratch) && may_spill(object.bytes);
        let kernels = is_needed.then(|| object.kernels().ok()).flatten().unwrap_or_default();
        let spilling: FxHashSet<&str> = kernels
            .iter()
            .filter(|kernel| kernel.spilled_registers > Some(0))
            .map(|kernel| &*kernel.name)
            .collect();
        let mut remarks = self.conventions.name_addresses(self, object, only);
        for section in &object.sections {
            let mut mark = |range: Range<usize>, function, has_spills| {
                let range = range.start..range.end.min(section.bytes.len());
                let routine = Routine { object: Some(object), section, function, range };
                self.mark_spills(&routine, has_spills, &mut remarks);
            };
            for &offset in &section.spills {
                mark(offset as usize..offset as usize + 16, None, false);
            }
            for function in section.functions.iter().filter(|function| only(function)) {
                if function.has_scratch && spilling.contains(&*function.name) {
                    mark(function.range.clone(), Some(function), true);
                }
            }
        }
        remarks.sort();
        remarks
    }

    fn mark_spills(&mut self, routine: &Routine, has_spills: bool, remarks: &mut Vec<Remark>) {
        let nodes = self.nodes(routine, Depth::Outline);
        let spills = nodes.iter().filter(|&node| is_spill(routine, node, has_spills));
        // A cubin also marks moves between the two register files, and says which way those go.
        for node in spills {
            let word = match KINDS[node.facts.kind] {
                "store" => "spill",
                "load" => "refill",
                _ => continue,
            };
            remarks.push(((routine.section.index, node.offset), word.into()));
        }
    }
}
