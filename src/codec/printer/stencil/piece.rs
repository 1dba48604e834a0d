//! The pieces of a stencil: its head of text, and then each hole for a number with the text after it.

use bytemuck::{Pod, Zeroable};

use super::LEN;
use crate::codec::text::{Text, hex_digits};
use crate::spec::low_mask;
use crate::spec::tables::{Format, Tables, Value};

/// The most text in one piece.
const TEXT: usize = 16;
/// The bytes that a hole may write.
pub const HOLE_ROOM: usize = 32;
/// The bytes that [`Shelf::print`] may write.
pub const STENCIL_ROOM: usize = 256 + HOLE_ROOM;

/// No stencil has more, since its longest text fits a byte.
const MOST_PIECES: usize = 256;

/// A stencil's first piece is all text: its head.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(32))]
struct Piece {
    text: [u8; TEXT],
    hole: Hole,
    len: u32,
}

/// Where a stencil's pieces are on the [`Shelf`].
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct Pieces {
    head: u16,
    head_len: u8,
    /// Those after the head.
    count: u8,
}

/// The pieces of all stencils. Any [`Pieces`] lie inside it, so printing them needs no bounds check.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Shelf {
    used: usize,
    /// To a whole cache line.
    padding: [u8; 64 - size_of::<usize>()],
    pieces: [Piece; (1 << 16) + MOST_PIECES],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Hole {
    kind: u8,
    /// Where the number's bits start.
    limb: u8,
    shift: u8,
    /// The power of two that scales it.
    scale: u8,
    mask: u32,
    /// For hex, the sign bit if there is one. For a label, its value.
    extra: u32,
}

/// Each has a bit of its own. A `match` would become an indirect jump, which is predicted less well.
mod kind {
    /// The text goes on from the piece before.
    pub const EMPTY: u8 = 0;
    pub const DECIMAL: u8 = 1;
    pub const HEX: u8 = 2;
    pub const LABEL: u8 = 4;
}

/// Up to three digits, and their count.
static DECIMALS: [[u8; 4]; 256] = {
    let (mut all, mut at) = ([[0; 4]; 256], 0);
    while at < 256 {
        let number = at as u8;
        let [hundreds, tens, ones] =
            [b'0' + number / 100, b'0' + number / 10 % 10, b'0' + number % 10];
        all[at] = match number {
            0..10 => [ones, 0, 0, 1],
            10..100 => [tens, ones, 0, 2],
            _ => [hundreds, tens, ones, 3],
        };
        at += 1;
    }
    all
};

impl Hole {
    const EMPTY: Hole = Hole { kind: kind::EMPTY, limb: 0, shift: 0, scale: 0, mask: 0, extra: 0 };

    pub fn label(value: u32) -> Hole {
        Hole { kind: kind::LABEL, extra: value, ..Hole::EMPTY }
    }

    /// Nothing unless the number is one run of bits, and small or in hex.
    pub fn of(tables: &Tables, value: &Value, format: Format) -> Option<Hole> {
        let &[piece] = value.pieces.of(tables.pieces) else { return None };
        let &Value { xor: 0, bias: 0, relative: 0, width: width @ 1..=32, scale, signed, .. } =
            value
        else {
            return None;
        };
        if value.picks.len != 0
            || piece.width != width
            || piece.low >= 128
            || scale.count_ones() != 1
        {
            return None;
        }
        let (mask, scale) = (low_mask(width.into()) as u32, scale.trailing_zeros() as u8);
        let kind = match (format, width, scale, signed) {
            (Format::Dec, ..=8, 0, 0) => kind::DECIMAL,
            (Format::Hex, ..) => kind::HEX,
            _ => return None,
        };
        let extra = u32::from(signed != 0) << (width - 1);
        Some(Hole { kind, limb: piece.low / 64, shift: piece.low % 64, scale, mask, extra })
    }

    /// The most that it can print.
    fn longest(&self) -> usize {
        if self.is(kind::DECIMAL) { 3 } else { HOLE_ROOM }
    }

    #[inline(always)]
    fn is(&self, kind: u8) -> bool {
        self.kind & kind != 0
    }

    #[inline(always)]
    fn field(&self, bytes: &[u8; LEN]) -> u32 {
        let limb = u64::from_le_bytes(bytes.as_chunks().0[usize::from(self.limb % 2)]);
        limb.wrapping_shr(self.shift.into()) as u32 & self.mask
    }

    #[inline(always)]
    fn write_hex(&self, bytes: &[u8; LEN], room: &mut [u8; HOLE_ROOM]) -> usize {
        let number = i64::from(self.field(bytes) ^ self.extra) - i64::from(self.extra);
        let number = number.wrapping_shl(self.scale.into());
        let (sign, (digits, count)) =
            (usize::from(number < 0), hex_digits(number.unsigned_abs(), 1, false));
        room[0] = b'-';
        room[sign..][..2].copy_from_slice(b"0x");
        room[sign + 2..][..16].copy_from_slice(&digits);
        sign + 2 + count
    }
}

impl Shelf {
    pub fn is_full(&self) -> bool {
        self.used > u16::MAX.into()
    }

    /// Adds the pieces of a text with holes at these places. Nothing if it is full, or the text can be too long.
    pub fn add(&mut self, text: &mut Text, holes: &[(usize, Hole)]) -> Option<Pieces> {
        let (head, end) = (u16::try_from(self.used).ok()?, text.len());
        u8::try_from(holes.iter().fold(end, |len, (_, hole)| len + hole.longest())).ok()?;
        let end_before = |hole: usize| holes.get(hole).map_or(end, |&(at, _)| at);
        text.pad_to(end + size_of::<Piece>());
        let (text, pieces) = (text.as_bytes(), &mut self.pieces[self.used..]);
        pieces[0] = bytemuck::pod_read_unaligned(&text[..size_of::<Piece>()]);
        let head_len = end_before(0).min(size_of::<Piece>());
        let (mut at, mut passed, mut count) = (head_len, 0, 0);
        while at < end || passed < holes.len() {
            let hole = holes.get(passed).filter(|&&(place, _)| place == at);
            passed += usize::from(hole.is_some());
            let (hole, len) =
                (hole.map_or(Hole::EMPTY, |&(_, hole)| hole), TEXT.min(end_before(passed) - at));
            let text = bytemuck::pod_read_unaligned(&text[at..][..TEXT]);
            count += 1;
            pieces[count] = Piece { text, hole, len: len as u32 };
            at += len;
        }
        self.used += 1 + count;
        Some(Pieces { head, head_len: head_len as u8, count: count as u8 })
    }

    /// Prints an instruction, and gives the length.
    #[inline(always)]
    pub fn print(
        &self,
        Pieces { head, head_len, count }: Pieces,
        bytes: &[u8; LEN],
        label: impl Fn(u32, &mut [u8; HOLE_ROOM]) -> Option<usize>,
        room: &mut [u8; STENCIL_ROOM],
    ) -> Option<usize> {
        let (head, rest) = self.pieces[head.into()..].split_first()?;
        room[..size_of::<Piece>()].copy_from_slice(bytemuck::bytes_of(head));
        let mut len = head_len;
        for Piece { hole, text, len: text_len } in &rest[..count.into()] {
            let gap: &mut [u8; HOLE_ROOM] = room[len.into()..].first_chunk_mut()?;
            if hole.is(kind::DECIMAL) {
                let digits = &DECIMALS[usize::from(hole.field(bytes) as u8)];
                gap[..4].copy_from_slice(digits);
                len = len.wrapping_add(digits[3]);
            } else if hole.is(kind::HEX) {
                len = len.wrapping_add(hole.write_hex(bytes, gap) as u8);
            } else if hole.is(kind::LABEL) {
                len = len.wrapping_add(label(hole.extra, gap)? as u8);
            }
            room[len.into()..][..TEXT].copy_from_slice(text);
            len = len.wrapping_add(*text_len as u8);
        }
        Some(len.into())
    }
}
