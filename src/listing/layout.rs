//! How a listing looks: our own layout, and those of the reference tools.

use super::Subject;
use super::labels::Name;
use crate::codec::{Syntax, Text, hex_digits};
use crate::container::{CodeSection, Format, SymbolKind};
use crate::display::printable;
use crate::family::Family;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Own,
    /// Ours, with SASS's ` ;` and backquoted labels.
    OwnSass,
    Nvdisasm,
    LlvmObjdump,
    GnuObjdump,
    Applegpu,
}

/// Where an instruction is, and its bytes.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub address: u64,
    pub bytes: &'a [u8],
}

impl Layout {
    pub fn of(family: Family, syntax: Syntax) -> Layout {
        match (family, syntax) {
            (Family::Nvidia, Syntax::Exact) => Layout::OwnSass,
            (Family::Plain, _) | (_, Syntax::Exact) => Layout::Own,
            (Family::Nvidia, _) => Layout::Nvdisasm,
            (Family::Amd, _) => Layout::LlvmObjdump,
            (Family::Itanium, _) => Layout::GnuObjdump,
            (Family::Agx, _) => Layout::Applegpu,
        }
    }

    pub fn has_local_labels(self) -> bool {
        matches!(self, Layout::Own | Layout::OwnSass | Layout::Nvdisasm)
    }

    pub fn title(self, subject: &Subject, target: &str, out: &mut Text) {
        let title = &subject.title;
        match (self, subject.format) {
            (Layout::Own | Layout::OwnSass, Some(format)) => {
                writeln!(out, "// {title}: {target}, {format}")
            }
            (Layout::Own | Layout::OwnSass, None) => writeln!(out, "// {title}: {target}"),
            (Layout::Nvdisasm, Some(_)) => write!(out, "\t.target\t{target}\n\n"),
            (Layout::LlvmObjdump, Some(_)) => write!(out, "\n{title}:\tfile format elf64-amdgpu\n"),
            (Layout::GnuObjdump, format) => {
                let name = match format {
                    Some(Format::ItaniumElf { bits, big_endian }) => {
                        format!("elf{bits}-ia64-{}", if big_endian { "big" } else { "little" })
                    }
                    Some(_) => "pei-ia64".into(),
                    None => "binary".into(),
                };
                write!(out, "\n{title}:     file format {name}\n\n");
            }
            _ => {}
        }
    }

    /// `named` says that a symbol stands at the section's first listed byte.
    pub fn section(self, section: &CodeSection, named: bool, out: &mut Text) {
        let name = printable(&section.name);
        match self {
            Layout::Own | Layout::OwnSass if named && section.name.starts_with(".text") => {}
            Layout::Own | Layout::OwnSass if !name.is_empty() => {
                write!(out, "\n// section {name}\n")
            }
            Layout::Nvdisasm if !name.is_empty() => {
                write!(
                    out,
                    "\n//--------------------- {name:25} --------------------------\n\t.section\t{name},\"ax\",@progbits\n"
                )
            }
            Layout::LlvmObjdump | Layout::GnuObjdump => {
                let name = if name.is_empty() { ".data" } else { &name };
                write!(out, "\nDisassembly of section {name}:\n");
                if !named {
                    write!(out, "\n{:016x} <{name}>:\n", section.address);
                }
            }
            _ => {}
        }
    }

    pub fn has_headings(self) -> bool {
        matches!(self, Layout::Own | Layout::OwnSass | Layout::Applegpu)
    }

    /// The lines that define a name. It lies `behind` bytes before the next instruction.
    #[inline]
    pub fn definition(self, name: Name, address: u64, behind: usize, out: &mut Text) {
        match (self, name) {
            (Layout::LlvmObjdump | Layout::GnuObjdump, Name::Symbol(symbol)) => {
                return write!(out, "\n{address:016x} <{}>:\n", printable(&symbol.name));
            }
            (Layout::Nvdisasm, Name::Symbol(symbol)) if symbol.kind == SymbolKind::Function => {
                let name = printable(&symbol.name);
                if symbol.global {
                    writeln!(out, "        .global         {name}");
                }
                writeln!(out, "        .type           {name},@function");
            }
            _ => {}
        }
        self.name(name, address, out);
        if behind == 0 { out.push(":\n") } else { writeln!(out, " = . - {behind}") }
    }

    #[inline]
    pub fn name(self, name: Name, address: u64, out: &mut Text) {
        match name {
            Name::Symbol(symbol) => out.push(&*printable(&symbol.name)),
            Name::Numbered(number) => {
                out.push(".L_x_");
                out.push_decimal(number as i64);
            }
            Name::Local => {
                let len = local_name(address, false, out.room());
                out.advance(len);
            }
        }
    }

    /// A name as a branch's operand.
    #[inline]
    pub fn reference(self, name: Name, address: u64, out: &mut Text) {
        let quoted = matches!(self, Layout::OwnSass | Layout::Nvdisasm);
        out.push_block(b"`(", 2 * usize::from(quoted));
        self.name(name, address, out);
        out.push_block(b")", quoted.into());
    }
}

/// Writes the name of our own label for an address, and gives its length.
#[inline(always)]
pub fn local_name(address: u64, quoted: bool, room: &mut [u8; 32]) -> usize {
    let (start, (digits, count)) = (if quoted { 5 } else { 3 }, hex_digits(address, 1, false));
    room[..5].copy_from_slice(if quoted { b"`(.L_" } else { b".L_  " });
    room[start..][..16].copy_from_slice(&digits);
    room[start + count] = b')';
    start + count + usize::from(quoted)
}

/// The most spaces before a line of our own layout.
pub const MAX_INDENT: usize = 64;

/// The spaces before a line that is not nested. Itanium's slots line up after the first one's template.
#[inline(always)]
pub const fn own_margin(family: Family, offset: usize) -> usize {
    if family.framing().bundle_start(offset) != offset { 10 } else { 4 }
}

pub fn nvdisasm_line(text: &[u8], place: Place, out: &mut Text) {
    const MNEMONIC_COLUMN: usize = 35;
    let start = out.len();
    out.push("        /*");
    out.push_hex(place.address, 4, false);
    out.push("*/ ");
    let guard = if text.starts_with(b"@") {
        text.iter().position(|&byte| byte == b' ').map_or(0, |end| end + 1)
    } else {
        0
    };
    out.pad_to((start + MNEMONIC_COLUMN).saturating_sub(guard));
    out.push(text);
}

pub fn llvm_objdump_line(text: &[u8], place: Place, out: &mut Text) {
    let start = out.len();
    out.push("\t");
    out.push(text);
    out.pad_to(start + 60);
    out.push("// ");
    out.push_hex(place.address, 12, true);
    out.push(":");
    let (words, rest) = place.bytes.as_chunks::<4>();
    for word in words {
        out.push(" ");
        out.push_hex(u32::from_le_bytes(*word).into(), 8, true);
    }
    rest.iter().for_each(|byte| write!(out, " {byte:02X}"));
}

/// `end` is the section's last address, which sets the width of the address column.
pub fn gnu_objdump_line(text: &[u8], place: Place, end: u64, out: &mut Text) {
    const ROW: usize = 6;
    let width = 16 - ((end.leading_zeros() as usize / 4).saturating_sub(1) & !3);
    for (row, bytes) in place.bytes.chunks(ROW).enumerate() {
        let address = place.address.wrapping_add((row * ROW) as u64);
        out.push(if row == 0 { "" } else { "\n" });
        out.pad_to(
            (out.len() + width).saturating_sub(16 - (address | 1).leading_zeros() as usize / 4),
        );
        out.push_hex(address, 1, false);
        out.push(":\t");
        let column = out.len();
        for &byte in bytes {
            out.push_hex(byte.into(), 2, false);
            out.push_block(b" ", 1);
        }
        if row == 0 {
            out.pad_to(column + 3 * ROW);
            out.push("\t");
            // The template and the predicate each have a column of six.
            let mut rest = text;
            for opener in [b"[", b"("] {
                let (field, after) = rest
                    .split_at_checked(6)
                    .filter(|_| rest.starts_with(opener))
                    .unwrap_or((b"      ", rest));
                out.push(field);
                rest = after;
            }
            out.push(rest);
        }
    }
}

pub fn applegpu_line(text: &[u8], place: Place, out: &mut Text) {
    write!(out, "{:4x}: ", place.address);
    let column = out.len();
    out.push_hex_bytes(place.bytes);
    out.pad_to(column + 20);
    out.push(" ");
    let (mnemonic, operands) =
        text.split_at(text.iter().position(|&byte| byte == b' ').unwrap_or(text.len()));
    let column = out.len();
    out.push(mnemonic);
    out.pad_to(if operands.is_empty() { 0 } else { column + 16 });
    out.push(operands);
}
