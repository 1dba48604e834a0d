//! The notes of a `NOTE` section.

use std::ops::Range;

use super::records::Encoding;
use crate::container::{Result, bytes};

const HEADER: usize = 12;

pub struct Note<'a> {
    /// With the zero that ends it.
    pub owner: &'a [u8],
    pub kind: u32,
    pub content: &'a [u8],
    /// In its section, with its padding as far as that is there.
    pub place: Range<usize>,
}

impl<'a> Note<'a> {
    /// Nothing follows an error.
    pub fn all_in(section: &'a [u8], encoding: Encoding) -> impl Iterator<Item = Result<Note<'a>>> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let start = std::mem::replace(&mut next, section.len());
            let header = section[start..].first_chunk::<HEADER>()?;
            let [owner_len, len, kind] = [0, 4, 8].map(|at| encoding.read(&header[at..at + 4]));
            let owner_at = (start + HEADER) as u64;
            let mut read = || {
                let owner = bytes::slice(section, owner_at, owner_len, "a note's name")?;
                let content = bytes::claim(
                    section.len(),
                    owner_at + owner_len.next_multiple_of(4),
                    len,
                    "a note",
                )?;
                next = content.end.next_multiple_of(4).min(section.len());
                Ok(Note {
                    owner,
                    kind: kind as u32,
                    content: &section[content],
                    place: start..next,
                })
            };
            Some(read())
        })
    }

    /// A little-endian note. `owner` has no zero at its end.
    pub fn bytes(owner: &[u8], kind: u32, content: &[u8]) -> Vec<u8> {
        let header = [owner.len() as u32 + 1, content.len() as u32, kind];
        let mut note: Vec<u8> = header.into_iter().flat_map(u32::to_le_bytes).collect();
        for field in [&[owner, b"\0"].concat()[..], content] {
            note.extend(field);
            note.resize(note.len().next_multiple_of(4), 0);
        }
        note
    }
}
