//! What the families share in turning spellings that no template can state into those that the encoder reads.
//!
//! Most are tried only for a line that fails as it stands, so they cost nothing elsewhere.

use rustc_hash::FxHashMap;

/// The names that a source has given to registers.
pub type Aliases = FxHashMap<Box<str>, Box<str>>;

/// The value of a text that is one expression, if that is a number by now.
pub type Number<'n> = &'n dyn Fn(&str) -> Option<i64>;

/// For each operand, the line with that one replaced by each of its other spellings.
pub fn with_each_operand(
    text: &str,
    operands: &str,
    spellings: impl Fn(&str) -> Vec<String>,
) -> Vec<String> {
    let replace = |operand: &str| {
        let start = operand.as_ptr().addr() - text.as_ptr().addr();
        let (before, after) = (&text[..start], &text[start + operand.len()..]);
        spellings(operand).into_iter().map(move |other| [before, &other, after].concat())
    };
    operands.split([',', ';']).map(str::trim).flat_map(replace).collect()
}
