//! Modifiers by name, from the text that a spec gives them.

use serde::Serialize;
use smol_str::SmolStr;

use crate::codec::format::integer;
use crate::spec::tables::is_word_byte;

/// Such as `.WIDE`, `clamp`, `offset:16` or `op_sel:[0,1]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Modifier {
    /// Without a leading dot.
    pub name: SmolStr,
    /// What follows its colon, or stands in its brackets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<SmolStr>,
    /// The numbers in that value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub numbers: Vec<i64>,
}

/// The whole numbers that stand as words of their own in `text`.
fn numbers_in(text: &str) -> Vec<i64> {
    let words = text.split(|c: char| !(c == '-' || c.is_ascii() && is_word_byte(c as u8)));
    let whole = |word: &str| integer(word.as_bytes()).filter(|&(_, len)| len == word.len());
    words.filter_map(|word| Some(whole(word)?.0)).collect()
}

impl Modifier {
    /// Those in a stretch of text that holds no operand.
    pub(super) fn all_in(text: &str) -> impl Iterator<Item = Modifier> {
        let mut depth = 0u32;
        let ends = move |c: char| {
            depth = depth
                .saturating_add_signed(i32::from("([{".contains(c)) - i32::from(")]}".contains(c)));
            depth == 0 && ". ,=".contains(c)
        };
        text.split(ends).filter_map(|word| {
            let (name, value) =
                word.split_at(word.find([':', '(', '[', '{']).unwrap_or(word.len()));
            let value = value.strip_prefix(':').unwrap_or(value);
            let value = value.strip_prefix('(').and_then(|v| v.strip_suffix(')')).unwrap_or(value);
            name.bytes().any(is_word_byte).then(|| Modifier {
                name: name.into(),
                value: (!value.is_empty()).then(|| value.into()),
                numbers: numbers_in(value),
            })
        })
    }

    /// Its first number.
    pub fn number(&self) -> Option<i64> {
        self.numbers.first().copied()
    }
}
