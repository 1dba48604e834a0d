//! Spellings of other assemblers that no template can state, turned into those that the encoder reads.
//!
//! Most are tried only for a line that fails as it stands, so they cost nothing elsewhere.

mod agx;
mod amd;
mod nvidia;

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::family::Family;

/// The names that a source has given to registers.
pub type Aliases = FxHashMap<Box<str>, Box<str>>;

/// The value of a text that is one expression, if that is a number by now.
pub type Number<'n> = &'n dyn Fn(&str) -> Option<i64>;

pub use nvidia::is_register as is_sass_register;

/// The line without the words that the encoder would take for symbols.
pub fn rewritten<'t>(
    family: Family,
    text: &'t str,
    aliases: &Aliases,
    number: Number,
) -> Cow<'t, str> {
    match family {
        Family::Nvidia => nvidia::with_plain_registers(text, aliases, number),
        Family::Agx => agx::rewritten(text, number),
        _ => text.into(),
    }
}

/// What else a line that does not encode may mean, the likeliest first.
pub fn alternatives(family: Family, text: &str, number: Number) -> Vec<String> {
    let mut found = match family {
        Family::Nvidia => nvidia::with_other_constants(text, number),
        Family::Amd => amd::alternatives(text, number),
        Family::Agx => agx::with_floats(text),
        _ => Vec::new(),
    };
    found.retain(|other| other != text);
    found
}

/// For each operand, the line with that one replaced by each of its other spellings.
fn with_each_operand(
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
