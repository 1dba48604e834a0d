//! Cuts code into pieces of work whose text fits a core's cache.

use std::ops::Range;

use super::Options;
use crate::container::{CodeSection, Function};
use crate::family::Family;

/// More than the text of most chunks. Growing a buffer to this would touch twice the memory.
pub const USUAL_TEXT: usize = 320 << 10;

/// How a family's code is handed out.
#[derive(Clone, Copy)]
pub struct Portion {
    /// The bytes in a chunk: a multiple of the granule.
    size: usize,
    /// The consecutive chunks that a worker takes at once.
    pub run: usize,
}

impl Portion {
    /// Neighbouring code is alike, so runs make recent lines hit. SASS keeps none, and has half the text per byte.
    pub fn of(family: Family, options: &Options) -> Portion {
        match family.framing().has_control {
            // JSON has up to 130 bytes for a byte of code.
            _ if options.records.is_some() => Portion { size: 1 << 10, run: 8 },
            true => Portion { size: 32 << 10, run: 1 },
            false => Portion { size: 8 << 10, run: 8 },
        }
    }
}

pub struct Chunk {
    /// An index into the subject's sections.
    pub section: usize,
    pub range: Range<usize>,
    /// The end of the code that is being listed here, which an instruction may not cross.
    pub limit: usize,
    /// Whether it starts at an arbitrary place, which may be inside the last chunk's last instruction.
    pub continues: bool,
    pub opens_section: bool,
}

pub fn split(
    sections: &[CodeSection],
    Portion { size, .. }: Portion,
    only: Option<&(dyn Fn(&Function) -> bool + Sync)>,
) -> Vec<Chunk> {
    let mut chunks = Vec::new();
    for (index, section) in sections.iter().enumerate() {
        let mut wanted: Vec<Range<usize>> = match only {
            Some(only) => section
                .functions
                .iter()
                .filter(|function| only(function))
                .map(|function| function.range.clone())
                .collect(),
            None => std::iter::once(0..section.bytes.len()).collect(),
        };
        // A kernel's range may include the functions that it calls.
        wanted.dedup_by(|inner, outer| {
            let overlaps = inner.start < outer.end;
            outer.end = if overlaps { outer.end.max(inner.end) } else { outer.end };
            overlaps
        });
        let first = chunks.len();
        for Range { mut start, end: limit } in wanted {
            let mut continues = false;
            while start < limit {
                let reach = limit.min(start + size);
                let boundary = Some(function_start(section, reach))
                    .filter(|&boundary| boundary > start + size / 2 && reach < limit);
                let end = boundary.unwrap_or(reach);
                chunks.push(Chunk {
                    section: index,
                    range: start..end,
                    limit,
                    continues,
                    opens_section: chunks.len() == first,
                });
                (start, continues) = (end, boundary.is_none());
            }
        }
    }
    chunks
}

/// The start of the function that [`function_at`] finds, or else of the section.
pub fn function_start(section: &CodeSection, offset: usize) -> usize {
    function_at(section, offset).map_or(0, |function| function.range.start)
}

/// The last function that starts at or before `offset`.
pub fn function_at<'a>(section: &'a CodeSection<'a>, offset: usize) -> Option<&'a Function<'a>> {
    section.functions
        [..section.functions.partition_point(|function| function.range.start <= offset)]
        .last()
}
