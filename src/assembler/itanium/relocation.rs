//! Chooses the relocation for an address that only the linker knows.

use object::elf::{self, *};

use super::names::is_register;
use crate::assembler::Assembler;
use crate::assembler::diagnostic::Outcome;
use crate::assembler::elf::relocatable::{Anchor, Relocation};
use crate::assembler::fixup::{FixupKind, Reference};
use crate::assembler::symbols::Symbol;
use crate::assembler::value::Base;
use crate::codec::{Place, Syntax};
use crate::container::elf::records::FileHeader;
use crate::family::Disassembler;

/// The fields that hold a number: those of the spec's `field` tag, and data.
const FIELDS: [&str; 5] = ["imm14", "imm22", "imm64", "data4", "data8"];
const NO: u32 = R_IA64_NONE;

/// For each operator, such as `@ltoff(@fptr(f))`, its relocation in each of [`FIELDS`].
#[rustfmt::skip]
const OPERATORS: [(&str, [u32; 5]); 18] = [
    ("",             [R_IA64_IMM14, R_IA64_IMM22, R_IA64_IMM64, R_IA64_DIR32LSB, R_IA64_DIR64LSB]),
    ("gprel",        [NO, R_IA64_GPREL22, R_IA64_GPREL64I, R_IA64_GPREL32LSB, R_IA64_GPREL64LSB]),
    ("ltoff",        [NO, R_IA64_LTOFF22, R_IA64_LTOFF64I, NO, NO]),
    ("ltoffx",       [NO, R_IA64_LTOFF22X, NO, NO, NO]),
    ("pltoff",       [NO, R_IA64_PLTOFF22, R_IA64_PLTOFF64I, NO, R_IA64_PLTOFF64LSB]),
    ("fptr",         [NO, NO, R_IA64_FPTR64I, R_IA64_FPTR32LSB, R_IA64_FPTR64LSB]),
    ("pcrel",        [NO, R_IA64_PCREL22, R_IA64_PCREL64I, R_IA64_PCREL32LSB, R_IA64_PCREL64LSB]),
    ("ltoff@fptr",   [NO, R_IA64_LTOFF_FPTR22, R_IA64_LTOFF_FPTR64I, R_IA64_LTOFF_FPTR32LSB, R_IA64_LTOFF_FPTR64LSB]),
    ("iplt16",       [NO, NO, NO, NO, R_IA64_IPLTLSB]),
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
    pub(in crate::assembler) fn itanium_object(&mut self) -> Outcome<Vec<u8>> {
        let target = self.machine()?.target();
        let (mut decoder, mut relocations) =
            (Disassembler::new(target, Syntax::Vendor), Vec::new());
        self.resolve_fixups(&mut |assembler, reference| {
            assembler.relocate(reference, &mut decoder, &mut relocations)
        });
        for id in self.sections.ids() {
            // These must stay within reach of `gp`.
            if matches!(self.sections[id].name.split('.').nth(1), Some("sdata" | "sbss")) {
                self.sections[id].flags |= elf::SHF_IA_64_SHORT;
            }
        }
        let (machine, flags) = (elf::EM_IA_64.into(), elf::EF_IA_64_ABI64.into());
        self.relocatable_object(FileHeader { machine, flags, ..FileHeader::default() }, relocations)
    }

    /// The number to encode for a reference. The relocation that corrects it, if it needs one, goes to `out`.
    fn relocate(
        &self,
        reference: &Reference,
        decoder: &mut Disassembler,
        out: &mut Vec<Relocation>,
    ) -> Result<i64, String> {
        let Reference { fixup, term, modifier, value, .. } = *reference;
        let operator = modifier.unwrap_or("");
        if let Base::Undefined(id) = value.base
            && let Symbol { name, attributes, .. } = &self.symbols[id]
            && attributes.binding == elf::STB_LOCAL
            && is_register(name)
        {
            return Err(format!("`{name}` is no register that can stand here"));
        }
        let (slot, field) = match fixup.kind {
            FixupKind::Slot(_, slot) => {
                let bundle = &self.sections[fixup.section].bytes[fixup.offset..][..fixup.len];
                (slot, decoder.decode(bundle, slot * 6, 0).tag("field").unwrap_or("").to_owned())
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
                    return Ok(value.offset);
                }
                Some(kind) => (fixup.offset as i64, kind),
                None => return Err("a prediction takes a label in its own section".into()),
            }
        } else if operator == super::MARKED_LOAD {
            (0, R_IA64_LDXMOV)
        } else {
            (0, number_kind(operator, &field)?)
        };
        let offset = (fixup.offset + slot) as u64;
        out.push(Relocation { section: fixup.section, offset, kind, anchor, addend, thread_local });
        Ok(number)
    }
}
