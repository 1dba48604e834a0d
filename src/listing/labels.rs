//! The places in the code that get a name: symbols, and the targets of branches.

use rustc_hash::FxHashMap;

use super::chunks::{Chunk, function_start};
use super::layout::Layout;
use super::offsets::{Offsets, SharedOffsets};
use super::{Subject, Worker};
use crate::container::{CodeSection, Format, Symbol, SymbolKind};
use crate::family::Disassembler;
use crate::threads;

/// A thread looks for branches in up to this many chunks in a row.
const SCANNED_AT_ONCE: usize = 64;

#[derive(Clone, Copy)]
pub enum Name<'a> {
    Symbol(&'a Symbol<'a>),
    /// Named after its address.
    Local,
    /// Numbered in the order of first use, as nvdisasm does.
    Numbered(usize),
}

/// The names in one section, with at most one at each offset.
#[derive(Default)]
struct Marks<'a> {
    /// Ordered by offset.
    symbols: Vec<(usize, &'a Symbol<'a>)>,

    /// The offsets whose name is no symbol.
    local: Offsets,
    numbers: FxHashMap<usize, usize>,
}

#[derive(Default)]
pub struct Labels<'a> {
    sections: Vec<Marks<'a>>,
    /// In a linked file, the symbols of all its code, ordered by address.
    by_address: Vec<&'a Symbol<'a>>,
}

/// The addresses that the branches in a chunk lead to.
fn branches(disassembler: &mut Disassembler, sections: &[CodeSection], chunk: &Chunk) -> Vec<u64> {
    let section = &sections[chunk.section];
    let (code, anchor) = (&section.bytes[..chunk.limit], |offset| function_start(section, offset));
    disassembler.branch_targets(code, chunk.range.clone(), section.address, anchor)
}

/// The addresses in a section that its relocations and jump tables lead to.
fn noted_targets(section: &CodeSection) -> Vec<u64> {
    let returns = section
        .relocations
        .iter()
        .filter(|relocation| relocation.symbol.section == Some(section.index));
    let tabled = section.jump_tables.iter().flat_map(|table| &table.targets);
    let tabled = tabled.map(|offset| section.address.wrapping_add(*offset));
    returns.filter_map(|relocation| relocation.code_address()).chain(tabled).collect()
}

#[inline]
pub fn offset_in(section: &CodeSection, address: u64) -> Option<usize> {
    usize::try_from(address.wrapping_sub(section.address))
        .ok()
        .filter(|&offset| offset <= section.bytes.len())
}

impl<'a> Marks<'a> {
    fn new(subject: &'a Subject<'a>, section: &CodeSection) -> Self {
        let first = subject.symbols.partition_point(|symbol| symbol.section < Some(section.index));
        let own = subject.symbols[first..]
            .iter()
            .take_while(|symbol| symbol.section == Some(section.index))
            .filter(|symbol| symbol.kind <= SymbolKind::Label);
        let mut symbols: Vec<_> =
            own.filter_map(|symbol| Some((offset_in(section, symbol.address)?, symbol))).collect();
        symbols.sort_by_key(|(offset, _)| *offset);
        symbols.dedup_by_key(|(offset, _)| *offset);
        Marks { symbols, ..Marks::default() }
    }

    fn symbol(&self, offset: usize) -> Option<&'a Symbol<'a>> {
        let found = self.symbols.binary_search_by_key(&offset, |(offset, _)| *offset);
        Some(self.symbols[found.ok()?].1)
    }

    #[inline]
    fn local_name(&self, offset: usize) -> Name<'a> {
        self.numbers.get(&offset).map_or(Name::Local, |&number| Name::Numbered(number))
    }
}

impl<'a> Labels<'a> {
    /// There must be a worker.
    pub(super) fn new(
        subject: &'a Subject<'a>,
        layout: Layout,
        chunks: &[Chunk],
        workers: &mut [Worker],
    ) -> Self {
        let mut sections: Vec<Marks> =
            subject.sections.iter().map(|section| Marks::new(subject, section)).collect();
        let alignment = workers[0].disassembler.alignment();
        let locals: Vec<SharedOffsets> = subject
            .sections
            .iter()
            .map(|section| SharedOffsets::new(section.bytes.len(), alignment))
            .collect();
        let mark = |index: usize, addresses: &[u64]| {
            let offsets = addresses
                .iter()
                .filter_map(|&address| offset_in(&subject.sections[index], address));
            offsets.for_each(|offset| locals[index].insert(offset));
        };
        // Only numbering needs the targets in their order.
        let ordered = threads::map(workers, (chunks.len(), SCANNED_AT_ONCE), |worker, index| {
            let targets = branches(&mut worker.disassembler, subject.sections, &chunks[index]);
            mark(chunks[index].section, &targets);
            if layout == Layout::Nvdisasm { targets } else { Vec::new() }
        });
        let noted: Vec<Vec<u64>> = subject.sections.iter().map(noted_targets).collect();
        noted.iter().enumerate().for_each(|(index, addresses)| mark(index, addresses));
        if layout == Layout::Nvdisasm {
            let branched = chunks.iter().map(|chunk| chunk.section).zip(&ordered);
            let mut count = 0;
            for (index, addresses) in branched.chain(noted.iter().enumerate()) {
                let (section, marks) = (&subject.sections[index], &mut sections[index]);
                for offset in addresses.iter().filter_map(|&address| offset_in(section, address)) {
                    if marks.symbol(offset).is_none() {
                        marks.numbers.entry(offset).or_insert_with(|| {
                            count += 1;
                            count - 1
                        });
                    }
                }
            }
        }
        for (marks, local) in sections.iter_mut().zip(locals).filter(|_| layout.has_local_labels())
        {
            marks.local = local.finish();
            marks.symbols.iter().for_each(|&(offset, _)| marks.local.remove(offset));
        }
        let shares_addresses =
            subject.sections.iter().filter(|section| section.address == 0).count() > 1;
        let mut by_address: Vec<&Symbol> = Vec::new();
        if !shares_addresses && !matches!(subject.format, Some(Format::Cubin { .. })) {
            let symbols = sections.iter().flat_map(|marks| &marks.symbols);
            by_address.extend(symbols.map(|(_, symbol)| symbol));
            by_address.sort_by_key(|symbol| symbol.address);
        }
        Labels { sections, by_address }
    }

    /// A section's symbols from `offset` on, with their offsets.
    pub fn symbols(&self, section: usize, offset: usize) -> &[(usize, &'a Symbol<'a>)] {
        let symbols = self.sections.get(section).map_or(&[][..], |marks| &marks.symbols);
        &symbols[symbols.partition_point(|(at, _)| *at < offset)..]
    }

    /// The offsets in a section whose name is no symbol.
    pub fn locals(&self, section: usize) -> &Offsets {
        self.sections.get(section).map_or(const { &Offsets::NONE }, |marks| &marks.local)
    }

    pub fn local_name(&self, section: usize, offset: usize) -> Name<'a> {
        self.sections[section].local_name(offset)
    }

    /// The name of an address that code in a section refers to.
    #[inline]
    pub fn at(&self, sections: &[CodeSection], section: usize, address: u64) -> Option<Name<'a>> {
        let marks = self.sections.get(section)?;
        match offset_in(&sections[section], address) {
            Some(offset) if marks.local.has(offset) => Some(marks.local_name(offset)),
            Some(offset) => marks.symbol(offset).map(Name::Symbol),
            None => self
                .nearest(sections, section, address)
                .filter(|symbol| symbol.address == address)
                .map(Name::Symbol),
        }
    }

    /// The last symbol at or before an address.
    pub fn nearest(
        &self,
        sections: &[CodeSection],
        section: usize,
        address: u64,
    ) -> Option<&'a Symbol<'a>> {
        if !self.by_address.is_empty() {
            return self.by_address
                [..self.by_address.partition_point(|symbol| symbol.address <= address)]
                .last()
                .copied();
        }
        let offset = offset_in(&sections[section], address)?;
        let symbols = &self.sections.get(section)?.symbols;
        Some(symbols[..symbols.partition_point(|(at, _)| *at <= offset)].last()?.1)
    }
}
