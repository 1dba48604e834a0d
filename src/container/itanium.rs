//! What is particular to Itanium files: PE and COFF, and the names of ELF relocations.

use object::read::coff::CoffFile;
use object::read::pe::PeFile64;
use object::{Object, ObjectSection, ObjectSymbol, SectionFlags};

use super::bytes::{self, Budget};
use super::{CodeObject, CodeSection, Format, Result, Symbol, SymbolKind};

pub const TARGET: &str = "ia64";
pub const PE_MACHINE: u16 = object::pe::IMAGE_FILE_MACHINE_IA64;

macro_rules! named {
    ($($name:ident)*) => { &[$((object::elf::$name, stringify!($name))),*] };
}

pub const RELOCATIONS: &[(u32, &str)] = named! {
    R_IA64_NONE R_IA64_IMM14 R_IA64_IMM22 R_IA64_IMM64 R_IA64_GPREL22 R_IA64_GPREL64I
    R_IA64_LTOFF22 R_IA64_LTOFF64I R_IA64_PLTOFF22 R_IA64_PLTOFF64I R_IA64_FPTR64I
    R_IA64_PCREL60B R_IA64_PCREL21B R_IA64_PCREL21M R_IA64_PCREL21F R_IA64_LTOFF_FPTR22
    R_IA64_LTOFF_FPTR64I R_IA64_PCREL21BI R_IA64_PCREL22 R_IA64_PCREL64I R_IA64_SUB
    R_IA64_LTOFF22X R_IA64_LDXMOV R_IA64_TPREL14 R_IA64_TPREL22 R_IA64_TPREL64I
    R_IA64_LTOFF_TPREL22 R_IA64_LTOFF_DTPMOD22 R_IA64_DTPREL14 R_IA64_DTPREL22 R_IA64_DTPREL64I
    R_IA64_LTOFF_DTPREL22
    R_IA64_DIR32MSB R_IA64_DIR32LSB R_IA64_DIR64MSB R_IA64_DIR64LSB R_IA64_GPREL32MSB
    R_IA64_GPREL32LSB R_IA64_GPREL64MSB R_IA64_GPREL64LSB R_IA64_PLTOFF64MSB R_IA64_PLTOFF64LSB
    R_IA64_FPTR32MSB R_IA64_FPTR32LSB R_IA64_FPTR64MSB R_IA64_FPTR64LSB R_IA64_PCREL32MSB
    R_IA64_PCREL32LSB R_IA64_PCREL64MSB R_IA64_PCREL64LSB R_IA64_LTOFF_FPTR32MSB
    R_IA64_LTOFF_FPTR32LSB R_IA64_LTOFF_FPTR64MSB R_IA64_LTOFF_FPTR64LSB R_IA64_SEGREL32MSB
    R_IA64_SEGREL32LSB R_IA64_SEGREL64MSB R_IA64_SEGREL64LSB R_IA64_SECREL32MSB
    R_IA64_SECREL32LSB R_IA64_SECREL64MSB R_IA64_SECREL64LSB R_IA64_REL32MSB R_IA64_REL32LSB
    R_IA64_REL64MSB R_IA64_REL64LSB R_IA64_LTV32MSB R_IA64_LTV32LSB R_IA64_LTV64MSB
    R_IA64_LTV64LSB R_IA64_IPLTMSB R_IA64_IPLTLSB R_IA64_COPY R_IA64_TPREL64MSB R_IA64_TPREL64LSB
    R_IA64_DTPMOD64MSB R_IA64_DTPMOD64LSB R_IA64_DTPREL32MSB R_IA64_DTPREL32LSB
    R_IA64_DTPREL64MSB R_IA64_DTPREL64LSB
};

pub fn from_pe(bytes: &[u8]) -> Result<CodeObject<'_>> {
    let budget = Budget::for_file(bytes);
    let mut object = if bytes.starts_with(b"MZ") {
        let file = PeFile64::parse(bytes)?;
        let mut object = read(bytes, &file, &budget)?;
        add_exports(&file, &mut object, &budget)?;
        object
    } else {
        CodeObject { relocatable: true, ..read(bytes, &CoffFile::<&[u8]>::parse(bytes)?, &budget)? }
    };
    object.find_functions();
    Ok(object)
}

fn read<'a>(bytes: &'a [u8], file: &impl Object<'a>, budget: &Budget) -> Result<CodeObject<'a>> {
    const CODE: u32 = object::pe::IMAGE_SCN_CNT_CODE | object::pe::IMAGE_SCN_MEM_EXECUTE;
    let mut sections = Vec::new();
    for section in file.sections() {
        let is_code = matches!(section.flags(), SectionFlags::Coff { characteristics } if characteristics & CODE != 0);
        if let Some((offset, size)) = section.file_range().filter(|_| is_code) {
            let code = bytes::slice(bytes, offset, size, "a code section")?;
            budget.spend(code.len())?;
            let name = budget.name(section.name_bytes()?)?;
            sections.push(CodeSection::new(
                name,
                section.index().0,
                section.address(),
                offset,
                code,
            )?);
        }
    }
    let mut symbols = Vec::new();
    for symbol in file.symbols() {
        let section = symbol.section_index().map(|index| index.0);
        let is_in_code =
            section.is_some_and(|index| sections.binary_search_by_key(&index, |s| s.index).is_ok());
        let kind = match symbol.kind() {
            object::SymbolKind::Text => SymbolKind::Function,
            object::SymbolKind::Section | object::SymbolKind::File => continue,
            // GNU tools give functions no type.
            _ if symbol.is_global() && is_in_code => SymbolKind::Function,
            _ => SymbolKind::Label,
        };
        symbols.push(Symbol {
            name: budget.name(symbol.name_bytes()?)?,
            kind,
            section,
            address: symbol.address(),
            size: 0,
            global: symbol.is_global(),
            other: 0,
        });
    }
    let (target, features) = (TARGET.into(), String::new());
    Ok(CodeObject {
        data: Default::default(),
        bytes,
        format: Format::ItaniumPe,
        target,
        features,
        relocatable: false,
        sections,
        symbols,
    })
}

/// Exports and the entry point name a function's descriptor, whose first word is its address.
fn add_exports<'a>(
    file: &PeFile64<'a>,
    object: &mut CodeObject<'a>,
    budget: &Budget,
) -> Result<()> {
    let base = file.relative_address_base();
    let exports = file.exports()?;
    let named = exports.iter().map(|export| (export.name(), export.address()));
    for (name, address) in named.chain([(&b"entry"[..], file.entry())]) {
        budget.spend(file.section_table().len())?;
        let section_at = |address: u64| {
            object.sections.iter().find(|s| address.wrapping_sub(s.address) < s.bytes.len() as u64)
        };
        let descriptor =
            file.section_table().pe_data_at(object.bytes, address.wrapping_sub(base) as u32);
        let pointee =
            descriptor.and_then(|data| data.get(..8)).map(|word| bytes::field(word, 0, 8));
        let found = pointee
            .into_iter()
            .chain([address])
            .find_map(|address| Some((address, section_at(address)?)));
        if let Some((address, section)) = found {
            object.symbols.push(Symbol {
                name: budget.name(name)?,
                kind: SymbolKind::Function,
                section: Some(section.index),
                address,
                size: 0,
                global: name != b"entry",
                other: 0,
            });
        }
    }
    Ok(())
}
