//! What is particular to cubins: their target, their attributes, and the fatbins that hold them.

pub mod attribute;
pub(super) mod fatbin;
pub(super) mod names;

use object::elf::SHT_SYMTAB;
use rustc_hash::FxHashMap;

use super::bytes::{field, shown};
use super::elf::{Elf, Section};
use super::{Argument, CodeObject, Kernel, Result, SymbolKind, error};
use attribute::{Attribute, COMPAT_SECTION, INFO_SECTION, Value, id};

/// The bit of a symbol's `st_other` that marks a kernel.
pub const ENTRY_SYMBOL: u8 = 0x10;

/// The type of `.nv.callgraph`.
pub const CALL_GRAPH: u32 = 0x7000_0001;

/// The constant bank that a section with this name holds, for one kernel or for all.
pub fn bank_of(section: &str) -> Option<u8> {
    section.strip_prefix(".nv.constant")?.split('.').next()?.parse().ok()
}

fn attributes<'a>(file: &Elf<'a>, section: &Section) -> Result<Vec<Attribute<'a>>> {
    Attribute::parse_all(file.data(section)?)
        .map_err(|cause| error!("section {}: {cause}", shown(section.name.as_bytes())))
}

/// Such as `sm_90a`. Only a fatbin tells `sm_100f` from `sm_100`.
pub(super) fn target(file: &Elf) -> String {
    const ACCELERATOR_TARGET: Attribute = Attribute { id: 9, value: Value::Byte(1) };
    let flags = file.header.flags;
    let (sm, mut specific) = match file.header.abi_version {
        ..=7 => (flags & 0xff, flags & 0x800 != 0),
        _ => (flags >> 8 & 0xff, flags & 0x8 != 0),
    };
    if let Some(section) = file.sections_of(COMPAT_SECTION).next() {
        specific |= attributes(file, section).is_ok_and(|all| all.contains(&ACCELERATOR_TARGET));
    }
    format!("sm_{sm}{}", if specific { "a" } else { "" })
}

/// The contents of `.nv.compat`, which a fatbin repeats in the entry's header.
pub(super) fn compatibility(cubin: &[u8]) -> Option<&[u8]> {
    let file = Elf::parse(cubin).ok()?;
    file.data(file.sections_of(COMPAT_SECTION).next()?).ok()
}

/// Adds what `.nv.info` says about single instructions. The code can be read without it, so it is
/// [`kernels`] that reports a section in a form that we do not know.
pub(super) fn annotate(file: &Elf, object: &mut CodeObject) {
    for info in file.sections_of(INFO_SECTION) {
        let Ok(at) = object.sections.binary_search_by_key(&info.info, |section| section.index)
        else {
            continue;
        };
        let section = &mut object.sections[at];
        for attribute in attributes(file, info).unwrap_or_default() {
            section.jump_tables.extend(attribute.jump_tables().unwrap_or_default());
            let (words, indices) = (attribute.words(), attribute.offset_words());
            let offsets = indices.iter().flatten().map(|&at| u64::from(words[at]));
            if attribute.id == id::ANNOTATIONS {
                section.spills.extend(offsets.clone());
            }
            section.annotated.extend(offsets);
        }
    }
    declare_functions(file, object);
    for section in &mut object.sections {
        section.jump_tables.sort_by_key(|table| table.branch);
        section.spills.sort_unstable();
    }
}

/// Gives each code section its register count, and the sections that it may call.
fn declare_functions(file: &Elf, object: &mut CodeObject) {
    // A pair with one of these in second place starts a list: of calls, of the functions whose address is taken,
    // and of those that call through an address.
    const CALLS: u32 = u32::MAX;
    const TAKEN: u32 = u32::MAX - 1;
    const INDIRECT: u32 = u32::MAX - 2;
    let symbols = file.symbols(SHT_SYMTAB).unwrap_or_default();
    let indices: Vec<usize> = object.sections.iter().map(|section| section.index).collect();
    let home = |symbol: u32| {
        let symbol = symbols.get(symbol as usize).filter(|symbol| symbol.address == 0)?;
        indices.binary_search(&symbol.section?).ok()
    };
    for section in &mut object.sections {
        // Older cubins have the count in the section's header too, and the oldest only there.
        section.registers =
            Some(file.sections[section.index].info as u64 >> 24).filter(|&count| count != 0);
    }
    for attribute in file
        .sections_of(INFO_SECTION)
        .filter(|info| info.info == 0)
        .flat_map(|info| attributes(file, info).unwrap_or_default())
    {
        if let (id::REGCOUNT, &[symbol, count]) = (attribute.id, &attribute.words()[..]) {
            home(symbol).inspect(|&at| object.sections[at].registers = Some(count.into()));
        }
    }
    let (mut list, mut taken) = (0, Vec::new());
    let pairs = file
        .sections_of(CALL_GRAPH)
        .flat_map(|graph| file.data(graph).unwrap_or_default().chunks_exact(8));
    for [first, second] in pairs.map(|pair| [0, 4].map(|at| field(pair, at, 4) as u32)) {
        match (list, home(first)) {
            _ if first == 0 => list = second,
            (CALLS, Some(at)) => {
                object.sections[at].callees.extend(home(second).map(|callee| indices[callee]))
            }
            (TAKEN, Some(at)) => taken.push(indices[at]),
            (INDIRECT, Some(at)) => object.sections[at].callees.extend(&taken),
            _ => {}
        }
    }
}

pub(super) fn kernels(file: &Elf, object: &CodeObject) -> Result<Vec<Kernel>> {
    let mut kernels = Vec::new();
    let mut by_section = FxHashMap::default();
    for section in &object.sections {
        if let Some(function) = section.functions.iter().find(|function| function.is_kernel) {
            by_section.insert(section.index, kernels.len());
            let registers = section.registers;
            let (name, code_size) = (function.name.to_string(), function.range.len() as u64);
            // Older cubins have the barriers in the section's flags.
            let barriers = Some(file.sections[section.index].flags >> 20 & 0x1f);
            let kernel = Kernel { name, code_size, registers, barriers, ..Kernel::default() };
            kernels.push(Kernel { wave_size: 32, ..kernel });
        }
    }
    let symbols = file.symbols(SHT_SYMTAB)?;
    let by_symbol = |index: u32| {
        let symbol = symbols
            .get(index as usize)
            .filter(|s| s.kind == SymbolKind::Function && s.other & ENTRY_SYMBOL != 0)?;
        by_section.get(&symbol.section?).copied()
    };
    for section in &file.sections {
        let owner = by_section.get(&section.info).copied();
        if let Some(at) = owner.filter(|_| section.name.starts_with(".nv.shared.")) {
            kernels[at].shared_memory = section.size;
        }
        if section.kind != INFO_SECTION {
            continue;
        }
        for attribute in attributes(file, section)? {
            let words = attribute.words();
            let subject = match attribute.id {
                id::FRAME_SIZE | id::MIN_STACK_SIZE => {
                    words.first().and_then(|&symbol| by_symbol(symbol))
                }
                _ => owner,
            };
            if let Some(at) = subject {
                describe(&mut kernels[at], &attribute, &words);
            }
        }
    }
    for kernel in &mut kernels {
        kernel.granted.extend(kernel.registers.map(|count| ("R", count)));
        kernel.arguments.sort_by_key(|argument| argument.offset);
    }
    Ok(kernels)
}

fn describe(kernel: &mut Kernel, attribute: &Attribute, words: &[u32]) {
    let argument = |place: u32, size: u32| Argument {
        offset: (place >> 16).into(),
        size: size.into(),
        ..Argument::default()
    };
    match (attribute.id, words) {
        (id::MIN_STACK_SIZE, &[_, u32::MAX]) => kernel.dynamic_stack = true,
        (id::FRAME_SIZE | id::MIN_STACK_SIZE, &[_, size]) => {
            kernel.scratch_memory = kernel.scratch_memory.max(size.into())
        }
        (id::MAX_THREADS | id::REQNTID, &[x, y, z]) => {
            kernel.max_threads = (u64::from(x) * u64::from(y)).checked_mul(z.into());
            kernel.required_block =
                kernel.required_block.or((attribute.id == id::REQNTID).then_some([x, y, z]));
        }
        (id::PARAM_CBANK, &[_, place]) => kernel.argument_base = Some((place & 0xffff).into()),
        (id::KPARAM_INFO, &[_, place, shape]) => {
            kernel.arguments.push(argument(place, shape >> 18))
        }
        (id::KPARAM_INFO_V2, &[_, place, shape]) => {
            kernel.arguments.push(argument(place, shape & 0xffff))
        }
        (id::NUM_BARRIERS, _) => {
            if let Value::Byte(count) | Value::Half(count) = attribute.value {
                kernel.barriers = Some(count.into());
            }
        }
        (id::CBANK_PARAM_SIZE, _) => {
            if let Value::Half(size) = attribute.value {
                kernel.argument_size = size.into();
            }
        }
        _ => {}
    }
}
