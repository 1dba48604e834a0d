//! Relocations in code: the names of their types, and how the reference tools spell them.

use std::ops::Range;

use object::elf::{EM_AMDGPU, EM_CUDA, EM_IA_64};

use super::amd::relocation::{ABS64, REL64, TYPES as AMD};
use super::{Symbol, SymbolKind, itanium};
use crate::display::printable;

#[derive(Clone, Debug)]
pub struct Relocation<'a> {
    /// From the start of the section. Itanium adds the slot number to the bundle's offset.
    pub offset: u64,
    /// ELF's `e_machine`, which gives `kind` its meaning.
    pub machine: u16,
    pub kind: u32,
    pub symbol: Symbol<'a>,
    pub addend: i64,
}

/// Type, name, the instruction bits that it fills, and the operand with `{}` for its value.
/// The names are those that cuobjdump prints for kernels that use them.
#[rustfmt::skip]
const CUDA: &[(u32, &str, Range<u32>, &str)] = &[
    (  0, "R_CUDA_NONE",                  0..0,  ""),
    (  2, "R_CUDA_64",                    0..64, ""),
    (  6, "R_CUDA_TEX_HEADER_INDEX",      0..0,  ""),
    ( 52, "R_CUDA_SURF_HEADER_INDEX",     0..0,  ""),
    ( 55, "R_CUDA_ABS32_32",             32..64, "`({})"),
    ( 56, "R_CUDA_ABS32_LO_32",          32..64, "32@lo({})"),
    ( 57, "R_CUDA_ABS32_HI_32",          32..64, "32@hi({})"),
    ( 58, "R_CUDA_ABS47_34",             34..81, "`({})"),
    ( 59, "R_CUDA_ABS16_32",             32..48, "`({})"),
    ( 64, "R_CUDA_CONST_FIELD19_40",     40..59, "c[`({})]"),
    ( 66, "R_CUDA_CONST_FIELD21_38",     38..59, "c[`({})]"),
    ( 68, "R_CUDA_YIELD_OPCODE9_0",       0..9,  ""),
    ( 69, "R_CUDA_YIELD_CLEAR_PRED4_87", 87..91, ""),
    ( 73, "R_CUDA_UNUSED_CLEAR64",        0..64, ""),
    ( 74, "R_CUDA_ABS24_40",             40..64, "`({})"),
    ( 75, "R_CUDA_ABS55_16_34",          34..81, "`({})"),
    (102, "R_CUDA_UNIFIED",               0..64, ""),
    (112, "R_CUDA_UNIFIED32_LO_32",      32..64, "32@lo(fun@unified({}))"),
    (113, "R_CUDA_UNIFIED32_HI_32",      32..64, "32@hi(fun@unified({}))"),
    (114, "R_CUDA_ABS56_16_34",          34..82, "`({})"),
    (115, "R_CUDA_CONST_FIELD22_37",     37..59, "c[`({})]"),
];

impl Relocation<'_> {
    /// Every known relocation type of an ELF machine, with its name.
    pub fn types(machine: u16) -> impl Iterator<Item = (u32, &'static str)> {
        let cuda = CUDA.iter().filter(move |_| machine == EM_CUDA).map(|row| (row.0, row.1));
        let amd = AMD.iter().filter(move |_| machine == EM_AMDGPU).map(|row| (row.0, row.1));
        cuda.chain(amd)
            .chain(itanium::RELOCATIONS.iter().copied().filter(move |_| machine == EM_IA_64))
    }

    /// Such as `R_CUDA_ABS32_LO_32`.
    pub fn type_name(&self) -> Option<&'static str> {
        Relocation::types(self.machine).find(|&(kind, _)| kind == self.kind).map(|(_, name)| name)
    }

    fn cuda_row(&self) -> Option<&'static (u32, &'static str, Range<u32>, &'static str)> {
        CUDA.iter().find(|row| self.machine == EM_CUDA && row.0 == self.kind)
    }

    /// The bits of a SASS instruction that it fills, which tell the operand that it stands for.
    /// The two `_16_34` types fill bits 16 to 23 as well.
    pub fn bits(&self) -> Option<Range<u32>> {
        self.cuda_row().map(|row| row.2.clone())
    }

    /// What loading puts in which bits, given the address that it names, and that one's offset in its section and bank.
    pub(super) fn cuda_fields(
        &self,
        address: u64,
        within: u64,
        bank: u8,
    ) -> Option<Vec<(Range<u32>, u64)>> {
        const GENERIC_64: u32 = 4;
        const FUNCTION_64: u32 = 35;
        let (bits, bank) = (self.bits(), u64::from(bank));
        let value = match self.kind {
            GENERIC_64 | FUNCTION_64 if self.machine == EM_CUDA => {
                return Some(vec![(0..64, address)]);
            }
            2 | 56 | 102 | 112 => address,
            57 | 113 => address >> 32,
            55 | 59 | 74 => within,
            58 => address >> 2,
            75 | 114 => return Some(vec![(16..24, address >> 2), (bits?, address >> 10)]),
            64 => bank << 14 | within >> 2,
            66 => bank << 16 | within,
            115 => bank << 17 | within,
            _ => return bits.map(|_| Vec::new()),
        };
        Some(vec![(bits?, value)])
    }

    /// The bytes of an AMD instruction's literal that it fills in.
    pub fn literal_len(&self) -> usize {
        if matches!(self.kind, ABS64 | REL64) { 8 } else { 4 }
    }

    /// Whether it fills in an operand of a SASS instruction.
    pub fn fills_field(&self) -> bool {
        self.cuda_row().is_some_and(|row| !row.3.is_empty())
    }

    /// The address that it refers to, if that lies inside a function, as a return address does.
    /// It is an address in the symbol's section.
    pub fn code_address(&self) -> Option<u64> {
        let inside = self.symbol.kind == SymbolKind::Function
            && self.symbol.section.is_some()
            && self.addend != 0;
        inside.then(|| self.symbol.address.wrapping_add_signed(self.addend))
    }

    /// The operand as nvdisasm or LLVM's assembler spells it: `32@lo(table)`, `f@rel32@lo+4`. It is
    /// safe to print. A `c[...]` stands for the whole constant operand, bank included.
    ///
    /// `label` names the [`code_address`](Self::code_address), for nvdisasm's `(f + .L_x_1@srel)`.
    /// There is no spelling for a type that stands for no operand, or is not known.
    pub fn spelling(&self, label: Option<&str>) -> Option<String> {
        let name = printable(&self.symbol.name);
        let (sign, magnitude) =
            (if self.addend < 0 { '-' } else { '+' }, self.addend.unsigned_abs());
        if self.machine == EM_CUDA {
            let template =
                self.cuda_row().map(|row| row.3).filter(|template| !template.is_empty())?;
            let value = match label {
                Some(label) => format!("({name} + {label}@srel)"),
                None if self.addend == 0 => name.into_owned(),
                None => format!("({name} {sign} {magnitude:#x})"),
            };
            return Some(template.replace("{}", &value));
        }
        let suffix = match self.machine {
            EM_AMDGPU => AMD.iter().find(|row| row.0 == self.kind)?.2,
            _ => "",
        };
        Some(match self.addend {
            0 => format!("{name}{suffix}"),
            _ => format!("{name}{suffix}{sign}{magnitude}"),
        })
    }
}
