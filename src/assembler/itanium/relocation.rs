//! Chooses the relocation for an address that only the linker knows.

use object::elf::{self, *};

use super::names::is_register;
use crate::assembler::Assembler;
use crate::assembler::fixup::{FixupKind, Reference};
use crate::assembler::section::SectionId;
use crate::assembler::symbols::SymbolId;
use crate::assembler::value::Base;
use crate::codec::Place;
use crate::family::Disassembler;

/// The fields that hold a number: those of the spec's `field` tag, and data.
const FIELDS: [&str; 5] = ["imm14", "imm22", "imm64", "data4", "data8"];
const NO: u32 = R_IA64_NONE;

/// For each operator, such as `@ltoff(@fptr(f))`, its relocation in each of [`FIELDS`].
#[rustfmt::skip]
const OPERATORS: [(&str, [u32; 5]); 17] = [
    ("",             [R_IA64_IMM14, R_IA64_IMM22, R_IA64_IMM64, R_IA64_DIR32LSB, R_IA64_DIR64LSB]),
    ("gprel",        [NO, R_IA64_GPREL22, R_IA64_GPREL64I, R_IA64_GPREL32LSB, R_IA64_GPREL64LSB]),
    ("ltoff",        [NO, R_IA64_LTOFF22, R_IA64_LTOFF64I, NO, NO]),
    // The linker could shorten this one only together with its `ld8.mov`, which is not marked.
    ("ltoffx",       [NO, R_IA64_LTOFF22, NO, NO, NO]),
    ("pltoff",       [NO, R_IA64_PLTOFF22, R_IA64_PLTOFF64I, NO, R_IA64_PLTOFF64LSB]),
    ("fptr",         [NO, NO, R_IA64_FPTR64I, R_IA64_FPTR32LSB, R_IA64_FPTR64LSB]),
    ("pcrel",        [NO, R_IA64_PCREL22, R_IA64_PCREL64I, R_IA64_PCREL32LSB, R_IA64_PCREL64LSB]),
    ("ltoff@fptr",   [NO, R_IA64_LTOFF_FPTR22, R_IA64_LTOFF_FPTR64I, R_IA64_LTOFF_FPTR32LSB, R_IA64_LTOFF_FPTR64LSB]),
    ("segrel",       [NO, NO, NO, R_IA64_SEGREL32LSB, R_IA64_SEGREL64LSB]),
    ("secrel",       [NO, NO, NO, R_IA64_SECREL32LSB, R_IA64_SECREL64LSB]),
    ("ltv",          [NO, NO, NO, R_IA64_LTV32LSB, R_IA64_LTV64LSB]),
    ("tprel",        [R_IA64_TPREL14, R_IA64_TPREL22, R_IA64_TPREL64I, NO, R_IA64_TPREL64LSB]),
    ("dtprel",       [R_IA64_DTPREL14, R_IA64_DTPREL22, R_IA64_DTPREL64I, R_IA64_DTPREL32LSB, R_IA64_DTPREL64LSB]),
    ("dtpmod",       [NO, NO, NO, NO, R_IA64_DTPMOD64LSB]),
    ("ltoff@tprel",  [NO, R_IA64_LTOFF_TPREL22, NO, NO, NO]),
    ("ltoff@dtprel", [NO, R_IA64_LTOFF_DTPREL22, NO, NO, NO]),
    ("ltoff@dtpmod", [NO, R_IA64_LTOFF_DTPMOD22, NO, NO, NO]),
];

const BRANCHES: [(&str, u32); 4] = [
    ("pcrel21b", R_IA64_PCREL21B),
    ("pcrel21m", R_IA64_PCREL21M),
    ("pcrel21f", R_IA64_PCREL21F),
    ("pcrel60b", R_IA64_PCREL60B),
];

/// What a relocation counts from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Anchor {
    Nothing,
    Section(SectionId),
    Symbol(SymbolId),
}

pub struct Relocation {
    pub section: SectionId,
    /// In code, the bundle's offset plus the slot's number.
    pub offset: u64,
    pub kind: u32,
    pub anchor: Anchor,
    pub addend: i64,
    pub thread_local: bool,
}

fn number_kind(operator: &str, field: &str) -> Result<u32, String> {
    let (_, kinds) = OPERATORS
        .iter()
        .find(|(name, _)| *name == operator)
        .ok_or_else(|| format!("unknown operator `@{operator}`"))?;
    let kind = FIELDS.iter().position(|name| *name == field).map(|index| kinds[index]);
    kind.filter(|&kind| kind != NO).ok_or_else(|| {
        let holders = ["`adds`", "`addl`", "`movl`", "`data4`", "`data8`"].into_iter().zip(kinds);
        let holders: Vec<_> =
            holders.filter(|(_, kind)| **kind != NO).map(|(holder, _)| holder).collect();
        format!("the linker can fill this in only in {}", holders.join(", "))
    })
}

impl Assembler<'_> {
    /// The number to encode for a reference, and the relocation that corrects it, if it needs one.
    pub(super) fn relocate(
        &self,
        reference: &Reference,
        decoder: &mut Disassembler,
    ) -> Result<(i64, Option<Relocation>), String> {
        let Reference { fixup, term, expr, value } = *reference;
        let operator = expr.modifier.as_deref().unwrap_or("");
        let (slot, field) = match fixup.kind {
            FixupKind::Slot(_, slot) => {
                let bundle = &self.sections[fixup.section].bytes[fixup.offset..][..fixup.len];
                (slot, decoder.decoded(bundle, slot * 6, 0).tag("field").unwrap_or("").to_owned())
            }
            _ => (0, format!("data{}", fixup.len)),
        };
        let thread_local = operator.contains("tp");
        let (anchor, addend) = self.anchor(reference, thread_local || operator.contains("fptr"))?;
        let (number, kind) = if term.is_some_and(|term| term.place == Place::Label) {
            let kind = BRANCHES.iter().find(|(name, _)| *name == field).map(|&(_, kind)| kind);
            // A global symbol may be replaced by another module's.
            let stays = kind.is_none() || !matches!(anchor, Anchor::Symbol(_));
            match kind {
                _ if !operator.is_empty() => {
                    return Err("a branch takes a label, with no operator".into());
                }
                _ if stays && value.base == Base::Section(fixup.section) => {
                    return Ok((value.offset, None));
                }
                Some(kind) => (fixup.offset as i64, kind),
                None => return Err("a prediction takes a label in its own section".into()),
            }
        } else {
            (0, number_kind(operator, &field)?)
        };
        let offset = (fixup.offset + slot) as u64;
        Ok((
            number,
            Some(Relocation { section: fixup.section, offset, kind, anchor, addend, thread_local }),
        ))
    }

    /// The symbol or section that a reference counts from, and how far.
    fn anchor(&self, reference: &Reference, needs_symbol: bool) -> Result<(Anchor, i64), String> {
        let Reference { expr, value, .. } = *reference;
        let is_local = |id: SymbolId| self.symbols[id].attributes.binding == elf::STB_LOCAL;
        let section = match value.base {
            Base::Absolute => return Ok((Anchor::Nothing, value.offset)),
            Base::Undefined(id) => {
                let name = &*self.symbols[id].name;
                if is_local(id) && is_register(name) {
                    return Err(format!("`{name}` is no register that can stand here"));
                }
                if name.starts_with(".L") || name.starts_with(|c: char| c.is_ascii_digit()) {
                    return Err(format!("`{name}` is not defined"));
                }
                return Ok((Anchor::Symbol(id), value.offset));
            }
            Base::Section(section) => section,
        };
        // The linker moves the pieces of a merged section apart.
        let needs_symbol = needs_symbol || self.sections[section].flags & elf::SHF_MERGE != 0;
        let mut symbols = expr.symbols().filter_map(|id| {
            let start = self.symbol_value(id, 0).ok().filter(|start| start.base == value.base)?;
            Some((id, value.offset.wrapping_sub(start.offset)))
        });
        Ok(match (symbols.next(), symbols.next()) {
            (Some((id, addend)), None) if needs_symbol || !is_local(id) => {
                (Anchor::Symbol(id), addend)
            }
            _ => (Anchor::Section(section), value.offset),
        })
    }
}
