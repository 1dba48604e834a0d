//! Makes names and counts fit to show to a user.

mod json;
mod name;

pub use json::write_json;
pub use name::{demangle, is_printable, printable, push_demangled, readable};

/// `1 loop`, `2 loops`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
