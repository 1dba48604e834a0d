//! Names from a file, made fit to show.

use std::borrow::Cow;
use std::fmt;

/// Whether a character neither breaks a line, drives a terminal nor reorders text.
pub fn is_printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out the characters that are not printable.
pub fn printable(name: &str) -> Cow<'_, str> {
    // Without an early exit, the test runs on whole vectors.
    if name.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~')) {
        return Cow::Borrowed(name);
    }
    let mut text = String::new();
    for c in name.chars() {
        if is_printable(c) { text.push(c) } else { text.extend(c.escape_default()) }
    }
    Cow::Owned(text)
}

/// The C++ name behind a symbol, if it has one of a readable length.
pub fn demangle(symbol: &str) -> Option<String> {
    let mut text = String::new();
    push_demangled(symbol, &mut text).map(|()| text)
}

/// A function's name for reading: demangled, and safe to print.
pub fn readable(symbol: &str) -> String {
    printable(demangle(symbol).as_deref().unwrap_or(symbol)).into_owned()
}

/// Appends what [`demangle`] gives. If that is nothing, it may have appended a part.
pub fn push_demangled(symbol: &str, out: &mut String) -> Option<()> {
    /// Back references let a short symbol stand for exponentially much text.
    struct Bounded<'a>(&'a mut String, usize);

    impl cpp_demangle::DemangleWrite for Bounded<'_> {
        fn write_string(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            if self.0.len() > self.1 { Err(fmt::Error) } else { Ok(()) }
        }
    }

    let parsed =
        cpp_demangle::BorrowedSymbol::new(symbol.starts_with("_Z").then_some(symbol.as_bytes())?)
            .ok()?;
    let limit = out.len() + symbol.len() * 64;
    parsed.structured_demangle(&mut Bounded(out, limit), &Default::default()).ok()
}
