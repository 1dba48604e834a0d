//! Makes names, counts and bytes fit to show to a user.

mod json;
mod name;

pub use json::write_json;
pub use name::{demangle, is_printable, printable, push_demangled, readable};

/// `1 loop`, `2 loops`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Bytes in memory order, as `encode` prints them.
pub fn hex_bytes(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}
