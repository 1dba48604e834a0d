//! Lays a cubin out anew, as ptxas does, once it has gained or lost sections. It has no addresses to keep.

use object::elf::{
    ET_REL, PF_R, PF_W, PF_X, PT_LOAD, PT_PHDR, SHF_ALLOC, SHF_EXECINSTR, SHF_WRITE, SHT_NOBITS,
    SHT_NULL,
};

use super::Part;
use crate::assembler::Assembler;
use crate::container::elf::records::{FileHeader, Record, SectionHeader, Segment};

/// The runs of sections, in their order in the file. All but the first are segments.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Run {
    NotLoaded,
    Constants,
    Code,
    Data,
    Arguments,
}

impl Assembler<'_> {
    pub(super) fn lay_out_cubin(&mut self) {
        // Before sm_90, one segment has the code and all the constants.
        let is_split = self.target().and_then(|own| own.property("cubin-has-compat")).is_some();
        let (description, sections) = (&mut self.description, &self.sections);
        let Some((header, _)) = &mut description.header else { return };
        let run = |part: &Part| match &part.original {
            own if !own.has(SHF_ALLOC) => Run::NotLoaded,
            own if own.has(SHF_WRITE) => Run::Data,
            own if own.has(SHF_EXECINSTR) => Run::Code,
            _ if is_split && sections[part.section].name.starts_with(".nv.constant0") => {
                Run::Arguments
            }
            _ => Run::Constants,
        };
        let mut placed: Vec<&mut Part> = description
            .parts
            .iter_mut()
            .filter(|part| part.shares.is_none() && !part.original.is(SHT_NULL))
            .collect();
        placed.sort_by_key(|part| (run(part), sections[part.section].kind == SHT_NOBITS));
        let (mut offset, mut segments) =
            (FileHeader::size(self.encoding) as u64, Vec::<Segment>::new());
        let load = |flags: u32, offset| Segment {
            kind: PT_LOAD.into(),
            flags: flags.into(),
            offset,
            align: 8,
            ..Segment::default()
        };
        for part in placed {
            let (section, run) = (&sections[part.section], run(part));
            offset = offset.min(1 << 62).next_multiple_of(section.align.min(1 << 30));
            (part.original.offset, part.original.size) = (offset, section.len());
            let flags = match run {
                Run::Data => PF_R | PF_W,
                Run::Constants | Run::Arguments if is_split => PF_R,
                _ => PF_R | PF_X,
            };
            if run != Run::NotLoaded
                && segments.last().is_none_or(|last| last.flags != u64::from(flags))
            {
                segments.push(load(flags, offset));
            }
            let in_file = if section.kind == SHT_NOBITS { 0 } else { section.len() };
            offset += in_file;
            if let Some(segment) = segments.last_mut() {
                segment.file_size = offset - segment.offset;
                segment.memory_size = segment
                    .memory_size
                    .max(segment.file_size)
                    .saturating_add(section.len() - in_file);
            }
        }
        for at in 0..description.parts.len() {
            let holder =
                description.parts[at].shares.and_then(|index| description.by_index.get(&index));
            if let Some(SectionHeader { offset, size, .. }) =
                holder.map(|&holder| description.parts[holder].original)
            {
                (description.parts[at].original.offset, description.parts[at].original.size) =
                    (offset, size);
            }
        }
        (header.sections_at, header.section_count) =
            (offset.next_multiple_of(8), description.by_index.len() as u64);
        if header.kind == u64::from(ET_REL) {
            return;
        }
        header.segments_at = header.sections_at + header.section_count * header.section_size;
        header.segment_count = segments.len() as u64 + 2;
        let size = header.segment_count * header.segment_size;
        let table = Segment {
            file_size: size,
            memory_size: size,
            ..load(if is_split { PF_R } else { PF_R | PF_X }, header.segments_at)
        };
        segments.insert(if is_split { 0 } else { segments.len() }, table);
        segments.insert(0, Segment { kind: PT_PHDR.into(), ..table });
        description.segments = segments;
    }
}
