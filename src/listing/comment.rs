//! The end of a line of our own layout: `// 0xADDRESS: BYTES` as `decode` reads it, and a newline.

use crate::codec::{Text, hex_digits, hex_pairs};
use crate::family::Family;

/// The bytes that [`Comments::write`] may use after a line's text.
pub const COMMENT_ROOM: usize = 72;
/// The address's last digits, which are written for each line.
const OWN_DIGITS: usize = 4;

static PAIRS: [[u8; 2]; 256] = {
    let (mut all, mut at, digits) = ([[0; 2]; 256], 0, b"0123456789abcdef");
    while at < 256 {
        all[at] = [digits[at / 16], digits[at % 16]];
        at += 1;
    }
    all
};

/// Where a comment starts, unless the text is longer.
#[inline(always)]
pub const fn column(family: Family) -> usize {
    family.framing().comment_column
}

/// Writes the comments of the lines whose addresses differ only in their last digits.
#[derive(Clone, Copy)]
pub struct Comments {
    /// ` // 0x` and the other digits.
    opening: [u8; 24],
    opening_len: u8,
    base: u16,
    end: usize,
}

impl Comments {
    /// For the lines from `offset` on, in code whose address is `base`.
    #[inline]
    pub fn new(base: u64, offset: usize) -> Comments {
        let address = base.wrapping_add(offset as u64);
        let (digits, count) = hex_digits(address, OWN_DIGITS as u32, false);
        let mut opening = [b' '; 24];
        opening[..6].copy_from_slice(b" // 0x");
        opening[6..22].copy_from_slice(&digits);
        let end = offset.saturating_add(usize::from(!(address as u16)) + 1);
        Comments { opening, opening_len: (6 + count - OWN_DIGITS) as u8, base: base as u16, end }
    }

    /// The first offset that it does not hold for.
    pub fn end(&self) -> usize {
        self.end
    }

    /// Ends the instruction in `line[..used]` with the first `shown` of `bytes`, and gives the line's length.
    /// The line must have its spaces up to the [`column`].
    #[inline(always)]
    pub fn write(
        &self,
        family: Family,
        place: (usize, &[u8; 16], usize),
        line: &mut [u8],
        used: usize,
    ) -> Option<usize> {
        let start = used.max(column(family));
        Some(start + self.write_alone(place, line.get_mut(start..)?.first_chunk_mut()?))
    }

    /// Appends a comment to the line that began at `start`, with the first `shown` bytes of `code`.
    #[inline(always)]
    pub fn push(
        &self,
        family: Family,
        start: usize,
        (offset, code, shown): (usize, &[u8], usize),
        out: &mut Text,
    ) {
        let bytes = code
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|index| code.get(index).copied().unwrap_or(0)));
        out.pad_to(start + column(family));
        let len = self.write_alone((offset, &bytes, shown), out.room());
        out.advance(len);
        if shown > bytes.len() {
            out.truncate(out.len() - 1);
            out.push_hex_bytes(&code[bytes.len()..shown]);
            out.push("\n");
        }
    }

    #[inline(always)]
    fn write_alone(
        &self,
        (offset, bytes, shown): (usize, &[u8; 16], usize),
        room: &mut [u8; COMMENT_ROOM],
    ) -> usize {
        room[..24].copy_from_slice(&self.opening);
        let start = usize::from(self.opening_len % 32);
        let (digits, room) = room[start..].split_at_mut(OWN_DIGITS);
        let address = self.base.wrapping_add(offset as u16);
        digits[..2].copy_from_slice(&PAIRS[usize::from(address >> 8)]);
        digits[2..].copy_from_slice(&PAIRS[usize::from(address as u8)]);
        let (shown, mut end) = (shown.min(bytes.len()), 0);
        if shown != 0 {
            let pairs = hex_pairs(*bytes, false);
            room[..2].copy_from_slice(b": ");
            room[2..18].copy_from_slice(&pairs[..16]);
            if shown > 8 {
                room[18..34].copy_from_slice(&pairs[16..]);
            }
            end = 2 + 2 * shown;
        }
        room[end] = b'\n';
        start + OWN_DIGITS + end + 1
    }
}
