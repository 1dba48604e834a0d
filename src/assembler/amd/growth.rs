//! The kernels, metadata and parameters that a described code object gains.

use std::mem::take;

use object::elf::SHT_NOTE;
use rmpv::Value;

use super::metadata_note;
use crate::assembler::Assembler;
use crate::assembler::diagnostic::{Origin, Outcome, Problem};
use crate::assembler::fixup::FixupKind;
use crate::assembler::parameter::Parameter;
use crate::assembler::symbols::Definition;
use crate::assembler::value::Base;
use crate::container::amd::descriptor::{ARGUMENT_POINTER, ARGUMENT_SIZE};
use crate::container::amd::metadata;
use crate::family::Family;

/// The value of a key, which is added if the map lacks it. The keys stay sorted, as LLVM has them.
fn entry<'v>(map: &'v mut Value, key: &str, default: Value) -> Option<&'v mut Value> {
    let Value::Map(pairs) = map else { return None };
    let at = pairs.iter().position(|(own, _)| own.as_str() == Some(key)).unwrap_or_else(|| {
        let at = pairs.partition_point(|(own, _)| own.as_str() < Some(key));
        pairs.insert(at, (key.into(), default));
        at
    });
    Some(&mut pairs[at].1)
}

fn list<'v>(map: &'v mut Value, key: &str) -> Option<&'v mut Vec<Value>> {
    if let Value::Array(items) = entry(map, key, Value::Array(Vec::new()))? {
        Some(items)
    } else {
        None
    }
}

impl Assembler<'_> {
    pub(in crate::assembler) fn gain_amd_kernels(&mut self) -> Outcome {
        if self.family != Family::Amd {
            return Ok(());
        }
        self.description
            .declared
            .extend(self.amd.kernels.iter().map(|(_, label, origin)| (*label, origin.clone())));
        self.amd.has_metadata = true;
        self.export_descriptors();
        for (packed, origin) in take(&mut self.amd.later_metadata) {
            self.change_kernels(&origin, |kernels| {
                for kernel in take(list(
                    &mut rmpv::decode::read_value(&mut &packed[..]).ok()?,
                    "amdhsa.kernels",
                )?) {
                    match kernels.iter_mut().find(|known| known[".symbol"] == kernel[".symbol"]) {
                        Some(known) => *known = kernel,
                        None => kernels.push(kernel),
                    }
                }
                Some(())
            })?;
        }
        take(&mut self.parameters)
            .iter()
            .try_for_each(|parameter| self.add_amd_parameter(parameter))
    }

    /// Changes the list of kernels in the file's metadata.
    fn change_kernels(
        &mut self,
        origin: &Origin,
        change: impl FnOnce(&mut Vec<Value>) -> Option<()>,
    ) -> Outcome {
        let changed =
            self.description.find(|header, _| header.is(SHT_NOTE)).and_then(|(section, _)| {
                let bytes = &mut self.sections[section].bytes;
                let start = metadata_note(&[]).len();
                let packed = bytes
                    .get(start..)?
                    .get(..u32::from_le_bytes(*bytes[4..].first_chunk()?) as usize)?;
                let (len, mut all) =
                    (metadata_note(packed).len(), rmpv::decode::read_value(&mut &packed[..]).ok()?);
                bytes.starts_with(&metadata_note(packed)).then_some(())?;
                change(list(&mut all, "amdhsa.kernels")?)?;
                bytes.splice(..len, metadata_note(&metadata::packed(&all)));
                Some(())
            });
        changed.ok_or_else(|| {
            Problem::from(
                origin,
                "the file's metadata has no list of kernels, or no kernel, that could take this",
            )
        })
    }

    /// It comes after the hidden arguments, since the code knows where those are.
    fn add_amd_parameter(&mut self, parameter: &Parameter) -> Outcome {
        let fail = |message: &str| Problem::from(&parameter.origin, message);
        let start = |index: usize| match &self.fixups[index].kind {
            FixupKind::Descriptor(kernel) => {
                let entry = self.symbol_value(kernel.entry, 0).ok()?;
                (entry.base == Base::Section(parameter.section) && entry.offset <= parameter.offset)
                    .then_some((entry.offset, index))
            }
            _ => None,
        };
        let (_, index) = (0..self.fixups.len())
            .filter_map(start)
            .max()
            .ok_or_else(|| fail("this belongs in a kernel's code"))?;
        let FixupKind::Descriptor(kernel) = &self.fixups[index].kind else { return Ok(()) };
        let field = |name: &str| self.evaluate(&kernel.field(name)?.expr.steps).ok()?.absolute();
        if field(ARGUMENT_POINTER) != Some(1) {
            return Err(fail("this kernel gets no pointer to its arguments"));
        }
        let (symbol, name) = (
            format!("{}.kd", self.symbols[kernel.entry].name),
            self.symbols[parameter.symbol].name.clone(),
        );
        let mut offset = field(ARGUMENT_SIZE).unwrap_or(0).cast_unsigned().min(u32::MAX.into());
        self.change_kernels(&parameter.origin, |kernels| {
            let kernel =
                kernels.iter_mut().find(|kernel| kernel[".symbol"].as_str() == Some(&symbol))?;
            let size = entry(kernel, ".kernarg_segment_size", 0.into())?;
            offset =
                offset.max(size.as_u64()?.min(u32::MAX.into())).next_multiple_of(parameter.align);
            *size = (offset + parameter.size).into();
            let align = entry(kernel, ".kernarg_segment_align", 4.into())?;
            *align = align.as_u64()?.max(parameter.align).into();
            let fields = [
                (".name", Value::from(&*name)),
                (".offset", offset.into()),
                (".size", parameter.size.into()),
                (".value_kind", "by_value".into()),
            ];
            list(kernel, ".args")?.push(Value::Map(
                fields.into_iter().map(|(key, value)| (key.into(), value)).collect(),
            ));
            Some(())
        })?;
        if let FixupKind::Descriptor(kernel) = &mut self.fixups[index].kind {
            kernel.set_field(ARGUMENT_SIZE, (offset + parameter.size).cast_signed());
        }
        self.symbols[parameter.symbol].definition = Definition::Number(offset.cast_signed());
        Ok(())
    }
}
