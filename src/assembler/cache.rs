//! Remembers the bytes of recent instructions that mention no symbol or address.
//!
//! Real code repeats most of its lines. The table starts over when full, so it allocates nothing per
//! line and does not grow with the source. It is larger than a core's cache, so a look-up is
//! announced early, by [`Cache::key`] and then [`Cache::prefetch`].

use std::hash::BuildHasher;

use prefetch_index::prefetch_index;
use rustc_hash::FxBuildHasher;

const BUCKETS: usize = 1 << 16;
const POSITION_BITS: u32 = 24;
const CACHE_LINE: usize = 64;

pub struct Cache {
    /// Slots, newest last. Each has a key's tag, which settles most misses, above its entry's position.
    buckets: Vec<[u32; 4]>,
    /// Entries, each the length of its text, the length of its code, the text and the code.
    entries: Vec<u8>,
    /// The entries before this position are forgotten.
    start: usize,
}

impl Default for Cache {
    fn default() -> Cache {
        Cache { buckets: vec![[0; 4]; BUCKETS], entries: Vec::new(), start: 0 }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Key {
    bucket: u16,
    /// Never zero.
    tag: u8,
}

impl Cache {
    #[inline]
    pub fn key(&self, text: &str) -> Key {
        let hash = FxBuildHasher.hash_one(text.as_bytes());
        let key = Key { bucket: hash as u16, tag: ((hash >> 16) as u8).max(1) };
        prefetch_index(&self.buckets, key.bucket.into());
        key
    }

    #[inline]
    fn position(&self, key: Key) -> Option<usize> {
        let newest =
            |found, slot| if slot >> POSITION_BITS == u32::from(key.tag) { slot } else { found };
        let slot = self.buckets[usize::from(key.bucket)].into_iter().fold(0, newest);
        (slot != 0).then_some(slot as usize % (1 << POSITION_BITS))
    }

    #[inline]
    pub fn prefetch(&self, key: Key) {
        let position = self.position(key).unwrap_or(0);
        prefetch_index(&self.entries, position);
        prefetch_index(&self.entries, position + CACHE_LINE - 1);
    }

    #[inline]
    pub fn get(&self, key: Key, text: &str) -> Option<&[u8]> {
        let position = self.position(key).filter(|&position| position >= self.start)?;
        let [text_len, code_len, rest @ ..] = &self.entries[position..] else { return None };
        let (known, code) = rest.split_at(usize::from(*text_len));
        (known == text.as_bytes()).then(|| &code[..usize::from(*code_len)])
    }

    pub fn insert(&mut self, text: &str, code: &[u8]) {
        let (Ok(text_len), Ok(code_len)) = (u8::try_from(text.len()), u8::try_from(code.len()))
        else {
            return;
        };
        if self.entries.len() >> POSITION_BITS != 0 {
            self.buckets.fill([0; 4]);
            self.entries.clear();
            self.start = 0;
        }
        let key = self.key(text);
        let bucket = &mut self.buckets[usize::from(key.bucket)];
        let slot = u32::from(key.tag) << POSITION_BITS | self.entries.len() as u32;
        *bucket = [bucket[1], bucket[2], bucket[3], slot];
        self.entries.extend_from_slice(&[text_len, code_len]);
        self.entries.extend_from_slice(text.as_bytes());
        self.entries.extend_from_slice(code);
    }

    pub fn clear(&mut self) {
        self.start = self.entries.len();
    }
}
