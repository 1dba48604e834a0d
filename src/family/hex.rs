//! Hex as people paste it.
//!
//! Groups of digits are bytes in memory order, with two exceptions, which are little-endian words: a
//! group with `0x` and more than two digits, and for AMD, groups of exactly eight digits if there are
//! several or any has a capital letter, as in llvm-objdump's listing.

use super::Family;

pub fn parse(text: &str, family: Family) -> Result<Vec<u8>, String> {
    let text = text.replace("/*", " ").replace("*/", " ");
    let groups: Vec<&str> = text
        .split(|c: char| c.is_whitespace() || ",[]".contains(c))
        .filter(|group| !group.is_empty())
        .collect();
    let objdump_words = family.framing().shows_words
        && groups.iter().all(|group| group.len() == 8)
        && (groups.len() > 1 || text.contains(|c: char| c.is_ascii_uppercase()));
    let mut bytes = Vec::new();
    for group in groups {
        let prefixed = group.strip_prefix("0x").or(group.strip_prefix("0X"));
        let digits = prefixed.unwrap_or(group);
        let shown = || format!("`{:.40}`", group.escape_debug().to_string());
        let nibbles: Option<Vec<u8>> =
            digits.chars().map(|c| c.to_digit(16).map(|digit| digit as u8)).collect();
        let nibbles = nibbles
            .filter(|nibbles| !nibbles.is_empty())
            .ok_or_else(|| format!("{} is not hex", shown()))?;
        let whole = match prefixed {
            Some(_) => [1, 2, 4, 8, 16, 32].contains(&digits.len()),
            None => digits.len() % 2 == 0,
        };
        if !whole {
            let wanted = if prefixed.is_some() {
                "a word has 2, 4, 8, 16 or 32"
            } else {
                "each byte has two"
            };
            return Err(format!("{} has {} digits, and {wanted}", shown(), digits.len()));
        }
        let start = bytes.len();
        bytes.extend(
            nibbles.chunks(2).map(|pair| pair.iter().fold(0, |byte, nibble| byte << 4 | nibble)),
        );
        if prefixed.is_some() || objdump_words {
            bytes[start..].reverse();
        }
    }
    if bytes.is_empty() { Err("expected hex digits".into()) } else { Ok(bytes) }
}
