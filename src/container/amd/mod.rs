//! What is particular to AMD code objects: target ids, kernel descriptors and metadata.

pub mod descriptor;
pub mod metadata;
pub mod relocation;
pub mod schema;
mod target;

use rmpv::ValueRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bytes::shown;
use super::elf::Elf;
use super::kernel::Stated;
use super::{Argument, CodeObject, Kernel, Result, Symbol, SymbolKind, error};
pub use descriptor::Descriptor;
pub use target::TargetId;

/// Each kernel's name and descriptor, unless that lies outside the file.
fn descriptors<'s>(
    file: &Elf,
    symbols: &'s [Symbol],
) -> impl Iterator<Item = (&'s str, Option<Descriptor>, u64)> {
    symbols.iter().filter(|symbol| symbol.section.is_some()).filter_map(|symbol| {
        let name = symbol.name.strip_suffix(".kd")?;
        let bytes = file.data_at(symbol, Descriptor::SIZE as u64);
        Some((name, bytes.and_then(|bytes| bytes.try_into().ok()).map(Descriptor), symbol.address))
    })
}

/// A label that has a descriptor starts a function, though its source did not say so with `.type`.
pub(super) fn type_entries(symbols: &mut [Symbol]) {
    let is_label = |symbol: &Symbol| symbol.kind == SymbolKind::Label && symbol.section.is_some();
    if !symbols.iter().any(is_label) {
        return;
    }
    let kernels = symbols.iter().filter_map(|symbol| symbol.name.strip_suffix(".kd"));
    let kernels: FxHashSet<String> = kernels.map(String::from).collect();
    for symbol in symbols.iter_mut().filter(|symbol| is_label(symbol)) {
        if kernels.contains(&*symbol.name) {
            symbol.kind = SymbolKind::Function;
        }
    }
}

/// Marks the functions that have a descriptor as kernels, and sets every function's wave size.
pub(super) fn mark_kernels(file: &Elf, object: &mut CodeObject) {
    let Some(target) = TargetId::of_file(&file.header) else {
        return;
    };
    let by_name: FxHashMap<&str, Descriptor> = descriptors(file, &object.symbols)
        .filter_map(|(name, descriptor, _)| Some((name, descriptor?)))
        .collect();
    // By place, since the function may go by another of its names.
    let by_place: FxHashMap<_, Descriptor> = (object.symbols.iter())
        .filter_map(|symbol| {
            Some(((symbol.section?, symbol.address), *by_name.get(&*symbol.name)?))
        })
        .collect();
    let usual = target.generation() < 10
        || !by_name.is_empty() && by_name.values().all(|descriptor| descriptor.wave64(&target));
    for section in &mut object.sections {
        for function in &mut section.functions {
            let descriptor =
                by_place.get(&(section.index, section.address + function.range.start as u64));
            function.is_kernel = descriptor.is_some();
            function.wave64 = descriptor.map_or(usual, |descriptor| descriptor.wave64(&target));
            function.has_scratch =
                descriptor.is_some_and(|descriptor| descriptor.private_segment_size() > 0);
        }
    }
}

fn member<'v, 'a>(map: &'v ValueRef<'a>, key: &str) -> Option<&'v ValueRef<'a>> {
    let ValueRef::Map(pairs) = map else { return None };
    let pair = pairs.iter().find(
        |(name, _)| matches!(name, ValueRef::String(name) if name.as_bytes() == key.as_bytes()),
    );
    pair.map(|(_, value)| value)
}

fn list<'v, 'a>(map: &'v ValueRef<'a>, key: &str) -> &'v [ValueRef<'a>] {
    match member(map, key) {
        Some(ValueRef::Array(items)) => items,
        _ => &[],
    }
}

fn number(map: &ValueRef, key: &str) -> Option<u64> {
    member(map, key)?.as_u64()
}

fn text(map: &ValueRef, key: &str) -> Option<String> {
    let ValueRef::String(text) = member(map, key)? else { return None };
    Some(String::from_utf8_lossy(text.as_bytes()).into_owned())
}

/// False if a glance at a file shows that no kernel's metadata counts a spill. Reading all of it takes far longer.
pub fn may_spill(file: &[u8]) -> bool {
    const KEY: &[u8] = b"gpr_spill_count";
    let counts = |note: &[u8]| {
        memchr::memmem::find_iter(note, KEY).any(|at| note.get(at + KEY.len()) != Some(&0))
    };
    let notes =
        Elf::parse(file).and_then(|file| file.notes(metadata::NOTE_OWNER, metadata::NOTE_TYPE));
    notes.is_ok_and(|notes| notes.into_iter().any(counts))
}

/// Memory and wave size come from the descriptor, which the hardware obeys. Register counts come
/// from the metadata if there is any, since the descriptor has them only rounded up.
pub(super) fn kernels(file: &Elf, object: &CodeObject) -> Result<Vec<Kernel>> {
    let target = TargetId::of_file(&file.header);
    let notes = file.notes(metadata::NOTE_OWNER, metadata::NOTE_TYPE)?;
    let notes = notes.into_iter().map(metadata::read).collect::<Result<Vec<_>>>()?;
    let mut records: FxHashMap<String, &ValueRef> =
        (notes.iter().flat_map(|note| list(note, "amdhsa.kernels")))
            .filter_map(|record| Some((text(record, ".symbol")?, record)))
            .collect();
    let sizes: FxHashMap<&str, usize> =
        (object.sections.iter().flat_map(|section| &section.functions))
            .map(|function| (&*function.name, function.range.len()))
            .collect();
    let describe = |(name, descriptor, descriptor_address): (&str, Option<Descriptor>, u64)| {
        let descriptor = descriptor.ok_or_else(|| {
            error!("damaged: the descriptor of {} lies outside the file", shown(name.as_bytes()))
        })?;
        let record = records.remove(&format!("{name}.kd")).unwrap_or(&ValueRef::Nil);
        let wave_size = match target {
            Some(target) if descriptor.wave64(&target) => 64,
            Some(_) => 32,
            None => number(record, ".wavefront_size").unwrap_or(0) as u32,
        };
        Ok(Kernel {
            name: name.into(),
            code_size: sizes.get(name).map_or(0, |&size| size as u64),
            registers: number(record, ".vgpr_count")
                .or(target.map(|target| descriptor.vgprs(&target))),
            scalar_registers: number(record, ".sgpr_count")
                .or(target.map(|target| descriptor.sgprs(&target))),
            accumulation_registers: number(record, ".agpr_count"),
            spilled_registers: [".vgpr_spill_count", ".sgpr_spill_count"]
                .into_iter()
                .filter_map(|key| number(record, key))
                .reduce(u64::saturating_add),
            granted: target.map(|target| granted(&descriptor, &target)).unwrap_or_default(),
            required_block: match list(record, ".reqd_workgroup_size") {
                [x, y, z] => Some([x, y, z].map(|size| size.as_u64().unwrap_or(0) as u32)),
                _ => None,
            },
            descriptor_address,
            stated: (*record != ValueRef::Nil).then(|| Stated {
                shared_memory: number(record, ".group_segment_fixed_size"),
                scratch_memory: number(record, ".private_segment_fixed_size"),
                wave_size: number(record, ".wavefront_size"),
            }),
            is_left_out: *record == ValueRef::Nil && !notes.is_empty(),
            descriptor: target.map(|target| (descriptor, target)),
            shared_memory: descriptor.group_segment_size(),
            scratch_memory: descriptor.private_segment_size(),
            dynamic_stack: descriptor.uses_dynamic_stack(),
            wave_size,
            max_threads: number(record, ".max_flat_workgroup_size"),
            argument_size: number(record, ".kernarg_segment_size")
                .unwrap_or(descriptor.kernarg_size()),
            arguments: list(record, ".args").iter().map(argument).collect(),
            ..Kernel::default()
        })
    };
    let mut kernels =
        descriptors(file, &object.symbols).map(describe).collect::<Result<Vec<_>>>()?;
    if let Some(first) = kernels.first_mut() {
        first.strays.extend(records.into_keys());
        first.strays.sort_unstable();
    }
    Ok(kernels)
}

fn granted(descriptor: &Descriptor, target: &TargetId) -> Vec<(&'static str, u64)> {
    let (all, sgprs) = (descriptor.vgprs(target), descriptor.sgprs(target));
    match descriptor.accum_offset(target) {
        Some(offset) => {
            vec![("v", offset.min(all)), ("a", all.saturating_sub(offset)), ("s", sgprs)]
        }
        // On gfx908 the two files are apart and have one size.
        None => vec![("v", all), ("a", all), ("s", sgprs)],
    }
}

fn argument(record: &ValueRef) -> Argument {
    Argument {
        offset: number(record, ".offset").unwrap_or(0),
        size: number(record, ".size").unwrap_or(0),
        name: text(record, ".name"),
        kind: text(record, ".value_kind"),
        type_name: text(record, ".type_name"),
    }
}
