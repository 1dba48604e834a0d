//! Turns places in the file into expressions, and remembers the labels that those need.

use std::borrow::Cow;
use std::io::{self, Write};

use object::elf;
use rustc_hash::FxHashSet;

use super::file::File;
use crate::assembler::cursor::is_name_byte;
use crate::assembler::elf::Mark;
use crate::display::printable;
use crate::family::Family;

/// The labels at one offset.
#[derive(Default)]
pub struct Labels<'a> {
    /// Symbols that start here.
    names: Vec<&'a str>,
    /// By [`Mark`].
    marks: [bool; 3],
}

impl Labels<'_> {
    /// The first symbol that starts here, as it stands in source.
    pub fn name(&self) -> Option<Cow<'_, str>> {
        self.names.first().map(|name| spelled(name))
    }
}

/// Whether `name` can stand in source, in quotes if need be.
pub fn is_spellable(name: &str) -> bool {
    !name.is_empty() && printable(name) == name && !name.contains(['"', '\\', '\u{fffd}'])
}

/// A name as it stands in source. Short ones are quoted too, lest they be read as registers.
pub fn spelled(name: &str) -> Cow<'_, str> {
    let is_word = name.is_ascii()
        && name.bytes().all(is_name_byte)
        && !name.starts_with(|c: char| c.is_ascii_digit());
    let stem = name.split('.').next().unwrap_or(name);
    let may_be_register = stem.trim_end_matches(|c: char| c.is_ascii_digit()).len() <= 3
        && stem != name
        || (stem.len() <= 6 && stem.ends_with(|c: char| c.is_ascii_digit()))
        || name.len() <= 2;
    if is_word && !may_be_register { name.into() } else { format!("\"{name}\"").into() }
}

pub fn plus(expression: String, amount: i64) -> String {
    match amount {
        0 => expression,
        1.. => format!("{expression} + {amount}"),
        _ => format!("{expression} - {}", amount.unsigned_abs()),
    }
}

impl File<'_> {
    /// In an Itanium file that cannot move, labels in the data would only be clutter.
    pub fn has_only_code_labels(&self) -> bool {
        self.family == Family::Itanium && self.fixed_layout.is_some()
    }

    /// Whether the part's bytes are written in a way that leaves room for labels.
    pub fn takes_labels(&self, index: usize) -> bool {
        use elf::*;
        const TABLES: [u32; 9] = [
            SHT_NOTE,
            SHT_SYMTAB,
            SHT_DYNSYM,
            SHT_STRTAB,
            SHT_HASH,
            SHT_GNU_HASH,
            SHT_RELA,
            SHT_REL,
            SHT_DYNAMIC,
        ];
        let part = &self.parts[index];
        let is_data =
            part.header.has(SHF_ALLOC) && !TABLES.iter().any(|&kind| part.header.is(kind));
        part.code.is_some()
            || super::dwarf::takes_labels(self, index)
            || (is_data && part.shares.is_none() && !self.has_only_code_labels())
    }

    /// The last offset up to `offset` at which a label can stand.
    fn boundary(&self, index: usize, offset: u64) -> u64 {
        let (part, framing) = (&self.parts[index], self.family.framing());
        match (&part.code, part.items.range(..=offset).next_back()) {
            _ if offset >= part.header.size => part.header.size,
            (Some(_), _) if framing.has_bundles => framing.bundle_start(offset as usize) as u64,
            (Some(code), _) => code.lines[code.line_at(offset)].offset,
            (None, Some((&start, (len, _)))) if offset < start + len => start,
            (None, _) => offset,
        }
    }

    /// Makes a label of each symbol whose name is fit for one and is not taken.
    pub fn name_symbols(&mut self) {
        let mut taken = FxHashSet::default();
        let mut symbols: Vec<_> = self.symbols.values().flatten().copied().collect();
        // Of several names at one place, references use the first.
        symbols.sort_by_key(|symbol| symbol.entry.kind != u64::from(elf::STT_FUNC));
        for symbol in symbols {
            if let Some((index, offset)) = symbol.home
                && let Ok(name) = str::from_utf8(symbol.name)
                && is_spellable(name)
                && !name.starts_with(|c: char| c == '.' || c.is_ascii_digit())
                && self.takes_labels(index)
                && self.boundary(index, offset) == offset
                && taken.insert(name)
            {
                self.parts[index].labels.entry(offset).or_default().names.push(name);
            }
        }
    }

    /// Has the label of this kind written at an offset.
    pub fn label(&mut self, index: usize, offset: u64, mark: Mark) {
        self.parts[index].labels.entry(offset).or_default().marks[mark as usize] = true;
    }

    /// An expression for the address of `offset` in a part.
    pub fn refer(&mut self, index: usize, offset: u64, mark: Mark) -> String {
        let address = self.parts[index].header.address;
        if !self.takes_labels(index) {
            return match self.parts[index].name {
                Some(_) if address != 0 && !self.has_only_code_labels() => {
                    plus(format!("section_start({index})"), offset.cast_signed())
                }
                _ => format!("{:#x}", address.wrapping_add(offset)),
            };
        }
        let boundary = self.boundary(index, offset);
        // A place inside an instruction belongs to that instruction.
        let mark = if boundary == offset { mark } else { Mark::Instruction };
        let labels = self.parts[index].labels.entry(boundary).or_default();
        let label = match labels.names.first() {
            Some(name) if mark == Mark::Place => spelled(name).into_owned(),
            _ => {
                labels.marks[mark as usize] = true;
                mark.name(index, address.wrapping_add(boundary))
            }
        };
        plus(label, offset.wrapping_sub(boundary).cast_signed())
    }

    /// As [`Self::refer`], but by the symbol's own name where that is a label.
    pub fn refer_by_name(&mut self, index: usize, offset: u64, name: &[u8]) -> String {
        let labels = self.parts[index].labels.get(&offset);
        match labels.and_then(|labels| labels.names.iter().find(|own| own.as_bytes() == name)) {
            Some(name) => spelled(name).into_owned(),
            None => self.refer(index, offset, Mark::Place),
        }
    }

    /// Writes the labels at `offset`. `between` comes after what ends here and before what starts, and
    /// `inserted` before the instruction's own label. An instruction's label is left without a line break.
    pub fn write_labels(
        &self,
        index: usize,
        offset: u64,
        labels: &Labels,
        [between, inserted]: [&str; 2],
        out: &mut impl Write,
    ) -> io::Result<()> {
        let part = &self.parts[index];
        let name = |mark: Mark| mark.name(index, part.header.address.wrapping_add(offset));
        if labels.marks[Mark::End as usize] {
            writeln!(out, "{}:", name(Mark::End))?;
        }
        out.write_all(between.as_bytes())?;
        for symbol in &labels.names {
            writeln!(out, "{}:", spelled(symbol))?;
        }
        // The assembler learns from these names what has moved.
        let is_fixed = part.fixed.is_some() || self.fixed_layout.is_some();
        if labels.marks[Mark::Place as usize] || (is_fixed && !labels.names.is_empty()) {
            writeln!(out, "{}:", name(Mark::Place))?;
        }
        out.write_all(inserted.as_bytes())?;
        if labels.marks[Mark::Instruction as usize] {
            write!(out, "{}:", name(Mark::Instruction))?;
        }
        Ok(())
    }
}
