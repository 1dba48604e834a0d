//! Turns a file that a person wrote into text.

use std::borrow::Cow;

use bstr::{ByteSlice, ByteVec};

/// Comments may be in any encoding, so bytes that are not UTF-8 are no error here. `what` is what the file is for.
pub fn text_of<'a>(bytes: Cow<'a, [u8]>, what: &str) -> Result<Cow<'a, str>, String> {
    if bytes[..bytes.len().min(4096)].contains(&0) {
        return Err(format!("this is a binary or UTF-16 file; {what} must be UTF-8 text"));
    }
    let mut text = match bytes {
        Cow::Borrowed(bytes) => bytes.to_str_lossy(),
        Cow::Owned(bytes) => bytes.into_string_lossy().into(),
    };
    // A carriage return alone ends a line too, or a comment would swallow the lines after it.
    let ends_line = |at: &usize| text.as_bytes().get(at + 1) != Some(&b'\n');
    let returns: Vec<usize> = text.as_bytes().find_iter("\r").filter(ends_line).collect();
    returns.into_iter().for_each(|at| text.to_mut().replace_range(at..=at, "\n"));
    Ok(text)
}
