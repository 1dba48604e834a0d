//! String tables, and the two kinds of symbol hash table.

use object::elf::{gnu_hash, hash};
use rustc_hash::FxHashMap;

use crate::container::elf::records::Encoding;
use crate::container::elf::string_at;

/// Finds strings in a finished table.
pub struct StringIndex<'t> {
    table: &'t [u8],
    whole: FxHashMap<&'t [u8], u64>,
}

impl<'t> StringIndex<'t> {
    pub fn new(table: &'t [u8]) -> StringIndex<'t> {
        let (mut whole, mut start) = (FxHashMap::default(), 0);
        for end in memchr::memchr_iter(0, table) {
            whole.entry(&table[start..end]).or_insert(start as u64);
            start = end + 1;
        }
        StringIndex { table, whole }
    }

    /// The `name_at` that a directive needs to find the string at `offset`: zero if none.
    pub fn hint_for(&self, offset: u64) -> u64 {
        let first = string_at(self.table, offset).and_then(|name| self.whole.get(name));
        if first == Some(&offset) { 0 } else { offset }
    }

    /// Where `name` is: at `hint`, or else as a whole string, or else as the end of one.
    pub fn find(&self, name: &[u8], hint: u64) -> Option<u64> {
        if (hint != 0 && string_at(self.table, hint) == Some(name)) || self.table.is_empty() {
            return Some(hint).filter(|_| !self.table.is_empty() || name.is_empty());
        }
        self.whole.get(name).copied().or_else(|| {
            memchr::memmem::find(self.table, &[name, b"\0"].concat()).map(|at| at as u64)
        })
    }
}

/// Appends `name` to a string table that starts with an empty string, and returns its offset.
pub fn add_string(table: &mut Vec<u8>, name: &str) -> u64 {
    if name.is_empty() {
        return 0;
    }
    table.extend(name.bytes().chain([0]));
    (table.len() - name.len() - 1) as u64
}

/// The shape of a hash table. With the names of the symbols, it gives the table's bytes.
#[derive(Clone, Copy, Default)]
pub struct HashShape {
    pub buckets: u32,
    /// These three are zero in a System V table.
    pub first: u32,
    pub bloom_words: u32,
    pub shift: u32,
}

impl HashShape {
    /// `None` if no table has this shape.
    pub fn table(self, names: &[&[u8]], encoding: Encoding) -> Option<Vec<u8>> {
        let most = names.len() as u64 * 8 + 64;
        let fits = u64::from(self.buckets.max(self.bloom_words)) <= most && self.shift < 32;
        if self.buckets == 0 || !fits || self.first as usize > names.len() {
            return None;
        }
        Some(if self.bloom_words == 0 {
            self.system_v(names, encoding)
        } else {
            self.gnu(names, encoding)
        })
    }

    fn system_v(self, names: &[&[u8]], encoding: Encoding) -> Vec<u8> {
        let (mut buckets, mut chains) = (vec![0; self.buckets as usize], vec![0; names.len()]);
        for (index, name) in names.iter().enumerate().skip(1) {
            let bucket = &mut buckets[(hash(name) % self.buckets) as usize];
            chains[index] = std::mem::replace(bucket, index as u32);
        }
        let mut bytes = Vec::new();
        for word in [self.buckets, names.len() as u32].into_iter().chain(buckets).chain(chains) {
            encoding.push(word.into(), 4, &mut bytes);
        }
        bytes
    }

    fn gnu(mut self, names: &[&[u8]], encoding: Encoding) -> Vec<u8> {
        let hashes: Vec<u32> = names[self.first as usize..].iter().map(|n| gnu_hash(n)).collect();
        // Symbols must be in the order of their buckets, as with one bucket they always are.
        if !hashes.is_sorted_by_key(|hash| hash % self.buckets) {
            self.buckets = 1;
        }
        let bits = encoding.word() as u32 * 8;
        let mut bloom = vec![0u64; self.bloom_words as usize];
        let (mut buckets, mut chains) = (vec![0; self.buckets as usize], Vec::new());
        for (index, &hash) in hashes.iter().enumerate() {
            bloom[(hash / bits % self.bloom_words) as usize] |=
                1 << (hash % bits) | 1 << ((hash >> self.shift) % bits);
            let bucket = hash % self.buckets;
            if buckets[bucket as usize] == 0 {
                buckets[bucket as usize] = self.first + index as u32;
            }
            let is_last = hashes.get(index + 1).is_none_or(|next| next % self.buckets != bucket);
            chains.push(hash & !1 | u32::from(is_last));
        }
        let mut bytes = Vec::new();
        for word in [self.buckets, self.first, self.bloom_words, self.shift] {
            encoding.push(word.into(), 4, &mut bytes);
        }
        for word in bloom {
            encoding.push(word, encoding.word(), &mut bytes);
        }
        for word in buckets.into_iter().chain(chains) {
            encoding.push(word.into(), 4, &mut bytes);
        }
        bytes
    }
}
