//! The entries of `REL` and `RELA` tables.

use super::records::Encoding;

#[derive(Clone, Copy)]
pub struct RelocationEntry {
    pub offset: u64,
    pub kind: u64,
    /// An index into the linked symbol table.
    pub symbol: u64,
    /// Nothing in a `REL` table.
    pub addend: Option<i64>,
}

/// The type is the low part of one word, and the symbol's index the rest.
fn kind_bits(encoding: Encoding) -> u32 {
    if encoding.wide { 32 } else { 8 }
}

impl RelocationEntry {
    pub fn size(encoding: Encoding, has_addend: bool) -> usize {
        encoding.word() * (2 + usize::from(has_addend))
    }

    /// `bytes` are the whole entry, so their length tells whether it has an addend.
    pub fn read(bytes: &[u8], encoding: Encoding) -> RelocationEntry {
        let mut words = bytes.chunks(encoding.word()).map(|word| encoding.read(word));
        let (offset, info) = (words.next().unwrap_or(0), words.next().unwrap_or(0));
        let spare = 64 - 8 * encoding.word();
        RelocationEntry {
            offset,
            kind: info & ((1 << kind_bits(encoding)) - 1),
            symbol: info >> kind_bits(encoding),
            addend: words.next().map(|addend| addend.cast_signed() << spare >> spare),
        }
    }

    pub fn to_bytes(self, encoding: Encoding) -> Vec<u8> {
        let (mut bytes, info) = (Vec::new(), self.symbol << kind_bits(encoding) | self.kind);
        let words = [self.offset, info].into_iter().chain(self.addend.map(i64::cast_unsigned));
        words.for_each(|word| encoding.push(word, encoding.word(), &mut bytes));
        bytes
    }
}
