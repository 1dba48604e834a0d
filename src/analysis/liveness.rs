//! Which registers hold a value that may still be read.

use super::facts::Flow;
use super::graph::{Block, Cuts};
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
    abi: Abi,
    /// Whether to give nvdisasm's life ranges, which lose some values that are still needed. It lets a
    /// guarded write end a value that passes through the block, and takes local calls to follow the ABI.
    as_nvdisasm: bool,
}

/// SASS's calling convention. For other families every set is empty.
#[derive(Default)]
struct Abi {
    stack_pointer: Set,
    /// What a function hands back as it found it.
    saved: Set,
    scratch: Set,
}

impl Abi {
    fn of(program: &Program, declared: Option<u64>) -> Abi {
        let mut abi = Abi::default();
        if program.family != Family::Nvidia {
            return abi;
        }
        let accesses = program.nodes.iter().flat_map(|node| &node.facts.accesses);
        let spans = accesses.filter_map(|access| access.span.common(sass::GENERAL));
        let used = || spans.map(|span| span.end - sass::GENERAL.start).max().unwrap_or(0);
        let count = declared.unwrap_or_else(|| u64::from(used()) + sass::RESERVED);
        abi.stack_pointer = Set::of(sass::STACK_POINTER);
        abi.saved = abi.stack_pointer;
        for number in 0..count.min(255) as u16 {
            let is_saved = matches!(number, 1 | 2 | 16..32) || number > 32 && number % 8 >= 4;
            let set = if is_saved { &mut abi.saved } else { &mut abi.scratch };
            set.insert(Span::single(sass::GENERAL.start + number));
        }
        abi
    }
}

impl<'a> Liveness<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        Liveness::with_rules(program, None, false)
    }

    fn with_rules(program: &'a Program<'a>, declared: Option<u64>, as_nvdisasm: bool) -> Self {
        let graph = &program.graph;
        let empty = vec![Set::default(); graph.blocks.len()];
        let abi = Abi::of(program, declared);
        let mut liveness =
            Liveness { program, live_in: empty.clone(), arguments: Vec::new(), abi, as_nvdisasm };
        let summaries: Vec<_> = graph.blocks.iter().map(|block| liveness.summary(block)).collect();
        liveness.solve(&summaries);
        if graph.has_local_calls() && !as_nvdisasm {
            liveness.arguments = std::mem::replace(&mut liveness.live_in, empty);
            liveness.solve(&summaries);
        }
        liveness
    }

    /// What an instruction reads, and what it may write.
    fn effect(&self, node: usize) -> (Set, Set) {
        let (facts, abi, nothing) = (&self.program.nodes[node].facts, &self.abi, Set::default());
        let (mut reads, mut writes) = match facts.flow {
            Flow::Call if self.as_nvdisasm => {
                (abi.stack_pointer | Set::of(Span::single(sass::GENERAL.start)), abi.scratch)
            }
            Flow::Return if self.as_nvdisasm || self.program.changes_function(node) => {
                (abi.saved, nothing)
            }
            Flow::Stop => (abi.stack_pointer, nothing),
            _ => (nothing, nothing),
        };
        facts.reads().for_each(|access| reads.insert(access.span));
        facts.writes().for_each(|access| writes.insert(access.span));
        (reads, writes)
    }

    /// The registers whose earlier values a block may read, and those whose values end in it.
    fn summary(&self, block: &Block) -> (Set, Set) {
        let (mut used, mut ended) = (Set::default(), Set::default());
        for index in block.nodes.clone().rev() {
            let (node, (reads, writes)) = (&self.program.nodes[index], self.effect(index));
            used = reads | if node.facts.replaces { used - writes } else { used };
            if node.facts.replaces || self.as_nvdisasm {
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
        let after =
            union(&block.successors, if leaves { self.abi.stack_pointer } else { Set::default() });
        match block.callee.filter(|_| !self.as_nvdisasm) {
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
                let (reads, writes) = self.effect(index);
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
        let program =
            self.program_with_cuts(routine, if as_vendor { Cuts::Nvdisasm } else { Cuts::Basic });
        let (mut rows, mut previous) = (Vec::new(), None);
        let (text, mut start): (&mut Text, _) = (&mut self.text, 0);
        text.clear();
        Liveness::with_rules(&program, declared, as_vendor).for_each(|index, live| {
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
