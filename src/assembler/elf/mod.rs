//! ELF files: those that a source describes, and new ones.
//!
//! A description gives every header as the original file had it. `layout` then moves only what a
//! change of size forces to move, so an unedited source gives the original back.

mod cubin;
mod cubin_layout;
mod debug;
mod directives;
mod elastic;
mod fragments;
mod growth;
mod layout;
mod loss;
mod moves;
mod object_file;
mod original;
pub mod relocatable;
pub mod tables;

use std::collections::BTreeMap;

use object::elf::{EM_CUDA, SHT_NOBITS, SHT_NULL};
use rustc_hash::FxHashMap;

pub use self::object_file::Output;
pub use self::original::checksum;
use self::tables::HashShape;
use super::diagnostic::Origin;
use super::section::SectionId;
use super::symbols::SymbolId;
use super::value::Value;
pub use crate::container::elf::records::Encoding;
use crate::container::elf::records::{FileHeader, SectionHeader, Segment};

#[derive(Default)]
pub struct Description {
    /// `None` where the file is only pieces.
    pub header: Option<(FileHeader, Origin)>,
    segments: Vec<Segment>,
    parts: Vec<Part>,
    /// Positions in `parts`.
    by_index: FxHashMap<u64, usize>,
    by_section: FxHashMap<SectionId, usize>,
    /// Why nothing that is loaded may move, if that is so.
    fixed_layout: Option<String>,
    original: Option<original::Original>,
    /// The size that each part had, whatever its `size=` says now.
    original_sizes: Vec<u64>,
    /// Where `.symbol` lines say that functions start.
    pub function_starts: Vec<Value>,
    /// What `.target` said last.
    pub target: Option<String>,
    pub edited: bool,
    /// Where each section that the file did not have was first opened.
    pub opened: FxHashMap<SectionId, Origin>,
    /// The symbols that directives have described, each with the first of those.
    pub declared: BTreeMap<SymbolId, Origin>,
    /// The indices in an `exits_of` that no section had by then.
    pub early_exits: Vec<(u64, Origin)>,
    /// Whether a relocation gives its symbol as a number.
    numbers_symbols: bool,
    fragments: fragments::Fragments,
    /// Where the latest step of a debug table led.
    last_step: Option<Value>,
}

/// A section, or a piece: bytes of the file that no section holds.
struct Part {
    section: SectionId,
    /// The index and name of a section.
    identity: Option<(u64, Vec<u8>)>,
    original: SectionHeader,
    origin: Origin,
    /// The index of a section that has the same bytes of the file.
    shares: Option<u64>,
    fixed: Option<String>,
    /// The first label that is not where its name says.
    moved: Option<Origin>,
    /// Whether it is a debug table that is written in terms of labels.
    follows_code: bool,
    symbols: Vec<SymbolName>,
    hash: Option<HashShape>,
    /// Whether the original file lacked it.
    is_new: bool,
    /// How many symbols it has gained, or lost, other than by its own lines.
    gained: i64,
}

impl Part {
    fn new(
        section: SectionId,
        identity: Option<(u64, Vec<u8>)>,
        original: SectionHeader,
        origin: Origin,
    ) -> Part {
        Part {
            section,
            identity,
            original,
            origin,
            shares: None,
            fixed: None,
            moved: None,
            follows_code: false,
            symbols: Vec::new(),
            hash: None,
            is_new: false,
            gained: 0,
        }
    }
}

struct SymbolName {
    name: Vec<u8>,
    /// Where the entry is in its table, and where the name was in the string table.
    offset: usize,
    hint: u64,
    origin: Origin,
}

impl Description {
    fn part(&self, index: u64) -> Option<&Part> {
        self.by_index.get(&index).map(|&at| &self.parts[at])
    }

    pub fn section_with_index(&self, index: i64) -> Option<SectionId> {
        Some(self.part(index.cast_unsigned())?.section)
    }

    pub fn index_of(&self, section: SectionId) -> Option<u64> {
        Some(self.parts[*self.by_section.get(&section)?].identity.as_ref()?.0)
    }

    /// The first section that passes a test of its header and its name, and its index.
    pub fn find(&self, test: impl Fn(&SectionHeader, &[u8]) -> bool) -> Option<(SectionId, u64)> {
        self.parts.iter().find_map(|part| {
            let (index, name) = part.identity.as_ref()?;
            test(&part.original, name).then_some((part.section, *index))
        })
    }

    /// Gives the symbol table with this index its first entry.
    pub fn start_symbols(&mut self, table: u64, origin: &Origin) {
        let symbol = SymbolName { name: Vec::new(), offset: 0, hint: 0, origin: origin.clone() };
        self.parts[self.by_index[&table]].symbols.push(symbol);
    }

    /// Whether it is one piece of code, without any header.
    pub fn is_bare(&self) -> bool {
        self.header.is_none() && self.parts.len() == 1
    }

    pub fn has_original(&self) -> bool {
        self.original.is_some()
    }

    /// Whether the lines with which `dis` ends a source have been read.
    pub fn has_original_sizes(&self) -> bool {
        !self.original_sizes.is_empty()
    }

    fn file_header(&self) -> Option<FileHeader> {
        self.header.as_ref().map(|(header, _)| *header)
    }

    fn machine(&self) -> u64 {
        self.file_header().map_or(0, |header| header.machine)
    }

    fn is_cubin(&self) -> bool {
        self.machine() == u64::from(EM_CUDA)
    }

    /// Up to version 7 of a cubin, a code section's flags count its barriers. Later, an attribute does.
    pub fn has_barrier_flags(&self) -> bool {
        self.file_header().is_some_and(|header| header.abi_version <= 7)
    }
}

/// Whether a section's size counts bytes of the file.
pub fn occupies_file(section: &SectionHeader, machine: u64) -> bool {
    // Cubins have types of their own for global, local and shared memory.
    const CUDA_MEMORY: [u64; 4] = [0x7000_0007, 0x7000_0009, 0x7000_000a, 0x7000_0015];
    let is_memory = machine == u64::from(EM_CUDA) && CUDA_MEMORY.contains(&section.kind);
    !(is_memory || section.is(SHT_NOBITS) || section.is(SHT_NULL))
}

/// The labels that `dis` makes up. Each is named for its section and its original address.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    /// Stays where it is when a line is put after it.
    Place,
    /// Stands on the line of an instruction, and so moves with it.
    Instruction,
    /// The end of a symbol, before any padding.
    End,
}

impl Mark {
    pub fn name(self, section: usize, address: u64) -> String {
        let kind = ["", "i", "e"][self as usize];
        format!(".L{kind}{section}_{address:x}")
    }

    pub fn is_instruction(name: &str) -> bool {
        name.starts_with(".Li") && Mark::address_in(name).is_some()
    }

    pub fn address_in(name: &str) -> Option<u64> {
        let (section, address) = name.strip_prefix(".L")?.split_once('_')?;
        section.strip_prefix(['i', 'e']).unwrap_or(section).parse::<u32>().ok()?;
        u64::from_str_radix(address, 16).ok()
    }
}
