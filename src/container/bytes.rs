//! Checked access to the fields of a header and to the ranges that they claim.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

use bstr::ByteSlice;

use super::{Result, error};
use crate::display::printable;

/// The little-endian number of `width` bytes at `at`, which the caller has checked to be there.
pub fn field(header: &[u8], at: usize, width: usize) -> u64 {
    header[at..at + width].iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

pub fn set_field(header: &mut [u8], at: usize, width: usize, value: u64) -> Result<()> {
    if width < 8 && value >> (8 * width) != 0 {
        return Err(error!("{value} does not fit the header's {width}-byte field"));
    }
    header[at..at + width].copy_from_slice(&value.to_le_bytes()[..width]);
    Ok(())
}

/// The range that `what` claims, if it lies within `available` bytes.
pub fn claim(available: usize, offset: u64, size: u64, what: &str) -> Result<Range<usize>> {
    match offset.checked_add(size) {
        Some(end) if end <= available as u64 => Ok(offset as usize..end as usize),
        _ => Err(error!(
            "cut or damaged: {what} takes {size} bytes at offset {offset:#x}, but the data ends at {available:#x}"
        )),
    }
}

/// The same for an offset in the part `outer` of a file, as a range of that file.
pub fn claim_in(outer: &Range<usize>, offset: u64, size: u64, what: &str) -> Result<Range<usize>> {
    let inner = claim(outer.len(), offset, size, what)?;
    Ok(outer.start + inner.start..outer.start + inner.end)
}

pub fn slice<'a>(bytes: &'a [u8], offset: u64, size: u64, what: &str) -> Result<&'a [u8]> {
    Ok(&bytes[claim(bytes.len(), offset, size, what)?])
}

pub fn leading_zeros(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|&&byte| byte == 0).count()
}

pub fn without_final_zeros(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

/// A name from a file, made fit for a message.
pub fn shown(name: &[u8]) -> String {
    const LONGEST: usize = 200;
    let text = String::from_utf8_lossy(&name[..name.len().min(LONGEST)]);
    format!("{}{}", printable(&text), if name.len() > LONGEST { "..." } else { "" })
}

/// Keeps the work on a file linear in its size, however its tables overlap or share strings.
pub struct Budget(Cell<usize>);

impl Budget {
    pub fn for_file(file: &[u8]) -> Budget {
        Budget(Cell::new(file.len().saturating_mul(16).saturating_add(1 << 24)))
    }

    pub fn spend(&self, bytes: usize) -> Result<()> {
        let left = self.0.get().checked_sub(bytes);
        self.0.set(left.ok_or_else(|| error!("damaged: its tables overlap many times over"))?);
        Ok(())
    }

    pub fn name<'a>(&self, name: &'a [u8]) -> Result<Cow<'a, str>> {
        self.spend(name.len())?;
        Ok(name.to_str_lossy())
    }
}
