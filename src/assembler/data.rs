//! Directives that emit data: integers, floats, strings, fills and alignment.

use object::elf;

use super::Assembler;
use super::cursor::Cursor;
use super::diagnostic::{Origin, Outcome, Problem};
use super::expression::Expr;
use super::fixup::{FixupKind, Operand};
use super::limits::OUTPUT_TOO_LARGE;
use super::meter::out_of_memory;

/// `number` in `width` bytes, if it fits as a signed or an unsigned number.
pub fn integer_bytes(number: i64, width: usize, big_endian: bool) -> Result<[u8; 8], String> {
    let bits = width * 8;
    if bits < 64 && number >> bits != 0 && number >> (bits - 1) != -1 {
        return Err(format!("{number} does not fit in {bits} bits"));
    }
    let mut bytes = number.to_le_bytes();
    if big_endian {
        bytes[..width].reverse();
    }
    Ok(bytes)
}

pub fn push_leb128(number: i128, signed: bool, bytes: &mut Vec<u8>) {
    // Writing to a vector cannot fail.
    let _ = match signed {
        true => leb128::write::signed(bytes, number as i64),
        false => leb128::write::unsigned(bytes, number as u64),
    };
}

impl Assembler<'_> {
    /// Runs a directive that emits data. Returns whether `name` is one.
    pub(super) fn data_directive(&mut self, name: &str, operands: &mut Cursor) -> Outcome<bool> {
        match name {
            ".byte" => self.integers(1, operands)?,
            ".short" | ".hword" | ".2byte" => self.integers(2, operands)?,
            ".long" | ".int" | ".4byte" => self.integers(4, operands)?,
            ".quad" | ".dword" | ".8byte" => self.integers(8, operands)?,
            ".float" | ".single" => self.floats(4, operands)?,
            ".double" => self.floats(8, operands)?,
            ".uleb128" | ".sleb128" => self.leb128(name == ".sleb128", operands)?,
            ".ascii" => self.strings(operands, false)?,
            ".asciz" | ".string" => self.strings(operands, true)?,
            ".zero" | ".space" | ".skip" => {
                let count = self.count(operands)?;
                let byte = self.optional_pattern(1, operands)?;
                self.fill(&byte.unwrap_or(vec![0]), count)?;
            }
            ".org" => self.org(operands)?,
            ".fill" => {
                let count = self.count(operands)?;
                let width = self.optional_count(operands)?.unwrap_or(1) as usize;
                if !(1..=8).contains(&width) {
                    return Err(Problem::new("the size of a `.fill` item is 1 to 8 bytes"));
                }
                let pattern = self.optional_pattern(width, operands)?;
                self.fill(&pattern.unwrap_or(vec![0; width]), count)?;
            }
            ".align" | ".balign" => self.alignment(false, 1, operands)?,
            ".balignw" => self.alignment(false, 2, operands)?,
            ".balignl" => self.alignment(false, 4, operands)?,
            ".p2align" => self.alignment(true, 1, operands)?,
            ".p2alignw" => self.alignment(true, 2, operands)?,
            ".p2alignl" => self.alignment(true, 4, operands)?,
            ".incbin" => self.include_bytes(operands)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn integers(&mut self, width: usize, operands: &mut Cursor) -> Outcome {
        while !operands.is_empty() {
            self.integer(width, operands)?;
            if !operands.eat(',') {
                break;
            }
        }
        Ok(())
    }

    /// Emits the next operand, now or once its value is known.
    pub(super) fn integer(&mut self, width: usize, operands: &mut Cursor) -> Outcome {
        let text = self.parse(operands)?;
        let constant = self.parsed.get_mut().constant();
        self.emit_integer(constant.unwrap_or(0), width).map_err(|why| Problem::at(text, why))?;
        if constant.is_none() {
            let operand = self.operand(text);
            self.defer(width, FixupKind::Integer(operand));
        }
        Ok(())
    }

    /// Emits an address of `width` bytes, which is filled in later.
    pub(super) fn emit_address(&mut self, width: usize, expr: Expr, origin: Origin) {
        self.sections.active().bytes.extend(std::iter::repeat_n(0, width));
        self.defer(width, FixupKind::Integer(Operand { expr, origin }));
    }

    /// The expression just parsed from `text`, with its place in the statement.
    pub(super) fn operand(&mut self, text: &str) -> Operand {
        let expr: Expr = self.symbols.bind(self.parsed.get_mut(), text);
        Operand { expr, origin: self.input.origin_of(text) }
    }

    pub(super) fn emit_integer(&mut self, number: i64, width: usize) -> Result<(), String> {
        let bytes = integer_bytes(number, width, self.encoding.big_endian)?;
        self.sections.active().bytes.extend_from_slice(&bytes[..width]);
        Ok(())
    }

    fn floats(&mut self, width: usize, operands: &mut Cursor) -> Outcome {
        for word in operands.take_rest().split(',').map(str::trim) {
            let bits = match width {
                4 => word.parse().map(|float: f32| float.to_bits().into()),
                _ => word.parse().map(|float: f64| float.to_bits().cast_signed()),
            };
            let bits = bits.map_err(|_| Problem::at(word, "expected a floating-point number"))?;
            self.emit_integer(bits, width).map_err(Problem::new)?;
        }
        Ok(())
    }

    fn leb128(&mut self, signed: bool, operands: &mut Cursor) -> Outcome {
        operands.list(|operands| {
            let number = self.constant(operands)?;
            push_leb128(number.into(), signed, &mut self.sections.active().bytes);
            Ok(())
        })
    }

    fn strings(&mut self, operands: &mut Cursor, terminated: bool) -> Outcome {
        operands.list(|operands| {
            let mut string = operands.string_with(self.dialect().follows_gnu_as())?;
            string.extend(terminated.then_some(0));
            self.fill(&string, 1)
        })
    }

    /// `, VALUE` as bytes. The value may be left out between two commas.
    fn optional_pattern(
        &mut self,
        width: usize,
        operands: &mut Cursor,
    ) -> Outcome<Option<Vec<u8>>> {
        if !operands.eat(',') || operands.rest().starts_with(',') {
            return Ok(None);
        }
        let place = operands.rest();
        let bytes = integer_bytes(self.constant(operands)?, width, self.encoding.big_endian);
        Ok(Some(bytes.map_err(|why| Problem::at(place, why))?[..width].to_vec()))
    }

    pub(super) fn fill(&mut self, pattern: &[u8], count: u64) -> Outcome {
        let len = count.saturating_mul(pattern.len() as u64);
        let section = self.sections.active();
        if section.kind == elf::SHT_NOBITS && pattern.iter().all(|&byte| byte == 0) {
            let reserved = section.reserved.checked_add(len).filter(|&sum| sum < 1 << 62);
            section.reserved = reserved.ok_or_else(|| Problem::new(OUTPUT_TOO_LARGE).fatal())?;
            return Ok(());
        }
        if !self.make_room(len)? {
            return Ok(());
        }
        let (bytes, len) = (&mut self.sections.active().bytes, len as usize);
        let start = bytes.len();
        bytes.extend_from_slice(&pattern[..pattern.len().min(len)]);
        while bytes.len() - start < len {
            let done = bytes.len() - start;
            bytes.extend_from_within(start..start + done.min(len - done));
        }
        Ok(())
    }

    /// Counts `len` bytes that are to be appended. Returns whether they are wanted, and not only counted.
    pub(super) fn make_room(&mut self, len: u64) -> Outcome<bool> {
        self.meter.done.filled = self.meter.done.filled.saturating_add(len);
        self.meter.done.check()?;
        let section = self.sections.active();
        if self.meter.only_measures() {
            section.reserved += len;
            return Ok(false);
        }
        section.bytes.try_reserve(len as usize).map(|()| true).map_err(|_| out_of_memory())
    }

    fn org(&mut self, operands: &mut Cursor) -> Outcome {
        let (place, here) = (operands.rest(), self.sections.here());
        let target = self.known_value(operands)?;
        let byte = self.optional_pattern(1, operands)?;
        let ahead = target.offset >= here.offset;
        if !ahead || (target.base != here.base && target.absolute().is_none()) {
            return Err(Problem::at(place, "`.org` can only move forward within the section"));
        }
        self.fill(&byte.unwrap_or(vec![0]), target.offset.abs_diff(here.offset))
    }

    fn alignment(&mut self, power: bool, width: usize, operands: &mut Cursor) -> Outcome {
        let amount = self.count(operands)?;
        let pattern = self.optional_pattern(width, operands)?;
        let most = self.optional_count(operands)?.unwrap_or(u64::MAX);
        self.align(if power { 1 << amount.min(63) } else { amount.max(1) }, pattern, most)
    }

    /// Pads to a multiple of `align`, unless that takes more than `most` bytes.
    pub(super) fn align(&mut self, align: u64, pattern: Option<Vec<u8>>, most: u64) -> Outcome {
        if !align.is_power_of_two() || align > 1 << 30 {
            return Err(Problem::new("an alignment is a power of two, at most 1 GiB"));
        }
        let section = self.sections.active();
        section.align = section.align.max(align);
        let gap = section.address.wrapping_add(section.len()).wrapping_neg() % align;
        if gap == 0 || gap > most {
            return Ok(());
        }
        let is_code = section.is_code();
        let pattern = pattern.or_else(|| is_code.then(|| self.no_operation()).flatten());
        let pattern = pattern.unwrap_or(vec![0]);
        self.fill(&[0], gap % pattern.len() as u64)?;
        self.fill(&pattern, gap / pattern.len() as u64)
    }
}
