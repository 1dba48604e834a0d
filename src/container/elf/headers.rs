//! Finds the tables of headers in a file.

use super::records::{Encoding, FileHeader, Record, SectionHeader, Segment};
use crate::container::{Result, bytes, error};

/// In a field too narrow for a section's index, it says that the index is elsewhere.
const ESCAPE: u64 = object::elf::SHN_XINDEX as u64;

impl FileHeader {
    pub fn parse(file: &[u8]) -> Result<FileHeader> {
        let cut = || error!("cut: the file ends after {} bytes, inside its ELF header", file.len());
        match *file {
            [0x7f, b'E', b'L', b'F', class @ 1..=2, order @ 1..=2, ..] => {
                let encoding = Encoding { wide: class == 2, big_endian: order == 2 };
                FileHeader::read(file, encoding).ok_or_else(cut)
            }
            [0x7f, b'E', b'L', b'F', _, _, ..] => {
                Err(error!("damaged: its ELF header has no class or byte order"))
            }
            _ if file.starts_with(super::MAGIC) => Err(cut()),
            _ => Err(error!("it has no ELF header")),
        }
    }

    /// Where the later of the section and segment tables ends.
    pub fn tables_end(&self) -> u64 {
        let sections = self.sections_at.saturating_add(self.section_count * self.section_size);
        sections.max(self.segments_at.saturating_add(self.segment_count * self.segment_size))
    }

    fn table<R: Record>(
        &self,
        file: &[u8],
        (at, count, size): (u64, u64, u64),
        what: &str,
    ) -> Result<Vec<R>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        if size != R::size(self.encoding()) as u64 {
            return Err(error!("damaged: the entries of {what} have an impossible size"));
        }
        Ok(R::read_all(bytes::slice(file, at, count.saturating_mul(size), what)?, self.encoding())
            .collect())
    }

    pub fn segments(&self, file: &[u8]) -> Result<Vec<Segment>> {
        self.table(
            file,
            (self.segments_at, self.segment_count, self.segment_size),
            "the segment table",
        )
    }

    pub fn sections(&self, file: &[u8]) -> Result<Vec<SectionHeader>> {
        let first = |count| {
            self.table::<SectionHeader>(
                file,
                (self.sections_at, count, self.section_size),
                "the section table",
            )
        };
        match self.section_count {
            _ if self.sections_at == 0 => Ok(Vec::new()),
            // With more sections than the field can count, the first section holds the count.
            0 => first(first(1)?[0].size),
            count => first(count),
        }
    }

    /// The index of the section that holds the names of all of them.
    pub fn names_index(&self, sections: &[SectionHeader]) -> usize {
        match sections.first() {
            Some(first) if self.section_names == ESCAPE => first.link as usize,
            _ => self.section_names as usize,
        }
    }
}
