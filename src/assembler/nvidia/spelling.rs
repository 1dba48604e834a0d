//! SASS as people write it: named and computed registers, and constants in any notation.

use std::borrow::Cow;

use crate::assembler::cursor::is_name_byte;
use crate::assembler::nvidia::split_sass;
use crate::assembler::spelling::{Aliases, Number, with_each_operand};

const FILES: [&str; 5] = ["R", "UR", "P", "UP", "B"];

/// The file and the number of a register such as `UR4`.
fn numbered(word: &str) -> Option<(&str, &str)> {
    let (file, digits) = word.split_at(word.find(|c: char| c.is_ascii_digit())?);
    (FILES.contains(&file) && digits.parse::<u8>().is_ok()).then_some((file, digits))
}

pub fn is_register(word: &str) -> bool {
    numbered(word).is_some() || ["RZ", "URZ", "PT", "UPT"].contains(&word)
}

/// `text` with each word that `meaning` knows replaced. That gets the word and the text after it, and gives the
/// replacement and the text after that. What follows a dot is a modifier, and no word.
fn replaced<'t>(
    text: &'t str,
    meaning: impl Fn(&'t str, &'t str) -> Option<(String, &'t str)>,
) -> Cow<'t, str> {
    let (mut result, mut copied, mut rest) = (String::new(), 0, text);
    while let Some(skipped) = rest.bytes().position(is_name_byte) {
        let start = text.len() - rest.len() + skipped;
        let whole = text[start..].bytes().take_while(|&byte| is_name_byte(byte)).count();
        let end = start + text[start..start + whole].find('.').unwrap_or(whole);
        rest = &text[start + whole..];
        if let Some((replacement, after)) = meaning(&text[start..end], &text[end..]) {
            result.extend([&text[copied..start], &replacement]);
            (copied, rest) = (text.len() - after.len(), after);
        }
    }
    if copied == 0 { text.into() } else { (result + &text[copied..]).into() }
}

/// Replaces names and `R[EXPRESSION]` by registers. In such an expression, a name is its register's number.
pub fn with_plain_registers<'t>(text: &'t str, aliases: &Aliases, number: Number) -> Cow<'t, str> {
    if aliases.is_empty() && !text.contains("R[") && !text.contains("P[") && !text.contains("B[") {
        return text.into();
    }
    let control = if text.starts_with('[') { text.find(']').unwrap_or(0) } else { 0 };
    let mnemonic = split_sass(text).0.as_ptr();
    let is_operand = |word: &str| {
        word.as_ptr().addr() >= text.as_ptr().addr() + control
            && (word.as_ptr() != mnemonic || !text.contains(' '))
    };
    replaced(text, |word, after| {
        let Some(inside) = after.strip_prefix('[').filter(|_| FILES.contains(&word)) else {
            let is_name = is_operand(word) && !after.starts_with(['[', '(']);
            return Some((aliases.get(word).filter(|_| is_name)?.to_string(), after));
        };
        let (index, after) = inside.split_once(']')?;
        let index =
            replaced(index, |word, after| Some((numbered(aliases.get(word)?)?.1.into(), after)));
        Some((format!("{word}{}", number(&index)?), after))
    })
}

/// A float, in decimal or as PTX writes its bits.
fn float(operand: &str) -> Option<f64> {
    match operand.split_at_checked(2) {
        Some(("0f" | "0F", bits)) if bits.len() == 8 => {
            Some(f32::from_bits(u32::from_str_radix(bits, 16).ok()?).into())
        }
        Some(("0d" | "0D", bits)) if bits.len() == 16 => {
            Some(f64::from_bits(u64::from_str_radix(bits, 16).ok()?))
        }
        _ => operand.trim_end_matches('f').parse().ok().filter(|_| operand.contains(['.', 'e'])),
    }
}

/// An instruction's constant is signed, unsigned or a float, and may be written as any of those.
pub fn with_other_constants(text: &str, number: Number) -> Vec<String> {
    let (mnemonic, operands) = split_sass(text);
    let is_wide = mnemonic.split('.').any(|modifier| modifier == "64");
    let as_bits = |bits: i64| match i32::try_from(bits).map(i32::cast_unsigned).or(bits.try_into())
    {
        _ if is_wide => vec![format!("{:#x}", bits.cast_unsigned())],
        // In hex, neither can be mistaken for the value of a float.
        Ok(bits) => vec![format!("{bits:#x}"), format!("-{:#x}", (1 << 32) - u64::from(bits))],
        Err(_) => Vec::new(),
    };
    with_each_operand(text, operands, |operand| {
        let Some(value) = float(operand) else {
            return number(operand).map_or(Vec::new(), as_bits);
        };
        let bits = match operand.get(2..).map(|bits| u32::from_str_radix(bits, 16)) {
            _ if is_wide => value.to_bits().cast_signed(),
            Some(Ok(bits)) if value.is_nan() => bits.into(),
            _ => (value as f32).to_bits().into(),
        };
        let decimal = match value {
            f64::INFINITY => "+INF".to_owned(),
            f64::NEG_INFINITY => "-INF".to_owned(),
            _ => format!("{value:e}"),
        };
        [vec![decimal], as_bits(bits)].concat()
    })
}
