//! DWARF, with every place in the code written in terms of labels.
//!
//! A table that cannot be read stays data, and an edit then gets a warning that it is stale.

mod frames;
mod lines;
mod lists;
mod table;
mod units;

use object::elf::SHT_PROGBITS;

use super::file::{File, Part};

/// The tables whose entries may change their size.
const ELASTIC: [&[u8]; 5] = [
    b".debug_line",
    b".nv_debug_line_sass",
    b".debug_frame",
    b".debug_rnglists",
    b".debug_loclists",
];

/// A label in a table stands for an offset, so the table has no address.
fn is_table(part: &Part) -> bool {
    part.shares.is_none()
        && part.header.address == 0
        && part.header.is(SHT_PROGBITS)
        && !part.is_code()
}

pub fn takes_labels(file: &File, index: usize) -> bool {
    let part = &file.parts[index];
    part.name.is_some_and(|name| ELASTIC.contains(&name))
        && is_table(part)
        && !file.has_only_code_labels()
}

pub fn explain(file: &mut File) {
    if file.has_only_code_labels() {
        return;
    }
    lines::explain(file);
    let found = [frames::fields(file), units::fields(file), lists::fields_of_index(file)];
    table::write(file, found.into_iter().flatten().flatten().collect());
}
