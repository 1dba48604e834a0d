//! A routine's instructions, kept as columns.
//!
//! Code repeats itself, so an instruction is a number for its facts. A pass that asks the same of each instruction
//! asks it once of each different one, and then reads a small [`NodeTable`].

use std::ops::{Index, Range};
use std::sync::Arc;

use super::Routine;
use super::facts::Facts;
use crate::family::nvidia::Control;

/// An instruction in its place.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub facts: &'a Facts,
    /// In the section.
    pub offset: usize,
    /// SASS only.
    pub control: Control,
}

/// An instruction that changes the flow or names a code address.
#[derive(Clone, Copy)]
pub struct Junction {
    pub node: usize,
    /// The address, unless the linker has yet to fill it in.
    pub target: Option<u64>,
    /// The instruction of this routine that starts there.
    pub named: Option<usize>,
}

#[derive(Default)]
pub struct Nodes {
    /// The facts that the instructions share.
    pub shared: Vec<Arc<Facts>>,
    /// Each instruction's place among those.
    pub ids: Vec<u32>,
    /// Where each instruction starts in the section, and then where the last one ends.
    pub offsets: Vec<usize>,
    /// Empty but for SASS.
    pub controls: Vec<Control>,
    /// Empty but for Itanium: whether a stop follows each.
    pub stops: Vec<bool>,
    /// In order.
    pub junctions: Vec<Junction>,
}

/// A value for each instruction, which its facts decide.
pub struct NodeTable<'a, T> {
    ids: &'a [u32],
    values: Vec<T>,
}

impl Nodes {
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    #[inline]
    pub fn facts(&self, node: usize) -> &Facts {
        &self.shared[self.ids[node] as usize]
    }

    #[inline]
    pub fn at(&self, node: usize) -> Node<'_> {
        let control = self.controls.get(node).copied().unwrap_or_default();
        Node { facts: self.facts(node), offset: self.offsets[node], control }
    }

    /// For the scheduler.
    #[inline]
    pub fn with_control(&mut self, node: usize) -> (&Facts, &mut Control) {
        (&self.shared[self.ids[node] as usize], &mut self.controls[node])
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Node<'_>> + ExactSizeIterator + Clone {
        (0..self.len()).map(|node| self.at(node))
    }

    /// The facts of the instructions from this one on.
    pub fn facts_from(&self, node: usize) -> impl Iterator<Item = &Facts> + Clone {
        self.ids[node..].iter().map(|&id| &*self.shared[id as usize])
    }

    pub fn has(&self, test: impl Fn(&Facts) -> bool) -> bool {
        self.shared.iter().any(|facts| test(facts))
    }

    pub fn table<T>(&self, of: impl Fn(&Facts) -> T) -> NodeTable<'_, T> {
        NodeTable { ids: &self.ids, values: self.shared.iter().map(|facts| of(facts)).collect() }
    }

    /// The offsets of an instruction's bytes.
    pub fn span(&self, node: usize) -> Range<usize> {
        self.offsets[node]..self.offsets[node + 1]
    }

    /// The code address that an instruction names, unless the linker has yet to fill it in.
    pub fn target(&self, node: usize) -> Option<u64> {
        self.junctions[self.junctions.binary_search_by_key(&node, |junction| junction.node).ok()?]
            .target
    }

    /// The instruction that has the byte at an offset of the routine.
    pub fn holding(&self, offset: usize) -> usize {
        self.offsets.partition_point(|&start| start <= offset) - 1
    }

    /// The instruction that starts at an address.
    pub fn find(&self, routine: &Routine, address: u64) -> Option<usize> {
        self.find_among(0..self.len(), routine, address)
    }

    /// The same for an address that `node` names. It is looked for only as many instructions away as it is bytes.
    pub fn find_near(&self, node: usize, routine: &Routine, address: u64) -> Option<usize> {
        let own = routine.address_of(self.offsets[node]);
        let reach = address.abs_diff(own).min(self.len() as u64) as usize;
        let near = match address < own {
            true => node.saturating_sub(reach)..node,
            false => node..self.len().min(node + reach + 1),
        };
        self.find_among(near, routine, address)
    }

    fn find_among(&self, nodes: Range<usize>, routine: &Routine, address: u64) -> Option<usize> {
        let offset = usize::try_from(address.wrapping_sub(routine.section.address)).ok()?;
        Some(nodes.start + self.offsets[nodes].binary_search(&offset).ok()?)
    }

    /// The instructions that an indirect branch's table leads to, in the table's order. Nothing if it has no table.
    pub fn table_entries(
        &self,
        routine: &Routine,
        node: usize,
    ) -> Option<impl Iterator<Item = usize>> {
        let (tables, base) = (&routine.section.jump_tables, routine.section.address);
        let at =
            tables.binary_search_by_key(&(self.offsets[node] as u64), |table| table.branch).ok()?;
        let addresses = tables[at].targets.iter().map(move |&offset| base.wrapping_add(offset));
        Some(addresses.filter_map(move |address| self.find(routine, address)))
    }
}

impl<T> NodeTable<'_, T> {
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// Those of these instructions, each with its index.
    #[inline]
    pub fn among(&self, nodes: Range<usize>) -> impl Iterator<Item = (usize, &T)> {
        nodes.clone().zip(self.ids[nodes].iter().map(|&id| &self.values[id as usize]))
    }
}

impl NodeTable<'_, bool> {
    /// Those of these instructions for which it is true.
    #[inline]
    pub fn marked(&self, nodes: Range<usize>) -> impl Iterator<Item = usize> {
        self.among(nodes).filter_map(|(node, is_marked)| is_marked.then_some(node))
    }
}

impl<T> Index<usize> for NodeTable<'_, T> {
    type Output = T;

    #[inline]
    fn index(&self, node: usize) -> &T {
        &self.values[self.ids[node] as usize]
    }
}
