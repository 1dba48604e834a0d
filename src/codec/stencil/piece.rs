//! The pieces of a stencil: some text, and then a hole for a number that is quick to print.

use crate::codec::text::{Text, hex_digits};
use crate::spec::tables::{Format, Tables, Value};
use crate::spec::{MAX_LEN, low_mask};

/// The most text in one piece.
const TEXT: usize = 16;
/// The bytes that a hole may write.
pub const HOLE_ROOM: usize = 32;
/// The bytes that [`print`] may write.
pub const STENCIL_ROOM: usize = 256 + HOLE_ROOM;

#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Piece {
    text: [u8; TEXT],
    len: u8,
    hole: Hole,
}

#[derive(Clone, Copy)]
pub struct Hole {
    kind: Kind,
    /// Where the number's bits start.
    byte: u8,
    shift: u8,
    /// The power of two that scales it.
    scale: u8,
    mask: u32,
    /// For hex, the sign bit if there is one. For a label, its value.
    extra: u32,
}

/// Each has a bit of its own. A `match` would become an indirect jump, which is predicted less well.
#[derive(Clone, Copy)]
enum Kind {
    /// The text goes on in the next piece.
    Empty = 0,
    Decimal = 1,
    Hex = 2,
    Label = 4,
    End = 8,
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
    const EMPTY: Hole = Hole { kind: Kind::Empty, byte: 0, shift: 0, scale: 0, mask: 0, extra: 0 };
    pub const END: Hole = Hole { kind: Kind::End, ..Hole::EMPTY };

    pub fn label(value: u32) -> Hole {
        Hole { kind: Kind::Label, extra: value, ..Hole::EMPTY }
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
            (Format::Dec, ..=8, 0, 0) => Kind::Decimal,
            (Format::Hex, ..) => Kind::Hex,
            _ => return None,
        };
        let extra = u32::from(signed != 0) << (width - 1);
        Some(Hole { kind, byte: piece.low / 8, shift: piece.low % 8, scale, mask, extra })
    }

    /// Adds the pieces for some text and this hole, and gives the most that they can print.
    pub fn add_after(self, text: &mut Text, pieces: &mut Vec<Piece>) -> usize {
        let (len, last) = (text.len(), text.len().saturating_sub(1) / TEXT * TEXT);
        text.reserve(TEXT);
        text.advance(TEXT);
        let (blocks, _) = text.as_bytes()[..last + TEXT].as_chunks();
        for (start, &text) in (0..).step_by(TEXT).zip(blocks) {
            let (len, hole) = if start == last { (len - last, self) } else { (TEXT, Hole::EMPTY) };
            pieces.push(Piece { text, len: len as u8, hole });
        }
        text.clear();
        len + if self.is(Kind::Decimal) { 3 } else { HOLE_ROOM }
    }

    #[inline(always)]
    fn is(&self, kind: Kind) -> bool {
        self.kind as u8 & kind as u8 != 0
    }

    #[inline(always)]
    fn field(&self, bytes: &[u8; MAX_LEN]) -> u32 {
        let limb = bytemuck::pod_read_unaligned(&bytes[usize::from(self.byte % 16)..][..8]);
        u64::from_le(limb).wrapping_shr(self.shift.into()) as u32 & self.mask
    }

    #[inline(always)]
    fn write_hex(&self, bytes: &[u8; MAX_LEN], room: &mut [u8; HOLE_ROOM]) -> usize {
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

/// Prints the stencil that starts at a piece, and gives its length, which must fit a byte.
#[inline(always)]
pub fn print(
    (pieces, mut at): (&[Piece], usize),
    bytes: &[u8; MAX_LEN],
    label: impl Fn(u32, &mut [u8; HOLE_ROOM]) -> Option<usize>,
    room: &mut [u8; STENCIL_ROOM],
) -> Option<usize> {
    let mut len = 0u8;
    loop {
        let Piece { text, len: text_len, hole } = pieces.get(at)?;
        room[len.into()..][..TEXT].copy_from_slice(text);
        len = len.wrapping_add(*text_len);
        let room: &mut [u8; HOLE_ROOM] = room[len.into()..].first_chunk_mut()?;
        if hole.is(Kind::Decimal) {
            let digits = &DECIMALS[usize::from(hole.field(bytes) as u8)];
            room[..4].copy_from_slice(digits);
            len = len.wrapping_add(digits[3]);
        } else if hole.is(Kind::End) {
            return Some(len.into());
        } else if hole.is(Kind::Hex) {
            len = len.wrapping_add(hole.write_hex(bytes, room) as u8);
        } else if hole.is(Kind::Label) {
            len = len.wrapping_add(label(hole.extra, room)? as u8);
        }
        at += 1;
    }
}
