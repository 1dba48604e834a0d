//! A code object as the driver loads it: its sections in their places, with its relocations applied.

use object::elf::{SHT_DYNSYM, SHT_NOBITS, SHT_SYMTAB};

use super::amd::relocation::{ABS64, RELATIVE64};
use super::elf::{Elf, Section};
use super::nvidia::bank_of;
use super::{CodeObject, Format, Relocation, Result, error};
use crate::display::printable;

const SIZE_LIMIT: u64 = 1 << 30;
/// The room that a function gets which the file uses but does not have.
pub const IMPORT_SIZE: u64 = 16;

#[derive(Default)]
pub struct Image {
    pub bytes: Vec<u8>,
    /// The offset of each section that is loaded, by its index.
    pub offsets: Vec<Option<u64>>,
    /// The constant banks of the chosen kernel, by number.
    pub banks: Vec<(u8, Vec<u8>)>,
    /// The names that the file lacks. Their addresses follow the image, in order.
    pub imports: Vec<String>,
}

impl CodeObject<'_> {
    /// Loads it at `base`, for the kernel in the section with this index.
    pub fn image(&self, base: u64, kernel: usize) -> Result<Image> {
        if self.relocatable {
            return Err(error!("it has yet to be linked"));
        }
        let (file, is_cubin) =
            (Elf::parse(self.bytes)?, matches!(self.format, Format::Cubin { .. }));
        let (mut image, mut end) = (Image::default(), 0u64);
        for section in &file.sections {
            let is_others =
                bank_of(&section.name).is_some() && section.info != 0 && section.info != kernel;
            let is_loaded =
                section.is_loaded() && !section.name.starts_with(".nv.shared") && !is_others;
            let offset = if is_cubin { end.next_multiple_of(1024) } else { section.address };
            image.offsets.push(is_loaded.then_some(offset));
            end = end.max(if is_loaded { offset.saturating_add(section.size) } else { 0 });
            if end > SIZE_LIMIT {
                return Err(error!("loaded, it would be past the limit of 1 GiB"));
            }
        }
        image.bytes = vec![0; end.next_multiple_of(IMPORT_SIZE) as usize];
        for (section, offset) in file.sections.iter().zip(&image.offsets) {
            if let Some(offset) = offset
                .filter(|_| section.kind != SHT_NOBITS && !section.name.ends_with(".nv.global"))
            {
                let data = file.data(section)?;
                image.bytes[offset as usize..][..data.len()].copy_from_slice(data);
            }
        }
        let symbols = file.symbols(if is_cubin { SHT_SYMTAB } else { SHT_DYNSYM })?;
        for table in file.relocation_tables() {
            let start = match is_cubin {
                true => image.offsets.get(table.info).copied().flatten(),
                false => table.is_loaded().then_some(0),
            };
            let Some(start) = start else { continue };
            for relocation in file.relocations(table, &symbols, 0)? {
                let is_needed = table.info == kernel
                    || !file.sections.get(table.info).is_some_and(Section::is_code);
                if image.relocate(&file, base, start, &relocation, is_cubin).is_none() && is_needed
                {
                    let name = printable(&relocation.symbol.name);
                    return Err(error!(
                        "its relocation of type {} for `{name}` cannot be applied",
                        relocation.kind
                    ));
                }
            }
        }
        for (section, offset) in file.sections.iter().zip(&image.offsets) {
            if let Some((bank, offset)) = bank_of(&section.name).zip(*offset) {
                image
                    .banks
                    .push((bank, image.bytes[offset as usize..][..section.size as usize].to_vec()));
            }
        }
        Ok(image)
    }
}

impl Image {
    fn import(&mut self, name: &str) -> u64 {
        let index = self.imports.iter().position(|known| known == name).unwrap_or_else(|| {
            self.imports.push(name.into());
            self.imports.len() - 1
        });
        self.bytes.len() as u64 + index as u64 * IMPORT_SIZE
    }

    fn relocate(
        &mut self,
        file: &Elf,
        base: u64,
        start: u64,
        relocation: &Relocation,
        is_cubin: bool,
    ) -> Option<()> {
        let symbol = &relocation.symbol;
        let within = symbol.address.wrapping_add_signed(relocation.addend);
        let address = match symbol.section {
            None if symbol.name.is_empty() => base.wrapping_add(within),
            None => base + self.import(&symbol.name),
            Some(_) if !is_cubin => base.wrapping_add(within),
            Some(index) => self
                .offsets
                .get(index)?
                .map_or(within, |offset| (base + offset).wrapping_add(within)),
        };
        let fields = match relocation.kind {
            ABS64 | RELATIVE64 if !is_cubin => vec![(0..64, address)],
            _ => {
                let bank =
                    symbol.section.and_then(|index| bank_of(&file.sections.get(index)?.name));
                relocation.cuda_fields(address, within, bank.unwrap_or(0))?
            }
        };
        let place =
            self.bytes.get_mut(usize::try_from(start.checked_add(relocation.offset)?).ok()?..)?;
        for (bits, value) in fields {
            for (bit, index) in bits.zip(0..) {
                let (byte, shift) = (place.get_mut(bit as usize / 8)?, bit % 8);
                *byte = *byte & !(1 << shift) | ((value >> index & 1) as u8) << shift;
            }
        }
        Some(())
    }
}
