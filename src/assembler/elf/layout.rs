//! Builds the file that a source describes.
//!
//! Everything keeps its place until something before it outgrows the room it had. From there on,
//! offsets and addresses shift alike, by a multiple of every alignment in the file.

use object::elf::{PT_LOAD, SHT_NOBITS};
use rustc_hash::FxHashMap;

use super::Part;
use super::tables::StringIndex;
use crate::assembler::diagnostic::{Origin, Outcome, Problem};
use crate::assembler::fixup::link_in_place;
use crate::assembler::limits::{MOVED_ALIGNMENT, OUTPUT_BYTES, OUTPUT_TOO_LARGE};
use crate::assembler::{Assembler, zeroed};
use crate::container::elf::records::{FileHeader, Record, SectionHeader, Segment, table_bytes};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Content {
    Header,
    Segments,
    Sections,
    Part(usize),
}

/// A run of the file, where it was and how it has changed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Extent {
    offset: u64,
    old_len: u64,
    content: Content,
    len: u64,
    shift: u64,
}

impl Extent {
    /// How far its end has moved, modulo 2^64.
    fn end_shift(&self) -> u64 {
        (self.shift + self.len).wrapping_sub(self.old_len)
    }
}

/// Sorts `extents` and gives each the least shift that keeps it clear of those before.
fn make_room(extents: &mut [Extent], granule: u64) {
    extents.sort_unstable();
    let (mut shift, mut old_end, mut end) = (0, 0, 0u64);
    for extent in extents {
        if extent.offset >= old_end && extent.offset.saturating_add(shift) < end {
            shift = (end - extent.offset).next_multiple_of(granule);
        }
        extent.shift = shift;
        if extent.len > 0 || extent.old_len > 0 {
            old_end = old_end.max(extent.offset + extent.old_len);
            end = end.max(extent.offset + shift + extent.len);
        }
    }
}

impl Assembler<'_> {
    pub(in crate::assembler) fn described_file(&mut self) -> Outcome<Vec<u8>> {
        self.follow_sizes()?;
        self.check_segments()?;
        let lost = self.lose_sections()?;
        self.lose_symbols(&lost)?;
        self.gain_kernels()?;
        self.gain_sections()?;
        self.gain_amd_kernels()?;
        self.gain_symbols()?;
        self.gain_names();
        self.check_complete()?;
        self.name_symbols()?;
        self.follow_barriers();
        self.check_symbol_tables()?;
        if !self.description.is_cubin() {
            self.place_new_sections();
        } else if !lost.is_empty() || self.description.parts.iter().any(|part| part.is_new) {
            let kept = |part: &Part| match part.shares {
                Some(_) => part.original,
                None => SectionHeader { size: self.sections[part.section].len(), ..part.original },
            };
            self.check_moves(&self.description.parts.iter().map(kept).collect::<Vec<_>>())?;
            self.lay_out_cubin();
        }
        let extents = self.place_parts()?;
        let mut shifts = vec![0; self.description.parts.len()];
        for extent in &extents {
            if let Content::Part(at) = extent.content {
                shifts[at] = extent.shift;
            }
        }
        let headers = self.section_headers(&shifts)?;
        self.check_moves(&headers)?;
        for (part, header) in self.description.parts.iter().zip(&headers) {
            let section = &mut self.sections[part.section];
            (section.address, section.file_offset) = (header.address, header.offset);
        }
        self.resolve_fixups(&mut link_in_place);
        let mut file = self.write_described(&extents, &headers)?;
        if !self.meter.only_measures() {
            self.check_target(&file)?;
            self.compare_with_original(&file)?;
        }
        if self.description.edited && !self.meter.only_measures() {
            self.check_pc_sequences();
            self.check_function_starts();
            self.drop_second_form(&mut file)?;
        }
        self.warn_of_stale_tables();
        Ok(file)
    }

    fn part_with_index(&self, index: u64, asker: &Origin) -> Outcome<&Part> {
        self.description
            .part(index)
            .ok_or_else(|| Problem::from(asker, format!("no `.elf_section` has index {index}")))
    }

    /// The part whose bytes and size stand for those of `part`.
    fn holder<'p>(&'p self, part: &'p Part) -> Outcome<&'p Part> {
        part.shares.map_or(Ok(part), |index| self.part_with_index(index, &part.origin))
    }

    fn check_complete(&self) -> Outcome {
        let description = &self.description;
        if let Some(part) = description
            .parts
            .iter()
            .find(|p| p.shares.is_some() && self.sections[p.section].len() > 0)
        {
            return Err(Problem::from(
                &part.origin,
                "a section that shares another's bytes has none itself",
            ));
        }
        Ok(())
    }

    fn check_segments(&self) -> Outcome {
        match &self.description.header {
            Some((header, origin))
                if header.segment_count != self.description.segments.len() as u64 =>
            {
                Err(Problem::from(
                    origin,
                    "`segment_count` is not the number of `.elf_segment` lines",
                ))
            }
            _ => Ok(()),
        }
    }

    /// Points symbols at their names, and makes the hash tables of those names.
    fn name_symbols(&mut self) -> Outcome {
        let encoding = self.encoding;
        for at in 0..self.description.parts.len() {
            let part = &self.description.parts[at];
            if part.hash.is_none() && part.symbols.is_empty() {
                continue;
            }
            let (section, linked) =
                (part.section, self.part_with_index(part.original.link, &part.origin)?);
            if let Some(shape) = part.hash {
                let names: Vec<&[u8]> = linked.symbols.iter().map(|symbol| &*symbol.name).collect();
                let table = shape.table(&names, encoding);
                let unfit = || Problem::from(&part.origin, "no hash table has this shape");
                self.sections[section].bytes.extend(table.ok_or_else(unfit)?);
                continue;
            }
            let strings = StringIndex::new(&self.sections[linked.section].bytes);
            let find = |symbol: &super::SymbolName| {
                let found = strings.find(&symbol.name, symbol.hint).map(|at| (symbol.offset, at));
                found.ok_or_else(|| self.missing_name(&symbol.origin, linked))
            };
            let offsets: Vec<_> = part.symbols.iter().map(find).collect::<Outcome<_>>()?;
            for (offset, name_at) in offsets {
                encoding.write(name_at, &mut self.sections[section].bytes[offset..offset + 4]);
            }
        }
        Ok(())
    }

    fn missing_name(&self, origin: &Origin, strings: &Part) -> Problem {
        let table = &self.sections[strings.section].name;
        Problem::from(origin, format!("this name is not in `{table}`, which is no string table"))
    }

    fn place_parts(&self) -> Outcome<Vec<Extent>> {
        let (description, encoding) = (&self.description, self.encoding);
        let extent =
            |content, offset, old_len, len| Extent { content, offset, old_len, len, shift: 0 };
        let mut extents = Vec::new();
        if let Some(header) = description.file_header() {
            let sections = description.by_index.len() as u64;
            // With more sections than the field can count, it holds zero.
            let old_sections =
                if header.section_count == 0 { sections } else { header.section_count };
            let tables = [
                (Content::Header, 0, [FileHeader::size(encoding) as u64; 2]),
                (
                    Content::Segments,
                    header.segments_at,
                    [header.segment_count, description.segments.len() as u64]
                        .map(|count| count * Segment::size(encoding) as u64),
                ),
                (
                    Content::Sections,
                    header.sections_at,
                    [old_sections, sections]
                        .map(|count| count * SectionHeader::size(encoding) as u64),
                ),
            ];
            extents.extend(
                tables.map(|(content, at, [old_len, len])| extent(content, at, old_len, len)),
            );
        }
        let mut granule = 8;
        for (at, part) in description.parts.iter().enumerate() {
            let section = &self.sections[self.holder(part)?.section];
            let in_file = u64::from(section.kind != SHT_NOBITS);
            let (old_len, len) = (part.original.size * in_file, section.len() * in_file);
            extents.push(extent(Content::Part(at), part.original.offset, old_len, len));
            granule = granule.max(section.align);
        }
        let loads =
            description.segments.iter().filter(|segment| segment.kind == u64::from(PT_LOAD));
        let granule =
            loads.map(|s| s.align).filter(|a| a.is_power_of_two()).fold(granule, u64::max);
        if extents
            .iter()
            .any(|e| e.len.max(e.old_len) > 0 && e.offset.max(e.old_len) > OUTPUT_BYTES)
        {
            return Err(Problem::new(OUTPUT_TOO_LARGE).fatal());
        }
        make_room(&mut extents, granule.min(OUTPUT_BYTES));
        if granule > MOVED_ALIGNMENT && extents.iter().any(|extent| extent.shift > 0) {
            let message = format!(
                "the edit moves parts of the file, and an alignment of {granule} bytes is past the \
                 limit of 2 MiB for that; lower the `align=`"
            );
            let part = description.parts.iter().find(|p| self.sections[p.section].align == granule);
            return Err(match part {
                Some(part) => Problem::from(&part.origin, message + " here"),
                None => Problem::new(message + " of an `.elf_segment`"),
            }
            .fatal());
        }
        Ok(extents)
    }

    fn section_headers(&self, shifts: &[u64]) -> Outcome<Vec<SectionHeader>> {
        let description = &self.description;
        let names = match description.file_header().map_or(0, |header| header.section_names) {
            0xffff => description.part(description.part(0).map_or(0, |first| first.original.link)),
            index => description.part(index),
        };
        let strings =
            StringIndex::new(names.map_or(&[], |part| &self.sections[part.section].bytes));
        let moved = |(part, &shift): (&Part, &u64)| {
            let mut header = part.original;
            header.offset = header.offset.wrapping_add(shift);
            header.size = self.sections[self.holder(part)?.section].len();
            if header.address != 0 {
                header.address = header.address.wrapping_add(shift);
            }
            if let (Some((_, name)), Some(names)) = (&part.identity, names) {
                let found = strings.find(name, header.name_at);
                header.name_at = found.ok_or_else(|| self.missing_name(&part.origin, names))?;
            }
            Ok(header)
        };
        description.parts.iter().zip(shifts).map(moved).collect()
    }

    fn moved_segment(
        &self,
        old: Segment,
        extents: &[Extent],
        headers: &[SectionHeader],
    ) -> Segment {
        let first = extents.partition_point(|extent| extent.offset < old.offset);
        let end = old.offset.saturating_add(old.file_size);
        let mut inside = extents[first..].iter().filter(|e| e.offset < end && e.old_len > 0);
        let shift = inside.clone().next().or(extents.get(first)).map_or(0, |extent| extent.shift);
        let file_growth = inside.next_back().map_or(0, |last| last.end_shift().wrapping_sub(shift));
        let parts = self.description.parts.iter().zip(headers);
        let memory_end = |header: &SectionHeader| header.address.wrapping_add(header.size);
        let last_in_memory = (parts.clone())
            .filter(|(part, _)| part.original.address != 0 && part.original.size > 0)
            .filter(|(part, _)| part.original.address.wrapping_sub(old.address) < old.memory_size)
            .max_by_key(|(part, _)| memory_end(&part.original));
        let memory_growth = match last_in_memory {
            Some((part, new)) => {
                memory_end(new).wrapping_sub(memory_end(&part.original)).wrapping_sub(shift)
            }
            // A cubin has no addresses. Its memory is the file's part, then the empty sections.
            None if old.memory_size > old.file_size => parts
                .filter(|(part, _)| self.sections[part.section].kind == SHT_NOBITS)
                .filter(|(part, _)| (old.offset..=end).contains(&part.original.offset))
                .map(|(part, new)| new.size.saturating_sub(part.original.size))
                .fold(file_growth, u64::wrapping_add),
            None if old.memory_size == 0 => 0,
            None => file_growth,
        };
        let moved = |address: u64| if address == 0 { 0 } else { address.wrapping_add(shift) };
        Segment {
            offset: old.offset.wrapping_add(shift),
            address: moved(old.address),
            physical_address: moved(old.physical_address),
            file_size: old.file_size.wrapping_add(file_growth),
            memory_size: old.memory_size.wrapping_add(memory_growth),
            ..old
        }
    }

    fn write_described(&self, extents: &[Extent], headers: &[SectionHeader]) -> Outcome<Vec<u8>> {
        let (description, encoding) = (&self.description, self.encoding);
        let start = |extent: &Extent| extent.offset.wrapping_add(extent.shift);
        let mut header = description.file_header().unwrap_or_default();
        header.segment_count = description.segments.len() as u64;
        if header.section_count != 0 {
            header.section_count = description.by_index.len() as u64;
        }
        for extent in extents {
            match extent.content {
                Content::Segments => header.segments_at = start(extent),
                Content::Sections => header.sections_at = start(extent),
                _ => {}
            }
        }
        let holds_entry = |old: &SectionHeader| {
            old.address != 0 && header.entry.wrapping_sub(old.address) < old.size
        };
        if let Some((part, new)) =
            description.parts.iter().zip(headers).find(|(p, _)| holds_entry(&p.original))
        {
            header.entry =
                header.entry.wrapping_add(new.address.wrapping_sub(part.original.address));
        }
        let segments =
            description.segments.iter().map(|&old| self.moved_segment(old, extents, headers));
        let sections =
            (0..description.by_index.len() as u64).map(|i| headers[description.by_index[&i]]);
        let tables = FxHashMap::from_iter([
            (Content::Header, header.to_bytes()),
            (Content::Segments, table_bytes(segments, encoding)),
            (Content::Sections, table_bytes(sections, encoding)),
        ]);

        let filled = extents.iter().filter(|extent| extent.len > 0);
        let mut file = zeroed(filled.clone().map(|e| start(e) + e.len).max().unwrap_or(0))?;
        let mut written = 0usize;
        for extent in filled {
            let (bytes, part) = match extent.content {
                Content::Part(at) => {
                    let part = &description.parts[at];
                    (&self.sections[self.holder(part)?.section].bytes, Some(part))
                }
                table => (&tables[&table], None),
            };
            let place = &mut file[start(extent) as usize..][..bytes.len()];
            let shared = written.saturating_sub(start(extent) as usize).min(bytes.len());
            if place[..shared] != bytes[..shared] {
                let message =
                    "this shares bytes of the file with another section, and they now differ";
                return Err(part.map_or_else(
                    || Problem::new(message),
                    |part| Problem::from(&part.origin, message),
                ));
            }
            place.copy_from_slice(bytes);
            written = written.max(start(extent) as usize + bytes.len());
        }
        Ok(file)
    }
}
