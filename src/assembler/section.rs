//! Sections, and the directives that choose one.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use object::elf;
use rustc_hash::FxHashMap;

use super::Assembler;
use super::cursor::Cursor;
use super::diagnostic::{Outcome, Problem};
use super::expression::Space;
use super::symbols::{Definition, Symbol, SymbolId};
use super::value::{Base, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct SectionId(u32);

/// Sections that a linker keeps or drops together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Group {
    pub signature: SymbolId,
    /// Whether it keeps only one of the groups with this signature.
    pub is_comdat: bool,
}

#[derive(Default)]
pub struct Section {
    pub name: String,
    pub kind: u32,
    pub flags: u32,
    pub align: u64,
    pub entry_size: u64,
    pub address: u64,
    /// Known once the file is written.
    pub file_offset: u64,
    pub bytes: Vec<u8>,
    /// What it has besides `bytes`: the zeros of a `NOBITS` section, or fills that are only measured.
    pub reserved: u64,
    pub group: Option<Group>,
    /// The code that it is the unwind table of.
    pub describes: Option<SectionId>,
}

impl Section {
    /// A section with the type and flags that its name implies.
    pub fn named(name: &str) -> Section {
        const WRITABLE: u32 = elf::SHF_ALLOC | elf::SHF_WRITE;
        let (kind, flags) = match name.split('.').nth(1).filter(|_| name.starts_with('.')) {
            Some("text") => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
            Some("rodata") => (elf::SHT_PROGBITS, elf::SHF_ALLOC),
            Some("data" | "sdata") => (elf::SHT_PROGBITS, WRITABLE),
            Some("bss" | "sbss") => (elf::SHT_NOBITS, WRITABLE),
            Some("init_array") => (elf::SHT_INIT_ARRAY, WRITABLE),
            Some("fini_array") => (elf::SHT_FINI_ARRAY, WRITABLE),
            Some("tdata") => (elf::SHT_PROGBITS, WRITABLE | elf::SHF_TLS),
            Some("tbss") => (elf::SHT_NOBITS, WRITABLE | elf::SHF_TLS),
            Some("init" | "fini") => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
            Some("nv") if name.starts_with(".nv.constant") => (elf::SHT_PROGBITS, elf::SHF_ALLOC),
            Some("note") => (elf::SHT_NOTE, 0),
            _ => (elf::SHT_PROGBITS, 0),
        };
        Section { name: name.to_owned(), kind, flags, align: 1, ..Section::default() }
    }

    pub fn len(&self) -> u64 {
        self.bytes.len() as u64 + self.reserved
    }

    pub fn is_code(&self) -> bool {
        self.flags & elf::SHF_EXECINSTR != 0
    }
}

pub struct Sections {
    list: Vec<Section>,
    by_name: FxHashMap<String, SectionId>,
    /// Sections of different groups may share a name.
    grouped: FxHashMap<(String, Group), SectionId>,
    pub current: SectionId,
    pub previous: SectionId,
    pushed: Vec<(SectionId, SectionId)>,
    /// Those that have stopped being current since [`Sections::take_visited`].
    left: BTreeSet<SectionId>,
    /// Whether everything is read and the sections have their addresses.
    pub are_placed: bool,
}

impl Default for Sections {
    fn default() -> Sections {
        let text = SectionId::default();
        Sections {
            list: vec![Section::named(".text")],
            by_name: FxHashMap::from_iter([(".text".to_owned(), text)]),
            grouped: FxHashMap::default(),
            current: text,
            previous: text,
            pushed: Vec::new(),
            left: BTreeSet::new(),
            are_placed: false,
        }
    }
}

impl Index<SectionId> for Sections {
    type Output = Section;

    fn index(&self, id: SectionId) -> &Section {
        &self.list[id.0 as usize]
    }
}

impl IndexMut<SectionId> for Sections {
    fn index_mut(&mut self, id: SectionId) -> &mut Section {
        &mut self.list[id.0 as usize]
    }
}

impl Sections {
    pub fn ids(&self) -> impl Iterator<Item = SectionId> + use<> {
        (0..self.list.len() as u32).map(SectionId)
    }

    pub fn add(&mut self, section: Section) -> SectionId {
        let id = SectionId(self.list.len() as u32);
        self.by_name.insert(section.name.clone(), id);
        self.list.push(section);
        id
    }

    pub fn find_or_add(&mut self, name: &str) -> SectionId {
        self.by_name.get(name).copied().unwrap_or_else(|| self.add(Section::named(name)))
    }

    pub fn find_or_add_in(&mut self, name: &str, group: Option<Group>) -> SectionId {
        let Some(group) = group else { return self.find_or_add(name) };
        *self.grouped.entry((name.to_owned(), group)).or_insert_with(|| {
            let section = Section::named(name);
            let flags = section.flags | elf::SHF_GROUP;
            self.list.push(Section { group: Some(group), flags, ..section });
            SectionId(self.list.len() as u32 - 1)
        })
    }

    pub fn enter(&mut self, id: SectionId) {
        self.left.insert(self.current);
        self.previous = std::mem::replace(&mut self.current, id);
    }

    /// The sections that have been current since the last call.
    pub fn take_visited(&mut self) -> BTreeSet<SectionId> {
        self.left.insert(self.current);
        std::mem::take(&mut self.left)
    }

    pub fn active(&mut self) -> &mut Section {
        &mut self.list[self.current.0 as usize]
    }

    /// The value of `.`.
    pub fn here(&self) -> Value {
        Value { base: Base::Section(self.current), offset: self[self.current].len().cast_signed() }
    }
}

impl Assembler<'_> {
    /// Runs a directive that chooses a section. Returns whether `name` is one.
    pub(super) fn section_directive(&mut self, name: &str, operands: &mut Cursor) -> Outcome<bool> {
        let sections = &mut self.sections;
        match name {
            ".text" | ".data" | ".rodata" | ".bss" => self.enter_section(name, None),
            ".section" => self.open_section(operands)?,
            ".pushsection" => {
                sections.pushed.push((sections.current, sections.previous));
                self.open_section(operands)?;
            }
            ".popsection" => {
                let pushed = sections.pushed.pop();
                let (current, previous) =
                    pushed.ok_or_else(|| Problem::new("no `.pushsection` is open"))?;
                sections.enter(current);
                sections.previous = previous;
            }
            ".previous" => sections.enter(sections.previous),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Lets a name that nothing defines stand for the start of the section that has it.
    pub(super) fn name_sections(&mut self) {
        for section in self.sections.ids() {
            if let Some(id) = self.symbols.find(Space::Labels, &self.sections[section].name)
                && let Symbol { definition: definition @ Definition::Undefined, attributes, .. } =
                    &mut self.symbols[id]
                && attributes.binding == elf::STB_LOCAL
            {
                *definition = Definition::Alias(Value { base: Base::Section(section), offset: 0 });
            }
        }
    }

    pub(super) fn enter_section(&mut self, name: &str, group: Option<Group>) {
        let is_new = !self.sections.by_name.contains_key(name);
        let name = if is_new { self.dialect().output_section(self.format, name) } else { name };
        let id = self.sections.find_or_add_in(name, group.filter(|_| !self.sections_are_linked()));
        let origin = self.input.origin();
        self.description.opened.entry(id).or_insert(origin);
        self.sections.enter(id);
    }

    /// `.section NAME [, "FLAGS" [, @TYPE] [, ENTRY_SIZE] [, GROUP [, comdat]]]`
    fn open_section(&mut self, operands: &mut Cursor) -> Outcome {
        let name = section_name(operands)?;
        let flags = if operands.eat(',') { section_flags(operands)? } else { 0 };
        let (mut kind, mut entry_size, mut group) = (None, None, None);
        if operands.eat(',') && operands.rest().starts_with(['@', '%', '"']) {
            let place = operands.rest();
            kind = Some(match type_word(operands)?.as_str() {
                "progbits" => elf::SHT_PROGBITS,
                "nobits" => elf::SHT_NOBITS,
                "note" => elf::SHT_NOTE,
                "init_array" => elf::SHT_INIT_ARRAY,
                "fini_array" => elf::SHT_FINI_ARRAY,
                "unwind" => elf::SHT_IA_64_UNWIND,
                _ => return Err(Problem::at(place, "unknown section type")),
            });
            operands.eat(',');
        }
        if flags & elf::SHF_MERGE != 0 && !operands.is_empty() {
            entry_size = Some(self.count(operands)?);
            operands.eat(',');
        }
        if flags & elf::SHF_GROUP != 0 && !operands.is_empty() {
            let signature = self.symbols.intern(Space::Labels, &operands.name()?);
            group = Some(Group { signature, is_comdat: operands.rest().contains("comdat") });
        }
        // The rest names a linked section or a serial number, which only a linker's clean-up reads.
        operands.take_rest();
        self.enter_section(&name, group);
        let section = self.sections.active();
        section.flags |= flags & !elf::SHF_GROUP;
        section.kind = kind.unwrap_or(section.kind);
        section.entry_size = entry_size.unwrap_or(section.entry_size);
        Ok(())
    }
}

/// A section's name, bare or in quotes. Itanium sources may end it with `#`.
pub fn section_name(operands: &mut Cursor) -> Outcome<String> {
    match operands.rest() {
        rest if rest.starts_with('"') => operands.text(),
        "" => Err(operands.expected("a section's name")),
        rest => {
            let name = operands.take(rest.find([',', ' ', '\t']).unwrap_or(rest.len()));
            Ok(name.trim_end_matches('#').to_owned())
        }
    }
}

fn section_flags(operands: &mut Cursor) -> Outcome<u32> {
    let place = operands.rest();
    let mut letters = String::new();
    while operands.eat('#') {
        letters.push(match operands.word("a section flag")? {
            "alloc" => 'a',
            "write" => 'w',
            "execinstr" => 'x',
            _ => '#',
        });
        operands.eat(',');
    }
    if letters.is_empty() {
        letters = operands.text()?;
    }
    letters.chars().try_fold(0, |flags, letter| {
        Ok(flags
            | match letter {
                'a' => elf::SHF_ALLOC,
                'w' => elf::SHF_WRITE,
                'x' => elf::SHF_EXECINSTR,
                'M' => elf::SHF_MERGE,
                'S' => elf::SHF_STRINGS,
                's' => elf::SHF_IA_64_SHORT,
                'T' => elf::SHF_TLS,
                'G' => elf::SHF_GROUP,
                'o' | 'R' | 'e' | '?' => 0,
                _ => return Err(Problem::at(place, format!("unknown section flag `{letter}`"))),
            })
    })
}

/// `@function`, `%function` or `"function"`, in lower case.
pub fn type_word(operands: &mut Cursor) -> Outcome<String> {
    let _ = operands.eat('@') || operands.eat('%');
    Ok(operands.name()?.to_ascii_lowercase())
}
