//! The spellings of applegpu's assembler.

use std::borrow::Cow;

use super::cursor::split_word;
use super::dialect::Dialect;
use super::spelling::{Aliases, Number, with_each_operand};

pub struct Agx;

impl Dialect for Agx {
    /// `$r1` is `r1.cache`, `pc+6` is `.+6`, and `pc+label` is `label`.
    fn rewritten<'t>(&self, text: &'t str, _: &Aliases, number: Number) -> Cow<'t, str> {
        if !text.contains('$') && !text.contains("pc") {
            return text.into();
        }
        let (mnemonic, operands) = split_word(text);
        let rewrite = |operand: &str| {
            let operand = operand.trim();
            let distance = operand.strip_prefix("pc").map(str::trim_start);
            match (operand.strip_prefix("$r"), distance.filter(|rest| rest.starts_with(['+', '-'])))
            {
                (Some(rest), _) if rest.starts_with(|c: char| c.is_ascii_digit()) => {
                    let (register, modifiers) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
                    format!("r{register}.cache{modifiers}")
                }
                (_, Some(distance)) if number(distance).is_some() => format!(".{distance}"),
                (_, Some(label)) if label.starts_with('+') => label[1..].to_owned(),
                _ => operand.to_owned(),
            }
        };
        format!("{mnemonic} {}", operands.split(',').map(rewrite).collect::<Vec<_>>().join(", "))
            .into()
    }

    /// A whole number may stand for a float.
    fn alternatives(&self, text: &str, _: Number) -> Vec<String> {
        let each = |text: &str| {
            let as_float = |operand: &str| operand.parse::<i32>().ok().map(|n| format!("{n}.0"));
            with_each_operand(text, split_word(text).1, |operand| Vec::from_iter(as_float(operand)))
        };
        // An instruction has at most three sources.
        let mut found = each(text);
        found.truncate(8);
        let twice: Vec<String> = found.iter().flat_map(|text| each(text)).collect();
        let thrice: Vec<String> =
            twice.iter().take(found.len()).flat_map(|text| each(text)).collect();
        found.extend(twice.into_iter().chain(thrice));
        found
    }
}
