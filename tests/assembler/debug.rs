//! DWARF's tables are made from directives, and follow an edit.

use gimli::{AttributeValue, Dwarf, EndianSlice, LittleEndian};
use object::{Object, ObjectSection, ObjectSymbol};

use super::{assemble, sample, section, source_of};

/// Every address that the file's DWARF gives, as the symbol that it falls in and the distance from that.
fn places(file: &[u8]) -> gimli::Result<Vec<(String, u64)>> {
    let elf = object::File::parse(file).unwrap();
    let dwarf = Dwarf::load(|id| {
        let bytes = elf.section_by_name(id.name()).map_or(&[][..], |found| found.data().unwrap());
        Ok::<_, gimli::Error>(EndianSlice::new(bytes, LittleEndian))
    })?;
    let (mut units, mut ranges) = (dwarf.units(), Vec::new());
    while let Some(header) = units.next()? {
        let unit = dwarf.unit(header)?;
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs()? {
            let mut own = dwarf.die_ranges(&unit, entry)?;
            while let Some(range) = own.next()? {
                ranges.push(range);
            }
            let location =
                entry.attr_value(gimli::DW_AT_location).unwrap_or(AttributeValue::Flag(false));
            if let Some(mut list) = dwarf.attr_locations(&unit, location)? {
                while let Some(entry) = list.next()? {
                    ranges.push(entry.range);
                }
            }
        }
    }
    let mut index = dwarf.debug_aranges.headers().next()?.unwrap().entries();
    while let Some(entry) = index.next()? {
        ranges.push(entry.range());
    }
    let place = |address: u64| {
        let symbols =
            elf.symbols().filter(|symbol| symbol.size() > 0 && symbol.address() <= address);
        let symbol = symbols.max_by_key(|symbol| symbol.address()).unwrap();
        // A section's range ends in its padding, which gives way to an edit.
        (symbol.name().unwrap().to_owned(), (address - symbol.address()).min(symbol.size() - 1))
    };
    Ok(ranges.iter().flat_map(|range| [range.begin, range.end - 1]).map(place).collect())
}

#[test]
fn the_ranges_of_functions_and_variables_follow() {
    for name in ["saxpy.dwarf4.gfx942.co", "saxpy.dwarf5.gfx942.co"] {
        // So many that the next kernel moves, and that numbers in the lists need more bytes.
        let inserted = format!("\nsaxpy:\n{}", "s_nop 0\n".repeat(2000));
        let run = assemble(&source_of(&sample(name)).replace("\nsaxpy:\n", &inserted));
        let mut expected = places(&sample(name)).unwrap();
        assert!(expected.len() > 20);
        for (symbol, distance) in &mut expected {
            *distance += if symbol == "saxpy" && *distance > 0 { 8000 } else { 0 };
        }
        assert_eq!(run.messages, "");
        assert_eq!(places(&run.built()).unwrap(), expected, "{name}");
    }
}

#[test]
fn frame_directives_give_llvm_mc_s_bytes() {
    let source = ".target gfx942\n.cfi_sections .debug_frame\n.cfi_startproc
        .cfi_llvm_def_aspace_cfa 64, 0, 6\ns_nop 0\n.cfi_def_cfa 65, 16\n.cfi_offset 2600, 256\n.cfi_offset 3, -8
        .fill 70, 4, 0xbf800000\n.cfi_adjust_cfa_offset 8\n.cfi_rel_offset 5, 32\n.cfi_restore 3
        s_endpgm\n.cfi_endproc";
    let file = assemble(source).built();
    let (elf, frames) = (object::File::parse(&file[..]).unwrap(), section(&file, ".debug_frame"));
    let code = elf.section_by_name(".text").unwrap();
    assert_eq!(hex::encode(&frames[..0x18]), "0c000000ffffffff04000800040410002c00000000000000");
    assert_eq!(frames[0x18..0x28], [code.address(), 288].map(u64::to_le_bytes).concat());
    assert_eq!(hex::encode(&frames[0x28..]), "30400006410c411005a8144011037e02460e188502c30000");

    // A table that lacks a rule would mislead.
    let run = assemble(&source.replace(".cfi_restore 3", ".cfi_window_save"));
    assert!(run.messages.contains("a debugger cannot show the callers"), "{}", run.messages);
    assert!(
        object::File::parse(&run.built()[..]).unwrap().section_by_name(".debug_frame").is_none()
    );
}
