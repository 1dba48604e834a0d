//! Floats that the host lacks, and roundings that it does not offer.

use rustc_apfloat::{Float, Round};

/// What a format has in place of its highest numbers.
#[derive(Clone, Copy, PartialEq)]
enum Top {
    /// Infinity and NaNs, in the last exponent.
    Ieee,
    /// One NaN, with every bit set.
    LastIsNan,
    /// Nothing. Its one NaN is where -0 would be, and its bias is one more.
    NanForMinusZero,
    Nothing,
}

pub struct Format {
    pub name: &'static str,
    exponent: u32,
    fraction: u32,
    top: Top,
}

const fn format(name: &'static str, exponent: u32, fraction: u32, top: Top) -> Format {
    Format { name, exponent, fraction, top }
}

pub const FORMATS: [Format; 11] = [
    format("f32", 8, 23, Top::Ieee),
    format("tf32", 8, 10, Top::Ieee),
    format("f16", 5, 10, Top::Ieee),
    format("bf16", 8, 7, Top::Ieee),
    format("e5m2", 5, 2, Top::Ieee),
    format("e4m3", 4, 3, Top::LastIsNan),
    format("e5m2fnuz", 5, 2, Top::NanForMinusZero),
    format("e4m3fnuz", 4, 3, Top::NanForMinusZero),
    format("e3m2", 3, 2, Top::Nothing),
    format("e2m3", 2, 3, Top::Nothing),
    format("e2m1", 2, 1, Top::Nothing),
];

pub const ROUNDINGS: [(&str, Round); 5] = [
    ("nearest", Round::NearestTiesToEven),
    ("zero", Round::TowardZero),
    ("down", Round::TowardNegative),
    ("up", Round::TowardPositive),
    ("away", Round::NearestTiesToAway),
];

fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// `value` times two to the power `exponent`, rounded once.
pub fn ldexp(value: f64, exponent: i64) -> f64 {
    match exponent {
        -1022..=1023 => value * power_of_two(exponent),
        _ => {
            let wide = rustc_apfloat::ieee::Double::from_bits(value.to_bits().into());
            f64::from_bits(wide.scalbn(exponent.clamp(-4096, 4096) as i32).to_bits() as u64)
        }
    }
}

impl Format {
    fn sign(&self) -> u64 {
        1 << (self.exponent + self.fraction)
    }

    fn bias(&self) -> i64 {
        (1 << (self.exponent - 1)) - i64::from(self.top != Top::NanForMinusZero)
    }

    /// The bits of its largest finite number.
    fn largest(&self) -> u64 {
        match self.top {
            Top::Ieee => self.sign() - (1 << self.fraction) - 1,
            Top::LastIsNan => self.sign() - 2,
            _ => self.sign() - 1,
        }
    }

    /// Bits above the format's own do not count.
    #[inline]
    pub fn decode(&self, bits: u64) -> f64 {
        let (magnitude, is_negative) = (bits & (self.sign() - 1), bits & self.sign() != 0);
        let exponent = (magnitude >> self.fraction).max(1);
        let significand = magnitude - ((exponent - 1) << self.fraction);
        let value = match self.top {
            Top::NanForMinusZero if is_negative && magnitude == 0 => f64::NAN,
            Top::Ieee if magnitude == self.largest() + 1 => f64::INFINITY,
            _ if magnitude > self.largest() => f64::NAN,
            _ => {
                significand as i64 as f64
                    * power_of_two(exponent as i64 - self.bias() - i64::from(self.fraction))
            }
        };
        if is_negative { -value } else { value }
    }

    pub fn encode(&self, value: f64, rounding: Round) -> u64 {
        let sign = if value.is_sign_negative() { self.sign() } else { 0 };
        let is_outward =
            matches!((rounding, sign), (Round::TowardPositive, 0) | (Round::TowardNegative, 1..));
        let is_inward =
            !is_outward && !matches!(rounding, Round::NearestTiesToEven | Round::NearestTiesToAway);
        let exponent =
            ((value.abs().to_bits() >> 52) as i64 - 1023).clamp(1 - self.bias(), self.bias() + 2);
        let scaled = value.abs() * power_of_two(i64::from(self.fraction) - exponent);
        let rounded = match rounding {
            _ if is_inward => scaled.floor(),
            _ if is_outward => scaled.ceil(),
            Round::NearestTiesToAway => scaled.round(),
            _ => scaled.round_ties_even(),
        };
        let bits =
            (((exponent + self.bias() - 1) as u64) << self.fraction).saturating_add(rounded as u64);
        let is_beyond = value.is_nan() || bits > self.largest();
        match self.top {
            Top::NanForMinusZero if !is_beyond && bits == 0 => 0,
            _ if !is_beyond => sign | bits,
            top if top == Top::Nothing || is_inward && value.is_finite() => sign | self.largest(),
            Top::NanForMinusZero => self.sign(),
            Top::Ieee if value.is_nan() => sign | (self.largest() + 1) | 1 << (self.fraction - 1),
            _ => sign | (self.largest() + 1),
        }
    }
}

/// A fused multiply-add on bits, with any rounding.
pub fn fma<F: Float>(a: u64, b: u64, c: u64, rounding: Round) -> u64 {
    let [a, b, c] = [a, b, c].map(|bits| F::from_bits(bits.into()));
    a.mul_add_r(b, c, rounding).value.to_bits() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_narrow_float_comes_back() {
        for format in FORMATS.iter().filter(|format| format.sign() <= 1 << 15) {
            for bits in (0..2 * format.sign()).filter(|&bits| !format.decode(bits).is_nan()) {
                assert_eq!(
                    format.encode(format.decode(bits), Round::TowardZero),
                    bits,
                    "{}",
                    format.name
                );
            }
        }
    }

    #[test]
    fn rounding_agrees_with_the_host_and_with_half() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let value = ldexp(rng.f64() - 0.5, rng.i64(-160..140));
            let single = value as f32;
            assert_eq!(
                FORMATS[0].encode(value, Round::NearestTiesToEven),
                u64::from(single.to_bits())
            );
            assert_eq!(
                FORMATS[2].encode(single.into(), Round::NearestTiesToEven),
                u64::from(half::f16::from_f32(single).to_bits())
            );
            let [down, up] = [Round::TowardNegative, Round::TowardPositive]
                .map(|way| FORMATS[3].decode(FORMATS[3].encode(value, way)));
            assert!(down <= value && value <= up);
        }
    }
}
