//! Remembers the bytes of recent instructions that mention no symbol or address.
//!
//! Real code repeats most of its lines. The table starts over when full, so it allocates nothing per
//! line and does not grow with the source. It is larger than a core's cache, so a look-up is
//! announced early, by [`Cache::key`] and then [`Cache::candidate`].

use std::hash::BuildHasher;

use prefetch_index::prefetch_index;
use rustc_hash::FxBuildHasher;
use wide::u32x4;

const BUCKETS: usize = 1 << 16;
const POSITION_BITS: u32 = 24;
const CACHE_LINE: usize = 64;
const LIMBS: usize = 6;

pub struct Cache {
    /// Slots, newest last. Each has a key's tag, which settles most misses, above its entry's position.
    buckets: Vec<[u32; 4]>,
    /// Entries, each the length of its text, the length of its code, the text and the code.
    entries: Vec<u8>,
    /// The bytes of entries that were dropped when it started over.
    dropped: usize,
    /// The entries before this place, which counts those too, are forgotten.
    start: usize,
}

impl Default for Cache {
    fn default() -> Cache {
        Cache { buckets: vec![[0; 4]; BUCKETS], entries: Vec::new(), dropped: 0, start: 0 }
    }
}

#[derive(Clone, Copy)]
pub struct Key {
    bucket: u16,
    /// Never zero.
    tag: u8,
}

#[derive(Clone, Copy)]
pub struct Candidate(usize);

/// A text of the usual length as numbers that may overlap, so that hashing it takes no branch on that length.
#[inline(always)]
fn limbs(text: &[u8]) -> Option<[u64; LIMBS]> {
    let last = text.len().checked_sub(8).filter(|&last| last <= 8 * (LIMBS - 1))?;
    let mut limbs = [0; LIMBS];
    for (index, limb) in limbs.iter_mut().enumerate() {
        *limb = u64::from_le_bytes(*text[last.min(8 * index)..].first_chunk()?);
    }
    Some(limbs)
}

#[inline(always)]
fn hash(text: &[u8]) -> u64 {
    let Some([a, b, c, d, e, f]) = limbs(text) else { return FxBuildHasher.hash_one(text) };
    let fold = |one: u64, other: u64, salt: u64| {
        let product = u128::from(one ^ salt) * u128::from(other ^ salt.rotate_left(32));
        product as u64 ^ (product >> 64) as u64
    };
    fold(a, b, 0x243f_6a88_85a3_08d3)
        ^ fold(c, d, 0x9e37_79b9_7f4a_7c15)
        ^ fold(e, f, 0xb7e1_5162_8aed_2a6b)
}

impl Cache {
    #[inline(always)]
    pub fn key(&self, text: &[u8]) -> Key {
        let hash = hash(text);
        let key = Key { bucket: hash as u16, tag: ((hash >> 16) as u8).max(1) };
        prefetch_index(&self.buckets, key.bucket.into());
        key
    }

    /// The entry that a text most likely has. It is good until the table starts over.
    #[inline(always)]
    pub fn candidate(&self, key: Key) -> Option<Candidate> {
        let bucket = &self.buckets[usize::from(key.bucket)];
        let tagged = (u32x4::from(*bucket) >> POSITION_BITS).simd_eq(u32x4::splat(key.tag.into()));
        let newest = tagged.to_bitmask().checked_ilog2()?;
        let position = bucket[newest as usize % 4] as usize % (1 << POSITION_BITS);
        prefetch_index(&self.entries, position);
        prefetch_index(&self.entries, position + CACHE_LINE - 1);
        Some(Candidate(self.dropped + position))
    }

    #[inline(always)]
    pub fn get(&self, Candidate(place): Candidate, text: &[u8]) -> Option<&[u8]> {
        let position = (place >= self.start).then(|| place - self.dropped)?;
        let [text_len, code_len, rest @ ..] = &self.entries[position..] else { return None };
        let (known, code) = rest.split_at(usize::from(*text_len));
        (known == text).then(|| &code[..usize::from(*code_len)])
    }

    pub fn insert(&mut self, text: &str, code: &[u8]) {
        let (Ok(text_len), Ok(code_len)) = (u8::try_from(text.len()), u8::try_from(code.len()))
        else {
            return;
        };
        if self.entries.len() >> POSITION_BITS != 0 {
            self.buckets.fill([0; 4]);
            self.clear();
            self.dropped = self.start;
            self.entries.clear();
        }
        // Growing it step by step would copy it each time.
        if self.entries.len() > 1 << 16 {
            self.entries.reserve((1_usize << POSITION_BITS).saturating_sub(self.entries.len()));
        }
        let key = self.key(text.as_bytes());
        let bucket = &mut self.buckets[usize::from(key.bucket)];
        let slot = u32::from(key.tag) << POSITION_BITS | self.entries.len() as u32;
        *bucket = [bucket[1], bucket[2], bucket[3], slot];
        self.entries.extend_from_slice(&[text_len, code_len]);
        self.entries.extend_from_slice(text.as_bytes());
        self.entries.extend_from_slice(code);
    }

    pub fn clear(&mut self) {
        self.start = self.dropped + self.entries.len();
    }
}
