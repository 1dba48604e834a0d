//! Floats as nvdisasm spells them, and back.

use half::{bf16, f16};

use super::format::integer;
use super::text::Text;
use crate::spec::low_mask;
use crate::spec::tables::Syntax;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Float {
    F16,
    Bf16,
    F32,
    F64,
}

impl Float {
    /// The widths of the exponent and the fraction.
    fn widths(self) -> (u32, u32) {
        match self {
            Float::F16 => (5, 10),
            Float::Bf16 => (8, 7),
            Float::F32 => (8, 23),
            Float::F64 => (11, 52),
        }
    }

    pub fn widen(self, bits: u64) -> f64 {
        match self {
            Float::F16 => f16::from_bits(bits as u16).to_f64(),
            Float::Bf16 => bf16::from_bits(bits as u16).to_f64(),
            Float::F32 => f32::from_bits(bits as u32).into(),
            Float::F64 => f64::from_bits(bits),
        }
    }

    fn nearest(self, decimal: &str) -> Option<u64> {
        Some(match self {
            Float::F16 => f16::from_f64(decimal.parse().ok()?).to_bits().into(),
            Float::Bf16 => bf16::from_f64(decimal.parse().ok()?).to_bits().into(),
            Float::F32 => decimal.parse::<f32>().ok()?.to_bits().into(),
            Float::F64 => decimal.parse::<f64>().ok()?.to_bits(),
        })
    }

    /// The names of the values with the highest exponent, and the fraction that each stands for alone.
    fn specials(self) -> [(&'static str, u64); 3] {
        let quiet = 1 << (self.widths().1 - 1);
        [("INF", 0), ("QNAN", quiet), ("SNAN", quiet >> 1)]
    }
}

pub fn print(float: Float, bits: u64, syntax: Syntax, out: &mut Text) {
    let value = float.widen(bits);
    if value == 0.0 {
        return out.push(if value.is_sign_negative() { "-0.0 " } else { "0" });
    }
    if !value.is_finite() {
        let (exponent_width, fraction_width) = float.widths();
        let fraction = bits & low_mask(fraction_width);
        let [infinite, quiet, signalling] = float.specials();
        let (name, usual) = [infinite, quiet]
            .into_iter()
            .find(|(_, bit)| fraction == *bit || fraction & bit != 0)
            .unwrap_or(signalling);
        write!(
            out,
            "{}{name}",
            if bits >> (exponent_width + fraction_width) & 1 == 1 { '-' } else { '+' }
        );
        return if syntax == Syntax::Exact && fraction != usual {
            write!(out, "({fraction:#x})")
        } else {
            out.push(" ")
        };
    }
    // C's `%.20e` from a billion up, and `%.20g` below.
    let large = value.abs() >= 1e9;
    let scientific = format!("{value:.*e}", if large { 20 } else { 19 });
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let exponent: i32 = exponent.parse().unwrap_or_default();
    let trim = |digits: &str| digits.trim_end_matches('0').trim_end_matches('.').to_owned();
    match exponent {
        _ if large => write!(out, "{mantissa}e{exponent:+03}"),
        ..-4 => write!(out, "{}e{exponent:+03}", trim(mantissa)),
        _ => out.push(trim(&format!("{value:.*}", (19 - exponent) as usize))),
    }
}

/// The bits of the float at the start of `text`, and its length. A decimal is rounded to the nearest
/// float, unless that would make it infinite or zero.
pub fn parse(float: Float, text: &[u8]) -> Option<(u64, usize)> {
    let sign = usize::from(matches!(text.first(), Some(b'+' | b'-')));
    if text.get(sign)?.is_ascii_alphabetic() {
        return parse_special(float, text, sign);
    }
    let run = |from: usize, of: &[u8]| {
        from + text[from..].iter().take_while(|byte| of.contains(byte)).count()
    };
    let whole_end = run(sign, b"0123456789");
    let mantissa_end = match text[whole_end..] {
        [b'.', b'e' | b'E', b'0'..=b'9' | b'+' | b'-', ..] => whole_end + 1,
        // This point starts a modifier, as in `1.H0`.
        [b'.', letter, ..] if letter.is_ascii_alphabetic() => whole_end,
        [b'.', ..] => run(whole_end + 1, b"0123456789"),
        _ => whole_end,
    };
    let end = match text[mantissa_end..] {
        [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => {
            run(mantissa_end + 2, b"0123456789")
        }
        _ => mantissa_end,
    };
    let bits = float.nearest(std::str::from_utf8(&text[..end]).ok()?)?;
    let is_zero = run(sign, b"0.") >= mantissa_end;
    let value = float.widen(bits);
    (value.is_finite() && (value == 0.0) == is_zero).then_some((bits, end))
}

fn parse_special(float: Float, text: &[u8], sign: usize) -> Option<(u64, usize)> {
    let (exponent_width, fraction_width) = float.widths();
    let named = |name: &str| {
        text.get(sign..sign + name.len())
            .is_some_and(|word| word.eq_ignore_ascii_case(name.as_bytes()))
    };
    let (name, mut fraction) = float.specials().into_iter().find(|(name, _)| named(name))?;
    let mut end = sign + name.len();
    if fraction != 0 && text.get(end) == Some(&b'(') {
        let (payload, len) = integer(&text[end + 1..])?;
        let same_kind =
            (payload as u64) >> (fraction_width - 1) == fraction >> (fraction_width - 1);
        if payload == 0 || !same_kind || text.get(end + 1 + len) != Some(&b')') {
            return None;
        }
        (fraction, end) = (payload as u64, end + len + 2);
    }
    let top = u64::from(text[0] == b'-') << exponent_width | low_mask(exponent_width);
    Some((top << fraction_width | fraction, end))
}
