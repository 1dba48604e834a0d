//! The directives that describe a file: its headers, sections, symbols and relocations.

use object::elf::{SHT_DYNSYM, SHT_NOBITS, SHT_PROGBITS, SHT_REL, SHT_RELA, SHT_SYMTAB, STT_FUNC};

use super::tables::HashShape;
use super::{Mark, Part, SymbolName, occupies_file};
use crate::assembler::control::Block;
use crate::assembler::cursor::{Cursor, split_word};
use crate::assembler::diagnostic::{Outcome, Problem};
use crate::assembler::expression::Space;
use crate::assembler::fixup::{Fixup, FixupKind};
use crate::assembler::section::Section;
use crate::assembler::{Assembler, Format};
use crate::container::Relocation;
use crate::container::amd::TargetId;
use crate::container::elf::records::{
    DYNAMIC_TAGS, Field, FileHeader, Record, SectionHeader, Spelling, SymbolEntry,
};

/// The next `NAME=` of a list, if there is one.
fn next_key<'t>(operands: &mut Cursor<'t>) -> Outcome<Option<&'t str>> {
    operands.eat(',');
    if operands.is_empty() {
        return Ok(None);
    }
    let key = operands.word("a field's name")?;
    operands.expect('=').map(|()| Some(key))
}

impl Assembler<'_> {
    /// Runs a directive that describes the file. Returns whether `name` is one.
    pub(in crate::assembler) fn elf_directive(
        &mut self,
        name: &str,
        operands: &mut Cursor,
        block: &mut Block,
    ) -> Outcome<bool> {
        match name {
            ".fragment" => self.keep_fragment(operands, block)?,
            ".use_fragment" => self.use_fragment(operands)?,
            ".rest_of" => self.rest_of(operands)?,
            ".elf" => self.file_header(operands)?,
            ".elf_segment" => {
                self.require_header()?;
                let segment = self.record(Default::default(), operands, &mut [])?;
                self.description.segments.push(segment);
            }
            ".elf_section" => {
                self.require_header()?;
                let index = self.count(operands)?;
                operands.expect(',')?;
                let identity = (index, operands.string()?);
                self.open_part(Some(identity), operands)?;
            }
            ".piece" => self.open_part(None, operands)?,
            ".original_checksum" => self.original_checksum(operands)?,
            ".original_function" => self.original_function(operands)?,
            ".original_sizes" => {
                while !operands.is_empty() {
                    let size = self.count(operands)?;
                    self.description.original_sizes.push(size);
                    operands.eat(',');
                }
            }
            ".pad_to" => self.pad_to(operands)?,
            ".debug_field" => self.debug_field(operands)?,
            ".debug_uleb128" => self.debug_uleb128(operands)?,
            ".follows_code" => self.part()?.follows_code = true,
            ".line_step" => self.line_step(operands)?,
            ".frame_step" => self.frame_step(operands)?,
            ".fixed" => self.part()?.fixed = Some(operands.text()?),
            ".fixed_layout" => self.description.fixed_layout = Some(operands.text()?),
            ".symbol" => self.symbol_entry(operands)?,
            ".relocation" => self.relocation_entry(operands)?,
            ".dynamic" => {
                let tag = self.spelled(DYNAMIC_TAGS, operands)?;
                self.emit_integer(tag.cast_signed(), self.encoding.word()).map_err(Problem::new)?;
                operands.expect(',')?;
                self.integer(self.encoding.word(), operands)?;
            }
            ".hash_table" => {
                let mut extras =
                    ["buckets", "first", "bloom_words", "shift"].map(|key| (key, None));
                while let Some(key) = next_key(operands)? {
                    self.extra_field(key, &[], operands, &mut extras)?;
                }
                let [buckets, first, bloom_words, shift] =
                    extras.map(|(_, value)| u32::try_from(value.unwrap_or(0)).unwrap_or(u32::MAX));
                self.part()?.hash = Some(HashShape { buckets, first, bloom_words, shift });
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn require_header(&self) -> Outcome {
        let header = self.description.header.as_ref();
        header
            .map(|_| ())
            .ok_or_else(|| Problem::new("this needs an `.elf` line before it").fatal())
    }

    pub(super) fn part(&mut self) -> Outcome<&mut Part> {
        match self.description.by_section.get(&self.sections.current) {
            Some(&at) => Ok(&mut self.description.parts[at]),
            None => Err(Problem::new("this needs an `.elf_section` line before it")),
        }
    }

    /// The index and header of the `.elf_section` being filled.
    pub(in crate::assembler) fn described_section(&mut self) -> Outcome<(u64, &mut SectionHeader)> {
        let part = self.part()?;
        Ok((part.identity.as_ref().map_or(0, |(index, _)| *index), &mut part.original))
    }

    pub(in crate::assembler) fn note_label(&mut self, name: &str) {
        if Mark::address_in(name).is_some_and(|address| address != self.address()) {
            let origin = self.input.origin_of(name);
            if let Ok(part) = self.part() {
                part.moved.get_or_insert(origin);
            }
        }
    }

    /// A number, or names that stand for one.
    fn spelled(&mut self, spelling: Spelling, operands: &mut Cursor) -> Outcome<u64> {
        let mut value = 0;
        loop {
            let word = split_word(operands.rest()).0;
            match spelling.names().iter().find(|(name, _)| name.eq_ignore_ascii_case(word)) {
                Some((_, named)) => value |= named,
                None => return Ok(value | self.constant(operands)?.cast_unsigned()),
            }
            operands.take(word.len());
            if !operands.eat('|') {
                return Ok(value);
            }
        }
    }

    fn set_field<R: Record>(
        &mut self,
        record: &mut R,
        index: usize,
        operands: &mut Cursor,
    ) -> Outcome {
        let (field, place) = (&R::FIELDS[index], operands.rest());
        let value = self.spelled(field.spelling, operands)?;
        if !field.holds(value, self.encoding) {
            let place = &place[..place.len() - operands.rest().len()];
            return Err(Problem::at(place, format!("this does not fit in `{}`", field.name)));
        }
        *record.field(index) = value;
        Ok(())
    }

    fn extra_field(
        &mut self,
        key: &str,
        fields: &[Field],
        operands: &mut Cursor,
        extras: &mut [(&str, Option<u64>)],
    ) -> Outcome {
        let Some(at) = extras.iter().position(|(name, _)| name.eq_ignore_ascii_case(key)) else {
            let names = fields.iter().map(|field| field.name).chain(extras.iter().map(|e| e.0));
            let names = names.collect::<Vec<_>>().join(", ");
            return Err(Problem::at(key, format!("unknown field; the fields are {names}")));
        };
        extras[at].1 = Some(self.count(operands)?);
        Ok(())
    }

    /// Sets the fields of `record`, and the `extras`, from a list of `NAME=VALUE`.
    fn record<R: Record>(
        &mut self,
        mut record: R,
        operands: &mut Cursor,
        extras: &mut [(&str, Option<u64>)],
    ) -> Outcome<R> {
        while let Some(key) = next_key(operands)? {
            match R::position(key) {
                Some(index) => self.set_field(&mut record, index, operands)?,
                None => self.extra_field(key, R::FIELDS, operands, extras)?,
            }
        }
        Ok(record)
    }

    /// Each `.elf` line sets more of the header's fields.
    fn file_header(&mut self, operands: &mut Cursor) -> Outcome {
        if self.options.raw_base.is_some() {
            return Err(Problem::new("this source describes an ELF file; leave out --raw").fatal());
        }
        if !self.description.parts.is_empty() {
            return Err(Problem::new("`.elf` must come before the sections"));
        }
        self.format = Format::Described;
        let so_far = self.description.file_header();
        let header: FileHeader = self.record(so_far.unwrap_or_default(), operands, &mut [])?;
        self.encoding = header.encoding();
        if header.machine == u64::from(object::elf::EM_AMDGPU) {
            self.amd.id = TargetId::of_file(&header);
        }
        self.description.header = Some((header, self.input.origin()));
        Ok(())
    }

    fn open_part(&mut self, identity: Option<(u64, Vec<u8>)>, operands: &mut Cursor) -> Outcome {
        self.format = Format::Described;
        let mut extras = [("shares", None)];
        let kind = if identity.is_some() { 0 } else { SHT_PROGBITS.into() };
        let original =
            self.record(SectionHeader { kind, ..Default::default() }, operands, &mut extras)?;
        let in_file = occupies_file(&original, self.description.machine());
        let section = self.sections.add(Section {
            name: match &identity {
                Some((_, name)) => String::from_utf8_lossy(name).into_owned(),
                None => format!("the piece at {:#x}", original.offset),
            },
            kind: if in_file { original.kind as u32 } else { SHT_NOBITS },
            flags: original.flags as u32,
            align: if original.align.is_power_of_two() { original.align } else { 1 },
            address: original.address,
            ..Section::default()
        });
        self.sections.enter(section);
        let (origin, description) = (self.input.origin(), &mut self.description);
        let at = description.parts.len();
        if identity
            .as_ref()
            .is_some_and(|(index, _)| *description.by_index.entry(*index).or_insert(at) != at)
        {
            return Err(Problem::new("another section has this index"));
        }
        description.by_section.insert(section, at);
        description
            .parts
            .push(Part { shares: extras[0].1, ..Part::new(section, identity, original, origin) });
        Ok(())
    }

    /// `.symbol "NAME", FIELD=VALUE, ...`, whose `value` and `size` may use labels.
    fn symbol_entry(&mut self, operands: &mut Cursor) -> Outcome {
        let space = match self.sections.active().kind {
            SHT_SYMTAB => Space::Symtab,
            SHT_DYNSYM => Space::Dynsym,
            _ => return Err(Problem::new("`.symbol` belongs in a SYMTAB or DYNSYM section")),
        };
        let (name, offset) = (operands.string()?, self.sections.active().bytes.len());
        let (mut entry, mut fixups, mut start) = (SymbolEntry::default(), Vec::new(), None);
        while let Some(key) = next_key(operands)? {
            let Some(index) = SymbolEntry::position(key) else {
                return self.extra_field(key, SymbolEntry::FIELDS, operands, &mut []);
            };
            let field = &SymbolEntry::FIELDS[index];
            if !matches!(field.name, "value" | "size") {
                self.set_field(&mut entry, index, operands)?;
                continue;
            }
            let (place, text) = (field.place(self.encoding), self.parse(operands)?);
            let operand = self.operand(text);
            if field.name == "value" {
                start = self.evaluate(&operand.expr.steps).ok();
            }
            let (section, kind) = (self.sections.current, FixupKind::Integer(operand));
            fixups.push(Fixup { section, offset: offset + place.start, len: place.len(), kind });
        }
        entry.append_to(&mut self.sections.active().bytes, self.encoding);
        self.fixups.extend(fixups);
        self.description
            .function_starts
            .extend(start.filter(|_| entry.kind == u64::from(STT_FUNC)));
        if let Ok(name) = str::from_utf8(&name) {
            self.symbols.define_index(
                space,
                name,
                (offset / SymbolEntry::size(self.encoding)) as u64,
            );
        }
        let origin = self.input.origin();
        self.part()?.symbols.push(SymbolName { name, offset, hint: entry.name_at, origin });
        Ok(())
    }

    /// `.relocation OFFSET, TYPE, SYMBOL_INDEX [, ADDEND]`
    fn relocation_entry(&mut self, operands: &mut Cursor) -> Outcome {
        let (section_kind, encoding) = (self.sections.active().kind, self.encoding);
        if !matches!(section_kind, SHT_REL | SHT_RELA) {
            return Err(Problem::new("`.relocation` belongs in a REL or RELA section"));
        }
        self.integer(encoding.word(), operands)?;
        operands.expect(',')?;
        let word = split_word(operands.rest()).0;
        let mut types = Relocation::types(self.description.machine() as u16);
        let kind = match types.find(|(_, name)| name.eq_ignore_ascii_case(word)) {
            Some((kind, _)) => (operands.take(word.len()), kind.into()).1,
            None => self.constant(operands)?,
        };
        operands.expect(',')?;
        // The type is the low part of one word, and the symbol's index the high part.
        let kind_width = if encoding.wide { 4 } else { 1 };
        if !encoding.big_endian {
            self.emit_integer(kind, kind_width).map_err(Problem::new)?;
        }
        self.description.numbers_symbols |= operands.rest().starts_with(|c| matches!(c, '1'..='9'));
        self.integer(encoding.word() - kind_width, operands)?;
        if encoding.big_endian {
            self.emit_integer(kind, kind_width).map_err(Problem::new)?;
        }
        if section_kind == SHT_RELA {
            operands.expect(',')?;
            self.integer(encoding.word(), operands)?;
        }
        Ok(())
    }
}
