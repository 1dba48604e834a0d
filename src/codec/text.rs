//! An output buffer that is written in fixed-size blocks, which need no loop and no call.

use std::fmt;

#[derive(Default)]
pub struct Text {
    /// Longer than the text; what lies past `len` is scratch.
    pub(super) bytes: Vec<u8>,
    pub(super) len: usize,
}

/// The hex digits of a 32-bit number, highest first.
#[inline]
pub fn hex_digits(value: u32, upper: bool) -> [u8; 8] {
    let spread = u64::from(value);
    let spread = (spread | spread << 16) & 0x0000_ffff_0000_ffff;
    let spread = (spread | spread << 8) & 0x00ff_00ff_00ff_00ff;
    let nibbles = (spread | spread << 4) & 0x0f0f_0f0f_0f0f_0f0f;
    let letters = (nibbles + 0x0606_0606_0606_0606) >> 4 & 0x0101_0101_0101_0101;
    (nibbles + 0x3030_3030_3030_3030 + letters * if upper { 7 } else { 39 }).to_be_bytes()
}

/// The two hex digits of each byte. The compiler turns this into a few vector instructions.
#[inline(always)]
pub fn hex_pairs(bytes: &[u8; 16]) -> [u8; 32] {
    let digit = |nibble: u8| nibble + b'0' + if nibble as i8 > 9 { b'a' - b'0' - 10 } else { 0 };
    let mut digits = [0; 32];
    for (pair, &byte) in digits.as_chunks_mut().0.iter_mut().zip(bytes) {
        *pair = [digit(byte >> 4), digit(byte & 15)];
    }
    digits
}

impl Text {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    /// The text. It is empty if something other than UTF-8 was pushed.
    pub fn as_str(&self) -> &str {
        std::str::from_utf8(self.as_bytes()).unwrap_or_default()
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    #[inline]
    pub(super) fn reserve(&mut self, extra: usize) {
        if self.bytes.len() - self.len < extra {
            self.grow(extra);
        }
    }

    #[cold]
    fn grow(&mut self, extra: usize) {
        // Only what will soon be used is filled, since touching fresh pages is what costs.
        self.bytes.resize(self.len + extra + self.len.clamp(256, 1 << 14), 0);
    }

    /// The next `N` bytes, to fill before [`Text::advance`].
    #[inline(always)]
    pub fn room<const N: usize>(&mut self) -> &mut [u8; N] {
        if self.len.checked_add(N).is_none_or(|end| end > self.bytes.len()) {
            return self.new_room();
        }
        (&mut self.bytes[self.len..self.len + N]).try_into().expect("the slice has N bytes")
    }

    #[cold]
    #[inline(never)]
    fn new_room<const N: usize>(&mut self) -> &mut [u8; N] {
        self.grow(N);
        self.room()
    }

    /// The text from `start` on as a block and its length, if it fits.
    #[inline(always)]
    pub(super) fn block_from<const N: usize>(&mut self, start: usize) -> Option<(&[u8; N], usize)> {
        self.reserve(N);
        let len = self.len - start;
        self.bytes[start..].first_chunk().filter(|_| len <= N).map(|block| (block, len))
    }

    /// Keeps `count` bytes of the last [`Text::room`].
    #[inline]
    pub fn advance(&mut self, count: usize) {
        self.len += count;
    }

    /// Appends the first `len` bytes of a block.
    #[inline(always)]
    pub fn push_block<const N: usize>(&mut self, block: &[u8; N], len: usize) {
        let start = self.len;
        self.room::<N>().copy_from_slice(block);
        self.len = start + len;
    }

    #[inline]
    pub fn push(&mut self, bytes: impl AsRef<[u8]>) {
        let bytes = bytes.as_ref();
        self.reserve(bytes.len());
        self.bytes[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    /// Appends `value` in hex, with at least `least` digits (1 to 16).
    #[inline(always)]
    pub fn push_hex(&mut self, value: u64, least: u32, upper: bool) {
        let count = (16 - value.leading_zeros() / 4).max(least);
        let aligned = value << (64 - 4 * count);
        let room = self.room::<16>();
        room[..8].copy_from_slice(&hex_digits((aligned >> 32) as u32, upper));
        if count > 8 {
            room[8..].copy_from_slice(&hex_digits(aligned as u32, upper));
        }
        self.len += count as usize;
    }

    /// Appends each byte as two hex digits.
    pub fn push_hex_bytes(&mut self, bytes: &[u8]) {
        for part in bytes.chunks(16) {
            let mut padded = [0; 16];
            padded[..part.len()].copy_from_slice(part);
            self.push_block(&hex_pairs(&padded), 2 * part.len());
        }
    }

    #[inline]
    pub fn push_decimal(&mut self, value: i64) {
        self.push(itoa::Buffer::new().format(value));
    }

    /// Takes the text from `tail` on, and puts it in place of the earlier `replaced`.
    pub fn move_tail(&mut self, tail: usize, replaced: std::ops::Range<usize>) {
        self.bytes[replaced.end..self.len].rotate_right(self.len - tail);
        self.bytes.copy_within(replaced.end..self.len, replaced.start);
        self.len -= replaced.len();
    }

    /// Appends spaces up to `len` bytes, if the text is shorter.
    #[inline]
    pub fn pad_to(&mut self, len: usize) {
        while self.len < len {
            self.push_block(&[b' '; 64], (len - self.len).min(64));
        }
    }

    /// Makes `write!` work, without a result to check.
    pub fn write_fmt(&mut self, arguments: fmt::Arguments) {
        struct Sink<'a>(&'a mut Text);
        impl fmt::Write for Sink<'_> {
            fn write_str(&mut self, text: &str) -> fmt::Result {
                self.0.push(text);
                Ok(())
            }
        }
        // The sink never fails.
        let _ = fmt::write(&mut Sink(self), arguments);
    }
}
