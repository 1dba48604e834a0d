//! Which registers hold a value that may still be read.

use super::facts::{Facts, Flow};
use super::graph::Block;
use super::program::Program;
use super::registers::{Set, Span, sass};
use super::{Analyzer, Routine};
use crate::codec::{Syntax, Text};
use crate::family::Family;

pub struct Liveness<'a> {
    program: &'a Program<'a>,
    /// What is live at the start of each block.
    live_in: Vec<Set>,
    /// The same if nothing were live after a return, which at a function's start is its arguments.
    /// Empty while those are being found.
    arguments: Vec<Set>,
    /// What is live wherever control leaves the routine.
    at_exit: Set,
    vendor: Option<VendorRules>,
}

/// nvdisasm's life ranges, which lose some values that are still needed. It lets a guarded write end a
/// value that passes through the block, and takes every call to follow the ABI, as local ones do not.
struct VendorRules {
    call_reads: Set,
    call_writes: Set,
    return_reads: Set,
}

impl VendorRules {
    fn new(program: &Program, declared: Option<u64>) -> VendorRules {
        let accesses = program.nodes.iter().flat_map(|node| &node.facts.accesses);
        let spans = accesses.filter_map(|access| access.span.common(sass::GENERAL));
        let (mut saved, mut scratch) = (Set::of(sass::STACK_POINTER), Set::default());
        let count = match declared {
            Some(count) => count.min(255) as u16 / 4 * 4,
            None => spans.map(|span| span.end - sass::GENERAL.start).max().unwrap_or(0),
        };
        for number in 0..count {
            let is_saved = matches!(number, 1 | 2 | 16..32) || number > 32 && number % 8 >= 4;
            let register = Span::single(sass::GENERAL.start + number);
            if is_saved { saved.insert(register) } else { scratch.insert(register) }
        }
        let call_reads = Set::of(Span { start: sass::GENERAL.start, end: sass::STACK_POINTER.end });
        VendorRules { call_reads, call_writes: scratch, return_reads: saved }
    }
}

impl<'a> Liveness<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        Liveness::with_rules(program, None)
    }

    fn with_rules(program: &'a Program<'a>, vendor: Option<VendorRules>) -> Self {
        let (graph, is_sass) = (&program.graph, program.family == Family::Nvidia);
        let empty = vec![Set::default(); graph.blocks.len()];
        let mut liveness = Liveness {
            program,
            live_in: empty.clone(),
            arguments: Vec::new(),
            at_exit: if is_sass { Set::of(sass::STACK_POINTER) } else { Set::default() },
            vendor,
        };
        let summaries: Vec<_> = graph.blocks.iter().map(|block| liveness.summary(block)).collect();
        liveness.solve(&summaries);
        if graph.has_local_calls() && liveness.vendor.is_none() {
            liveness.arguments = std::mem::replace(&mut liveness.live_in, empty);
            liveness.solve(&summaries);
        }
        liveness
    }

    /// What an instruction reads, and what it may write.
    fn effect(&self, facts: &Facts) -> (Set, Set) {
        let (mut reads, mut writes) = match (&self.vendor, facts.flow) {
            (Some(vendor), Flow::Call) => (vendor.call_reads, vendor.call_writes),
            (Some(vendor), Flow::Return) => (vendor.return_reads, Set::default()),
            _ => Default::default(),
        };
        facts.reads().for_each(|access| reads.insert(access.span));
        facts.writes().for_each(|access| writes.insert(access.span));
        (reads, writes)
    }

    /// The registers whose earlier values a block may read, and those whose values end in it.
    fn summary(&self, block: &Block) -> (Set, Set) {
        let (mut used, mut ended) = (Set::default(), Set::default());
        for node in self.program.nodes[block.nodes.clone()].iter().rev() {
            let (reads, writes) = self.effect(&node.facts);
            used = reads | if node.facts.replaces { used - writes } else { used };
            if node.facts.replaces || self.vendor.is_some() {
                ended = ended | writes;
            }
        }
        (used, ended)
    }

    fn solve(&mut self, summaries: &[(Set, Set)]) {
        let graph = &self.program.graph;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &index in &graph.postorder {
                let (used, replaced) = summaries[index];
                let live = used | (self.live_out(&graph.blocks[index]) - replaced);
                changed |= std::mem::replace(&mut self.live_in[index], live) != live;
            }
        }
    }

    fn live_out(&self, block: &Block) -> Set {
        let union = |blocks: &[usize], start: Set| {
            blocks.iter().fold(start, |live, &block| live | self.live_in[block])
        };
        let last = &self.program.nodes[block.last()].facts;
        let leaves = block.successors.is_empty() || matches!(last.flow, Flow::Return | Flow::Stop);
        let after = union(&block.successors, if leaves { self.at_exit } else { Set::default() });
        match block.callee.filter(|_| self.vendor.is_none()) {
            Some(callee) if self.arguments.is_empty() => after | self.live_in[callee],
            // The callee's start has what any caller keeps across it. This caller needs only its own.
            Some(callee) => {
                let called = self.live_in[callee] & (self.arguments[callee] | after);
                if last.conditional { called | after } else { called }
            }
            None if last.flow == Flow::Return && !self.arguments.is_empty() => {
                union(self.program.graph.return_sites(block), after)
            }
            None => after,
        }
    }

    /// Visits the instructions that can run, last first, with the registers that each one reads or
    /// writes or that are live across it.
    pub fn for_each(&self, mut visit: impl FnMut(usize, &Set)) {
        for block in self.program.graph.blocks.iter().rev().filter(|block| block.is_reachable()) {
            let mut live = self.live_out(block);
            for index in block.nodes.clone().rev() {
                let facts = &self.program.nodes[index].facts;
                let (reads, writes) = self.effect(facts);
                visit(index, &(live | reads | writes));
                live = reads | if facts.replaces { live - writes } else { live };
            }
        }
    }
}

/// For each instruction of a routine, the number of live registers in the main file and all their names.
pub struct LiveColumn {
    text: Vec<u8>,
    /// Each instruction's offset and its part of the text, last first.
    rows: Vec<(usize, std::ops::Range<usize>)>,
}

impl LiveColumn {
    /// Nothing where no instruction can run.
    pub fn at(&self, offset: usize) -> Option<&[u8]> {
        let row = self.rows.binary_search_by(|(at, _)| offset.cmp(at)).ok()?;
        Some(&self.text[self.rows[row].1.clone()])
    }
}

impl Analyzer<'_> {
    /// For SASS, the vendor's syntax gives nvdisasm's life ranges, which depend on the `declared` count.
    pub fn live_column(
        &mut self,
        routine: &Routine,
        syntax: Syntax,
        declared: Option<u64>,
    ) -> LiveColumn {
        let as_vendor = syntax == Syntax::Vendor && self.target.family() == Family::Nvidia;
        // nvdisasm starts a block at every instruction that an attribute refers to.
        let labels = if as_vendor { &routine.section.annotated[..] } else { &[] };
        let program = self.program_with_labels(routine, labels);
        let (mut rows, mut previous) = (Vec::new(), None);
        let (text, mut start): (&mut Text, _) = (&mut self.text, 0);
        text.clear();
        let vendor = as_vendor.then(|| VendorRules::new(&program, declared));
        Liveness::with_rules(&program, vendor).for_each(|index, live| {
            if previous.replace(*live) != Some(*live) {
                start = text.len();
                write!(text, "{:3} ", program.files.0[0].count(live));
                program.files.print(live, text);
                text.truncate(text.as_bytes().trim_ascii_end().len());
            }
            rows.push((program.nodes[index].offset, start..text.len()));
        });
        LiveColumn { text: text.as_bytes().to_vec(), rows }
    }
}
