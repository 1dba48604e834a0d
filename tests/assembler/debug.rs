//! DWARF's ranges follow an edit.

use gimli::{AttributeValue, Dwarf, EndianSlice, LittleEndian};
use object::{Object, ObjectSection, ObjectSymbol};

use super::{assemble, sample, source_of};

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
