//! Sections, and the directives that choose one.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use object::elf;
use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::diagnostic::{Outcome, Problem};
use super::value::{Base, Value};
use super::{Assembler, Format};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct SectionId(u32);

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
    pub current: SectionId,
    previous: SectionId,
    pushed: Vec<(SectionId, SectionId)>,
    /// Those that have stopped being current since [`Sections::take_visited`].
    left: BTreeSet<SectionId>,
}

impl Default for Sections {
    fn default() -> Sections {
        let text = SectionId::default();
        Sections {
            list: vec![Section::named(".text")],
            by_name: FxHashMap::from_iter([(".text".to_owned(), text)]),
            current: text,
            previous: text,
            pushed: Vec::new(),
            left: BTreeSet::new(),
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
            ".text" | ".data" | ".rodata" | ".bss" => self.enter_section(name)?,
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

    fn enter_section(&mut self, name: &str) -> Outcome {
        if self.format == Format::Described && !self.sections.by_name.contains_key(name) {
            return Err(Problem::new("a source from `dis` cannot gain a section"));
        }
        let id = self.sections.find_or_add(name);
        self.sections.enter(id);
        Ok(())
    }

    /// `.section NAME [, "FLAGS" [, @TYPE [, ENTRY_SIZE]]]`
    fn open_section(&mut self, operands: &mut Cursor) -> Outcome {
        let name = match operands.rest() {
            rest if rest.starts_with('"') => operands.text()?,
            "" => return Err(operands.expected("a section's name")),
            rest => operands.take(rest.find([',', ' ', '\t']).unwrap_or(rest.len())).to_owned(),
        };
        self.enter_section(&name)?;
        if !operands.eat(',') {
            return Ok(());
        }
        let flags = section_flags(operands)?;
        self.sections.active().flags |= flags;
        if operands.eat(',') {
            let place = operands.rest();
            self.sections.active().kind = match type_word(operands)?.as_str() {
                "progbits" => elf::SHT_PROGBITS,
                "nobits" => elf::SHT_NOBITS,
                "note" => elf::SHT_NOTE,
                "init_array" => elf::SHT_INIT_ARRAY,
                "fini_array" => elf::SHT_FINI_ARRAY,
                _ => return Err(Problem::at(place, "unknown section type")),
            };
        }
        if flags & elf::SHF_MERGE != 0 && operands.eat(',') {
            self.sections.active().entry_size = self.count(operands)?;
        }
        // The rest names a group or a linked section, which matter only between several objects.
        operands.take_rest();
        Ok(())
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
                'G' | 'o' | 'R' | 'e' | '?' => 0,
                _ => return Err(Problem::at(place, format!("unknown section flag `{letter}`"))),
            })
    })
}

/// `@function`, `%function` or `"function"`, in lower case.
pub fn type_word(operands: &mut Cursor) -> Outcome<String> {
    let _ = operands.eat('@') || operands.eat('%');
    Ok(operands.name()?.to_ascii_lowercase())
}
