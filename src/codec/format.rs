//! Number formats: each one's printer beside its parser.

use super::float::{self, Float};
use super::text::Text;
use crate::spec::tables::{Format, Syntax};

impl Format {
    pub fn float(self) -> Option<Float> {
        match self {
            Format::F16 | Format::Point16 => Some(Float::F16),
            Format::Bf16 | Format::PointBf16 => Some(Float::Bf16),
            Format::F32 | Format::Point32 => Some(Float::F32),
            Format::F64 | Format::Point64 => Some(Float::F64),
            _ => None,
        }
    }

    fn needs_point(self) -> bool {
        matches!(self, Format::Point16 | Format::PointBf16 | Format::Point32 | Format::Point64)
    }

    /// Prints the number of a field that is `width` bits wide.
    #[inline]
    pub fn print(self, number: i64, width: u8, syntax: Syntax, out: &mut Text) {
        let width = usize::from(width);
        match self {
            Format::Dec => out.push_decimal(number),
            Format::Hex => {
                out.push_block(
                    if number < 0 { b"-0x " } else { b"0x  " },
                    2 + usize::from(number < 0),
                );
                out.push_hex(number.unsigned_abs(), 1, false);
            }
            Format::Hex64 => {
                out.push("0x");
                out.push_hex(number as u64, 1, false);
            }
            Format::HexUp => {
                out.push(if number < 0 { "0x-" } else { "0x" });
                out.push_hex(number.unsigned_abs(), 1, true);
            }
            Format::HexBare => out.push_hex(number as u64, 1, false),
            Format::Dec2 => write!(out, "{number:02}"),
            Format::Bin => write!(out, "0b{number:0width$b}"),
            Format::Digits => write!(out, "{number:0width$b}"),
            _ => self.print_float(number as u64, syntax, out),
        }
    }

    fn print_float(self, bits: u64, syntax: Syntax, out: &mut Text) {
        let start = out.len();
        float::print(self.float().unwrap_or(Float::F64), bits, syntax, out);
        if self.needs_point()
            && out.as_bytes()[start..].iter().all(|byte| b"-0123456789".contains(byte))
        {
            out.push(".0");
        }
    }

    /// Reads a number at the start of `text`, and gives its length. One that is `glued` to a letter,
    /// as in `r07`, is plain digits.
    #[inline]
    pub fn parse(self, text: &[u8], width: u8, glued: bool) -> Option<(i64, usize)> {
        let plain =
            |text: &[u8], radix: u32| digits(text, radix).map(|(value, len)| (value as i64, len));
        match self {
            Format::Dec | Format::Dec2 if glued => plain(text, 10).filter(|(value, _)| *value >= 0),
            Format::Dec2 => plain(text, 10).filter(|(value, _)| *value >= 0),
            Format::Dec | Format::Hex | Format::Hex64 | Format::HexUp | Format::Bin => {
                integer(text)
            }
            Format::HexBare => plain(text, 16),
            Format::Digits => {
                plain(text.get(..width.into())?, 2).filter(|&(_, len)| len == usize::from(width))
            }
            _ => {
                let (bits, len) = float::parse(self.float()?, text)?;
                let has_point = text[..len].iter().any(|byte| !b"+-0123456789".contains(byte));
                (has_point || !self.needs_point()).then_some((bits as i64, len))
            }
        }
    }
}

#[inline]
fn digits(text: &[u8], radix: u32) -> Option<(u64, usize)> {
    let (mut value, mut len) = (0u64, 0);
    for digit in text.iter().map_while(|&byte| char::from(byte).to_digit(radix)) {
        value = value.checked_mul(radix.into())?.checked_add(digit.into())?;
        len += 1;
    }
    (len > 0).then_some((value, len))
}

/// An integer as assemblers read it: signed, and in hex, binary, octal or decimal. Those from 2^63 up wrap.
#[inline]
pub fn integer(text: &[u8]) -> Option<(i64, usize)> {
    let sign = usize::from(matches!(text.first(), Some(b'+' | b'-')));
    let (prefix, radix) = match text[sign..] {
        [b'0', b'x', b'-', ..] if sign == 0 => (3, 16),
        [b'0', b'x' | b'X', ..] => (2, 16),
        [b'0', b'b' | b'B', b'0' | b'1', ..] => (2, 2),
        [b'0', b'0'..=b'9', ..] => (1, 8),
        _ => (0, 10),
    };
    let (magnitude, len) = digits(&text[sign + prefix..], radix)?;
    let value = if text[0] == b'-' || prefix == 3 {
        0i64.checked_sub_unsigned(magnitude)?
    } else {
        magnitude as i64
    };
    Some((value, sign + prefix + len))
}
