//! The places in the code that get a name: symbols, and the targets of branches.

use super::Subject;
use super::chunks::{Chunk, function_at};
use super::layout::Layout;
use crate::container::{CodeSection, Format, Symbol, SymbolKind};
use crate::family::Disassembler;

#[derive(Clone, Copy)]
pub enum Name<'a> {
    Symbol(&'a Symbol<'a>),
    /// Numbered in the order of first use, as nvdisasm does.
    Local(u32),
}

#[derive(Clone, Copy)]
pub struct Mark<'a> {
    pub offset: usize,
    pub name: Name<'a>,
}

#[derive(Default)]
pub struct Labels<'a> {
    /// For each section, ordered by offset, with at most one at each.
    marks: Vec<Vec<Mark<'a>>>,
    /// In a linked file, the symbols of all its code, ordered by address.
    by_address: Vec<&'a Symbol<'a>>,
}

/// The addresses that the branches in a chunk lead to.
pub fn branches(
    disassembler: &mut Disassembler,
    sections: &[CodeSection],
    chunk: &Chunk,
) -> Vec<u64> {
    let section = &sections[chunk.section];
    let anchor =
        |offset: usize| function_at(section, offset).map_or(0, |function| function.range.start);
    disassembler.branch_targets(
        &section.bytes[..chunk.limit],
        chunk.range.clone(),
        section.address,
        anchor,
    )
}

pub fn offset_in(section: &CodeSection, address: u64) -> Option<usize> {
    usize::try_from(address.wrapping_sub(section.address))
        .ok()
        .filter(|&offset| offset <= section.bytes.len())
}

impl<'a> Labels<'a> {
    /// `targets` has the result of [`branches`] for each chunk.
    pub fn new(
        subject: &'a Subject<'a>,
        layout: Layout,
        chunks: &[Chunk],
        targets: Vec<Vec<u64>>,
    ) -> Self {
        let mut marks: Vec<Vec<Mark>> =
            subject.sections.iter().map(|section| symbol_marks(subject, section)).collect();
        let mut number = 0;
        let mut add = |section: usize, address: u64| {
            let offset = offset_in(&subject.sections[section], address)
                .filter(|_| layout.has_local_labels());
            marks[section].extend(offset.map(|offset| Mark { offset, name: Name::Local(number) }));
            number = number.saturating_add(1);
        };
        for (chunk, targets) in chunks.iter().zip(targets) {
            targets.into_iter().for_each(|address| add(chunk.section, address));
        }
        for (index, section) in subject.sections.iter().enumerate() {
            let returns = section
                .relocations
                .iter()
                .filter(|relocation| relocation.symbol.section == Some(section.index));
            let tabled = section
                .jump_tables
                .iter()
                .flat_map(|table| &table.targets)
                .map(|offset| section.address.wrapping_add(*offset));
            returns
                .filter_map(|relocation| relocation.code_address())
                .chain(tabled)
                .for_each(|address| add(index, address));
        }
        for marks in &mut marks {
            marks.sort_by_key(|mark| mark.offset);
            marks.dedup_by_key(|mark| mark.offset);
        }
        if layout == Layout::Nvdisasm {
            close_gaps(&mut marks);
        }
        let shares_addresses =
            subject.sections.iter().filter(|section| section.address == 0).count() > 1;
        let mut by_address: Vec<&Symbol> = Vec::new();
        if !shares_addresses && !matches!(subject.format, Some(Format::Cubin { .. })) {
            let symbol = |mark: &Mark<'a>| {
                if let Name::Symbol(symbol) = mark.name { Some(symbol) } else { None }
            };
            by_address.extend(marks.iter().flatten().filter_map(symbol));
            by_address.sort_by_key(|symbol| symbol.address);
        }
        Labels { marks, by_address }
    }

    /// A section's marks from `offset` on.
    pub fn from(&self, section: usize, offset: usize) -> &[Mark<'a>] {
        let marks = self.marks.get(section).map_or(&[][..], Vec::as_slice);
        &marks[marks.partition_point(|mark| mark.offset < offset)..]
    }

    /// The name of an address that code in a section refers to.
    pub fn at(&self, sections: &[CodeSection], section: usize, address: u64) -> Option<Name<'a>> {
        match offset_in(&sections[section], address) {
            Some(offset) => self
                .from(section, offset)
                .first()
                .filter(|mark| mark.offset == offset)
                .map(|mark| mark.name),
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
        let marks = self.marks.get(section)?;
        match marks[..marks.partition_point(|mark| mark.offset <= offset)].last()?.name {
            Name::Symbol(symbol) => Some(symbol),
            Name::Local(_) => None,
        }
    }
}

fn symbol_marks<'a>(subject: &'a Subject<'a>, section: &CodeSection) -> Vec<Mark<'a>> {
    let symbols = &subject.symbols
        [subject.symbols.partition_point(|symbol| symbol.section < Some(section.index))..];
    let own = symbols
        .iter()
        .take_while(|symbol| symbol.section == Some(section.index))
        .filter(|symbol| symbol.kind <= SymbolKind::Label);
    own.filter_map(|symbol| {
        Some(Mark { offset: offset_in(section, symbol.address)?, name: Name::Symbol(symbol) })
    })
    .collect()
}

/// Renumbers the local labels from 0, keeping their order.
fn close_gaps(marks: &mut [Vec<Mark>]) {
    let mut numbers: Vec<&mut u32> = marks
        .iter_mut()
        .flatten()
        .filter_map(
            |mark| if let Name::Local(number) = &mut mark.name { Some(number) } else { None },
        )
        .collect();
    numbers.sort_unstable_by_key(|number| **number);
    numbers.into_iter().zip(0..).for_each(|(number, rank)| *number = rank);
}
