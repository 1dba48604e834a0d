//! An output buffer that is written in fixed-size blocks, which need no loop and no call.

use std::{fmt, io};

use bytemuck::cast;
use wide::{i8x16, u16x8};

#[derive(Default)]
pub struct Text {
    /// Longer than the text; what lies past `len` is scratch.
    bytes: Vec<u8>,
    len: usize,
}

/// The two hex digits of each byte.
#[inline(always)]
pub fn hex_pairs(bytes: [u8; 16], upper: bool) -> [u8; 32] {
    let digits = |nibbles: i8x16| {
        let letter = i8x16::splat(if upper { b'A' - b'0' - 10 } else { b'a' - b'0' - 10 } as i8);
        nibbles + i8x16::splat(b'0' as i8) + (nibbles.simd_gt(i8x16::splat(9)) & letter)
    };
    let nibble = |bytes: u16x8| cast::<_, i8x16>(bytes & u16x8::splat(0x0f0f));
    let (high, low) = (nibble(cast::<_, u16x8>(bytes) >> 4), nibble(cast(bytes)));
    cast([digits(high.interleave_low(low)), digits(high.interleave_high(low))])
}

/// The hex digits of a number, with at least `least` (1 to 16), and how many there are.
#[inline(always)]
pub fn hex_digits(value: u64, least: u32, upper: bool) -> ([u8; 16], usize) {
    let count = ((value | 1).ilog2() / 4 + 1).max(least);
    let bytes = cast([(value << (64 - 4 * count)).to_be(), 0]);
    (cast::<_, [[u8; 16]; 2]>(hex_pairs(bytes, upper))[0], count as usize)
}

impl Text {
    pub fn with_capacity(capacity: usize) -> Text {
        Text { bytes: Vec::with_capacity(capacity), len: 0 }
    }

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
    pub fn reserve(&mut self, extra: usize) {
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

    /// The text and the scratch after it, if it fits a block.
    #[inline(always)]
    pub fn block<const N: usize>(&self) -> Option<&[u8; N]> {
        self.bytes.first_chunk().filter(|_| self.len <= N)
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

    #[inline(always)]
    pub fn push(&mut self, bytes: impl AsRef<[u8]>) {
        let bytes = bytes.as_ref();
        self.reserve(bytes.len());
        self.bytes[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    /// Appends the first `len` bytes of `bytes`, as a block if they are few and more follow.
    #[inline(always)]
    pub fn push_from(&mut self, bytes: &[u8], len: usize) {
        match bytes.first_chunk::<16>() {
            Some(block) if len <= 16 => self.push_block(block, len),
            _ => self.push(&bytes[..len]),
        }
    }

    /// Appends a copy of a part of itself.
    pub fn push_again(&mut self, part: std::ops::Range<usize>) {
        self.reserve(part.len());
        self.bytes.copy_within(part.clone(), self.len);
        self.len += part.len();
    }

    /// Appends what `write` puts down, which is quicker than many pushes. With the padding of its blocks, that must
    /// be at most `most` bytes.
    #[inline(always)]
    pub fn write_within(&mut self, most: usize, write: impl FnOnce(&mut Pen)) {
        self.reserve(most);
        let mut pen = Pen { room: &mut self.bytes[self.len..], len: 0 };
        write(&mut pen);
        self.len += pen.len;
    }

    /// Appends `value` in hex, with at least `least` digits (1 to 16).
    #[inline(always)]
    pub fn push_hex(&mut self, value: u64, least: u32, upper: bool) {
        let (digits, count) = hex_digits(value, least, upper);
        self.push_block(&digits, count);
    }

    /// Appends each byte as two hex digits.
    pub fn push_hex_bytes(&mut self, bytes: &[u8]) {
        self.write_within(2 * bytes.len() + 32, |pen| pen.push_hex_bytes(bytes, bytes.len()));
    }

    #[inline]
    pub fn push_decimal(&mut self, value: i64) {
        match u8::try_from(value) {
            Ok(small @ 0..10) => self.push_block(&[b'0' + small], 1),
            Ok(small @ 10..100) => self.push_block(&[b'0' + small / 10, b'0' + small % 10], 2),
            _ => self.push(itoa::Buffer::new().format(value)),
        }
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

impl io::Write for Text {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.push(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes into room that a [`Text`] has made.
pub struct Pen<'a> {
    room: &'a mut [u8],
    len: usize,
}

impl Pen<'_> {
    #[inline(always)]
    pub fn push(&mut self, bytes: impl AsRef<[u8]>) {
        let bytes = bytes.as_ref();
        self.room[self.len..self.len + bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    /// Appends a part of a text, as a block of `N` bytes if it fits one.
    #[inline(always)]
    pub fn push_part<const N: usize>(&mut self, text: &Text, start: usize, len: usize) {
        match text.bytes.get(start..start + N) {
            Some(block) if len <= N => {
                self.push(block);
                self.len -= N - len;
            }
            _ => self.push(&text.bytes[start..][..len]),
        }
    }

    /// Appends each of the first `len` bytes as two hex digits.
    #[inline(always)]
    pub fn push_hex_bytes(&mut self, bytes: &[u8], len: usize) {
        for start in (0..len).step_by(16) {
            let padded = || std::array::from_fn(|at| bytes.get(start + at).copied().unwrap_or(0));
            self.push(hex_pairs(
                bytes[start..].first_chunk().copied().unwrap_or_else(padded),
                false,
            ));
            self.len -= 32 - 2 * (len - start).min(16);
        }
    }

    /// Takes back the last byte, if it is this one.
    #[inline(always)]
    pub fn drop_last(&mut self, byte: u8) {
        self.len -= usize::from(self.room[..self.len].ends_with(&[byte]));
    }
}
