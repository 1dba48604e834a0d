//! The operations that semantics are made of, each for one value and for all the lanes of a wave.
//!
//! Every value is 64 bits. An `f32` lies in the low half, and the high one is zero.

use std::sync::LazyLock;

use multiversion::multiversion;
use rustc_apfloat::Round;
use rustc_apfloat::ieee::{Double, Single};
use rustc_hash::FxHashMap;

use super::floats::{FORMATS, ROUNDINGS, fma, ldexp};

pub const MOST_LANES: usize = 64;
/// A wave of 32 uses the first half.
pub type Lanes = [u64; MOST_LANES];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Int,
    F32,
    F64,
}

pub struct Operation {
    pub name: &'static str,
    pub inputs: &'static [Type],
    pub output: Type,
    pub scalar: fn(u64, u64, u64) -> u64,
    /// The last argument says whether the wave has 64 lanes.
    pub vector: fn(&mut Lanes, [&Lanes; 3], bool),
}

/// With a fixed count of lanes and the operation inlined, the compiler uses the host's vector instructions.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"))]
pub fn each_lane<F: Fn(u64, u64, u64) -> u64>(
    out: &mut Lanes,
    inputs: [&Lanes; 3],
    is_wide: bool,
    operation: F,
) {
    let [a, b, c] = inputs;
    for start in [0, 32].into_iter().take(1 + usize::from(is_wide)) {
        let (out, a, b, c) =
            (&mut out[start..][..32], &a[start..][..32], &b[start..][..32], &c[start..][..32]);
        for lane in 0..32 {
            out[lane] = operation(a[lane], b[lane], c[lane]);
        }
    }
}

/// A bit for each lane that is not zero.
#[multiversion(targets("x86_64+avx2"))]
pub fn ballot(lanes: &Lanes, is_wide: bool) -> u64 {
    let half =
        |lanes: &[u64]| (0..32).fold(0, |bits, lane| bits | u64::from(lanes[lane] != 0) << lane);
    half(&lanes[..32]) | if is_wide { half(&lanes[32..]) << 32 } else { 0 }
}

trait Bits {
    const TYPE: Type;
    fn of(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! bits {
    ($($rust:ty: $type:ident, $of:expr, $bits:expr;)*) => {$(
        impl Bits for $rust {
            const TYPE: Type = Type::$type;
            #[inline(always)]
            fn of(bits: u64) -> Self { $of(bits) }
            #[inline(always)]
            fn bits(self) -> u64 { $bits(self) }
        }
    )*};
}

bits! {
    u64: Int, |bits| bits, |value| value;
    i64: Int, u64::cast_signed, i64::cast_unsigned;
    bool: Int, |bits| bits != 0, u64::from;
    f32: F32, |bits| f32::from_bits(bits as u32), |value: f32| u64::from(value.to_bits());
    f64: F64, f64::from_bits, f64::to_bits;
}

macro_rules! operations {
    ($($name:literal ($($input:ident: $type:ty),*) -> $output:ty = $body:expr;)*) => {
        [$({
            #[inline(always)]
            fn scalar(a: u64, b: u64, c: u64) -> u64 {
                let [$($input,)* ..] = [a, b, c];
                $(let $input = <$type>::of($input);)*
                <$output as Bits>::bits($body)
            }
            let vector = |out: &mut Lanes, inputs: [&Lanes; 3], is_wide| each_lane(out, inputs, is_wide, scalar);
            Operation { name: $name, inputs: &[$(<$type>::TYPE),*], output: <$output>::TYPE, scalar, vector }
        }),*]
    };
}

macro_rules! float_operations {
    ($f:ty, $soft:ty) => {
        operations! {
            "+" (a: $f, b: $f) -> $f = a + b;
            "-" (a: $f, b: $f) -> $f = a - b;
            "*" (a: $f, b: $f) -> $f = a * b;
            "/" (a: $f, b: $f) -> $f = a / b;
            "-" (a: $f) -> $f = -a;
            "==" (a: $f, b: $f) -> bool = a == b;
            "!=" (a: $f, b: $f) -> bool = a != b;
            "<" (a: $f, b: $f) -> bool = a < b;
            "<=" (a: $f, b: $f) -> bool = a <= b;
            "?" (c: bool, a: $f, b: $f) -> $f = if c { a } else { b };
            "fma nearest" (a: $f, b: $f, c: $f) -> $f = a.mul_add(b, c);
            "fma zero" (a: $f, b: $f, c: $f) -> $f = Bits::of(fma::<$soft>(a.bits(), b.bits(), c.bits(), Round::TowardZero));
            "fma down" (a: $f, b: $f, c: $f) -> $f = Bits::of(fma::<$soft>(a.bits(), b.bits(), c.bits(), Round::TowardNegative));
            "fma up" (a: $f, b: $f, c: $f) -> $f = Bits::of(fma::<$soft>(a.bits(), b.bits(), c.bits(), Round::TowardPositive));
            "abs" (a: $f) -> $f = a.abs();
            "min" (a: $f, b: $f) -> $f = if a == b { Bits::of(a.bits() | b.bits()) } else { a.min(b) };
            "max" (a: $f, b: $f) -> $f = if a == b { Bits::of(a.bits() & b.bits()) } else { a.max(b) };
            "flush" (a: $f) -> $f = if a.abs() < <$f>::MIN_POSITIVE { <$f>::copysign(0.0, a) } else { a };
            "floor" (a: $f) -> $f = a.floor();
            "ceil" (a: $f) -> $f = a.ceil();
            "trunc" (a: $f) -> $f = a.trunc();
            "rint" (a: $f) -> $f = a.round_ties_even();
            "sqrt" (a: $f) -> $f = a.sqrt();
            "int" (a: $f) -> i64 = a as i64;
            "uint" (a: $f) -> u64 = a as u64;
        }
    };
}

pub static OPERATIONS: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    let others = operations! {
        "+" (a: u64, b: u64) -> u64 = a.wrapping_add(b);
        "-" (a: u64, b: u64) -> u64 = a.wrapping_sub(b);
        "*" (a: u64, b: u64) -> u64 = a.wrapping_mul(b);
        "/" (a: i64, b: i64) -> i64 = a.checked_div(b).unwrap_or(0);
        "%" (a: i64, b: i64) -> i64 = a.checked_rem(b).unwrap_or(0);
        "&" (a: u64, b: u64) -> u64 = a & b;
        "|" (a: u64, b: u64) -> u64 = a | b;
        "^" (a: u64, b: u64) -> u64 = a ^ b;
        "<<" (a: u64, b: u64) -> u64 = if b < 64 { a << b } else { 0 };
        ">>>" (a: u64, b: u64) -> u64 = if b < 64 { a >> b } else { 0 };
        ">>" (a: i64, b: u64) -> i64 = a >> b.min(63);
        "-" (a: u64) -> u64 = a.wrapping_neg();
        "~" (a: u64) -> u64 = !a;
        "==" (a: u64, b: u64) -> bool = a == b;
        "!=" (a: u64, b: u64) -> bool = a != b;
        "<" (a: i64, b: i64) -> bool = a < b;
        "<=" (a: i64, b: i64) -> bool = a <= b;
        "below" (a: u64, b: u64) -> bool = a < b;
        "?" (c: bool, a: u64, b: u64) -> u64 = if c { a } else { b };
        "copy" (a: u64) -> u64 = a;
        "join" (low: u64, high: u64) -> u64 = low & 0xffff_ffff | high << 32;
        "bits_or" (a: f32, nan: u64) -> u64 = if a.is_nan() { nan as u32 } else { a.to_bits() }.into();
        "i32" (a: i64) -> i64 = (a as i32).into();
        "abs" (a: i64) -> i64 = a.wrapping_abs();
        "min" (a: i64, b: i64) -> i64 = a.min(b);
        "max" (a: i64, b: i64) -> i64 = a.max(b);
        "popcount" (a: u64) -> u64 = a.count_ones().into();
        "highest" (a: u64) -> i64 = 63 - i64::from(a.leading_zeros());
        "reverse" (a: u64) -> u64 = a.reverse_bits();
        "f32" (a: i64) -> f32 = a as f32;
        "f32" (a: f64) -> f32 = a as f32;
        "f64" (a: i64) -> f64 = a as f64;
        "f64" (a: f32) -> f64 = a.into();
        "ldexp" (a: f64, b: i64) -> f64 = ldexp(a, b);
        "exp2" (a: f64) -> f64 = a.exp2();
        "log2" (a: f64) -> f64 = a.log2();
        "sin" (a: f64) -> f64 = a.sin();
        "cos" (a: f64) -> f64 = a.cos();
        "tanh" (a: f64) -> f64 = a.tanh();
        "decode bits" (a: u64, format: u64) -> f64 = FORMATS[format as usize % FORMATS.len()].decode(a);
        "encode bits" (a: f64, format: u64, rounding: u64) -> u64 =
            FORMATS[format as usize % FORMATS.len()].encode(a, ROUNDINGS[rounding as usize % ROUNDINGS.len()].1);
    };
    others
        .into_iter()
        .chain(float_operations!(f32, Single))
        .chain(float_operations!(f64, Double))
        .collect()
});

/// The indices of the operations with this name.
pub fn named(name: &str) -> &'static [usize] {
    static BY_NAME: LazyLock<FxHashMap<&str, Vec<usize>>> = LazyLock::new(|| {
        let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        OPERATIONS
            .iter()
            .enumerate()
            .for_each(|(index, operation)| by_name.entry(operation.name).or_default().push(index));
        by_name
    });
    BY_NAME.get(name).map_or(&[], Vec::as_slice)
}
