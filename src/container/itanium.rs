//! What is particular to Itanium files: PE and COFF, and the names of ELF relocations.

use std::ops::Range;

use object::read::coff::CoffFile;
use object::read::pe::PeFile64;
use object::{Object, ObjectSection, ObjectSymbol, SectionFlags};

use super::bytes::{self, Budget};
use super::elf::Elf;
use super::elf::records::Encoding;
use super::{CodeObject, CodeSection, Format, Function, Result, Symbol, SymbolKind};
use crate::codec::Syntax;
use crate::family::{Disassembler, Target};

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
    let mut ranges = Vec::new();
    let mut object = if bytes.starts_with(b"MZ") {
        let file = PeFile64::parse(bytes)?;
        let mut object = read(bytes, &file, &budget)?;
        add_exports(&file, &mut object, &budget)?;
        let table = file.section_by_name(".pdata").and_then(|section| section.data().ok());
        let encoding = Encoding { wide: false, big_endian: false };
        ranges = unwound(table.unwrap_or_default(), encoding, file.relative_address_base());
        object
    } else {
        CodeObject { relocatable: true, ..read(bytes, &CoffFile::<&[u8]>::parse(bytes)?, &budget)? }
    };
    object.find_functions();
    if !object.relocatable {
        add_unnamed_functions(&mut object, ranges);
    }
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
        symbols.push(Symbol::read(&symbol, kind, budget)?);
    }
    Ok(CodeObject::new(bytes, Format::ItaniumPe, TARGET.into(), sections, symbols))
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

pub fn add_unnamed_elf_functions(file: &Elf, object: &mut CodeObject) {
    let table = file.sections_of(object::elf::SHT_IA_64_UNWIND).next();
    let ranges = table.and_then(|table| {
        // Entries count from the segment that holds the table, which starts with the file.
        let base = table.address.wrapping_sub(table.offset);
        Some(unwound(file.data(table).ok()?, file.encoding(), base))
    });
    add_unnamed_functions(object, ranges.unwrap_or_default());
}

/// The ranges of addresses that an unwind table lists. Its entries are three offsets from `base`, each a word.
fn unwound(table: &[u8], encoding: Encoding, base: u64) -> Vec<Range<u64>> {
    let width = encoding.word();
    let address = |bytes: &[u8]| base.wrapping_add(encoding.read(&bytes[..width]));
    table.chunks_exact(3 * width).map(|entry| address(entry)..address(&entry[width..])).collect()
}

fn call_targets(sections: &[CodeSection]) -> Vec<Range<u64>> {
    let Ok(target) = Target::builtin(TARGET) else { return Vec::new() };
    let mut disassembler = Disassembler::new(&target, Syntax::Vendor);
    let mut called = Vec::new();
    for section in sections {
        let mut offset = 0;
        while offset < section.bytes.len() {
            let decoded = disassembler.decode(section.bytes, offset, section.address);
            called.extend(decoded.branch().filter(|_| decoded.tag("flow") == Some("call")));
            offset += decoded.size();
        }
    }
    called.into_iter().map(|start| start..u64::MAX).collect()
}

/// Adds the functions of a linked file that no symbol names: those of its unwind table, or else those that are called.
fn add_unnamed_functions(object: &mut CodeObject, mut ranges: Vec<Range<u64>>) {
    let is_stripped =
        object.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function).count() <= 1;
    if ranges.is_empty() && is_stripped {
        ranges = call_targets(&object.sections);
    }
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by_key(|range| range.start);
    for section in &mut object.sections {
        let (len, named) = (section.bytes.len() as u64, section.functions.len());
        let first = ranges.partition_point(|range| range.start < section.address);
        for range in ranges[first..].iter().take_while(|range| range.start - section.address < len)
        {
            let [start, end] = [range.start, range.end]
                .map(|at| at.saturating_sub(section.address).min(len) as usize);
            let before = section.functions[..named]
                .partition_point(|function| function.range.start <= start);
            let is_named = section.functions[..before].last().is_some_and(|function| {
                function.range.start == start || !is_stripped && start < function.range.end
            });
            if !is_named && start < end && start % 16 == 0 {
                let name = format!("sub_{:x}", range.start).into();
                section.functions.push(Function { name, range: start..end, ..Function::default() });
            }
        }
        if section.functions.len() > named {
            section.functions.sort_by_key(|function| function.range.start);
            let mut next = len as usize;
            for function in section.functions.iter_mut().rev() {
                (function.range.end, next) = (function.range.end.min(next), function.range.start);
            }
        }
    }
}
