//! Remembers the bytes of recent instructions that mention no symbol or address.
//!
//! Real code repeats most of its lines. The table is direct-mapped and starts over when full, so it
//! allocates nothing per line and does not grow with the source.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

const SLOTS: usize = 1 << 18;
/// Few enough to stay in a core's cache.
const RECENT: usize = 1 << 13;
const POSITION_BITS: u32 = 24;

pub struct Cache {
    /// Part of a text's hash, which settles most misses, above the position of its entry.
    slots: Vec<u32>,
    /// Copies of the slots last used.
    recent: Vec<u32>,
    /// Entries, each the length of its text, the length of its code, the text and the code.
    entries: Vec<u8>,
}

impl Default for Cache {
    fn default() -> Cache {
        Cache { slots: vec![0; SLOTS], recent: vec![0; RECENT], entries: Vec::new() }
    }
}

/// The slot and the tag of `text`. No tag is zero.
fn locate(text: &str) -> (usize, u32) {
    let hash = FxBuildHasher.hash_one(text.as_bytes());
    (hash as usize % SLOTS, (hash >> 56) as u32 | 1)
}

/// The code of a slot's entry, if that is for `text`.
#[inline(always)]
fn code_in<'e>(entries: &'e [u8], slot: u32, tag: u32, text: &str) -> Option<&'e [u8]> {
    let position =
        (slot >> POSITION_BITS == tag).then_some(slot as usize % (1 << POSITION_BITS))?;
    let [text_len, code_len, rest @ ..] = &entries[position..] else { return None };
    let (known, code) = rest.split_at(usize::from(*text_len));
    (known == text.as_bytes()).then(|| &code[..usize::from(*code_len)])
}

impl Cache {
    #[inline]
    pub fn get(&mut self, text: &str) -> Option<&[u8]> {
        let (index, tag) = locate(text);
        let recent = &mut self.recent[index % RECENT];
        if let Some(code) = code_in(&self.entries, *recent, tag, text) {
            return Some(code);
        }
        *recent = self.slots[index];
        code_in(&self.entries, *recent, tag, text)
    }

    pub fn insert(&mut self, text: &str, code: &[u8]) {
        let (Ok(text_len), Ok(code_len)) = (u8::try_from(text.len()), u8::try_from(code.len()))
        else {
            return;
        };
        if self.entries.len() >> POSITION_BITS != 0 {
            self.clear();
        }
        let (index, tag) = locate(text);
        self.slots[index] = tag << POSITION_BITS | self.entries.len() as u32;
        self.recent[index % RECENT] = self.slots[index];
        self.entries.extend_from_slice(&[text_len, code_len]);
        self.entries.extend_from_slice(text.as_bytes());
        self.entries.extend_from_slice(code);
    }

    pub fn clear(&mut self) {
        if !self.entries.is_empty() {
            self.entries.clear();
            self.slots.fill(0);
            self.recent.fill(0);
        }
    }
}
