//! What depends on position in an AMD code object: descriptors, and addresses counted from the PC.

use std::fmt::Write;

use object::elf::{EM_AMDGPU, SHT_NOTE};
use rustc_hash::FxHashMap;

use super::details::Sifter;
use super::file::File;
use super::labels::plus;
use crate::analysis::Analyzer;
use crate::assembler::amd::{ENTRY_ALIGN, RAW_ENTRY_OFFSET, metadata_note};
use crate::assembler::elf::Mark;
use crate::codec::Syntax;
use crate::container::CodeSection;
use crate::container::amd::{Descriptor, TargetId, metadata};
use crate::container::elf::Note;
use crate::family::{Disassembler, Family, OperandKind, Target};

/// Zero, `s_nop 0` and `s_code_end`.
const PADDING: [u32; 3] = [0, 0xbf80_0000, 0xbf9f_0000];
/// No more sequences than this can start between one and its last add.
const SEQUENCES_IN_FLIGHT: usize = 16;
const STT_AMDGPU_HSA_KERNEL: u64 = 10;

pub struct Kernel {
    /// A part and an offset, as is `entry`.
    home: (usize, u64),
    descriptor: Descriptor,
    pub entry: (usize, u64),
    /// Whether a relocation gives the entry, and not the descriptor's own field.
    is_relocated: bool,
    pub wave64: bool,
    pub preloads: bool,
}

pub fn target_id(file: &File) -> Option<TargetId> {
    let header = file.header.filter(|header| header.machine == u64::from(EM_AMDGPU))?;
    TargetId::of_file(&header)
}

/// Where the padding words that end `bytes` begin, but not before `start`.
pub fn padding_start(bytes: &[u8], start: usize) -> usize {
    let is_padding = |word: &&[u8]| PADDING.iter().any(|known| known.to_le_bytes() == **word);
    bytes.len() - 4 * bytes[start..].rchunks_exact(4).take_while(is_padding).count()
}

/// The first word of `bytes`, and the length of its run.
pub fn repeated_word(bytes: &[u8]) -> Option<(u32, usize)> {
    let first = bytes.first_chunk::<4>()?;
    let count = || bytes.chunks_exact(4).take_while(|word| word == first).count();
    let word = u32::from_le_bytes(*first);
    PADDING.contains(&word).then(|| (word, 4 * count()))
}

/// The kernels that have a descriptor. Their descriptors' bytes are set aside for `explain`.
pub fn kernels(file: &mut File) -> Vec<Kernel> {
    if file.machine() != u64::from(EM_AMDGPU) {
        return Vec::new();
    }
    let symbols = file.symbols.values().flatten().filter(|symbol| symbol.name.ends_with(b".kd"));
    let mut homes: Vec<(usize, u64)> = symbols.filter_map(|symbol| symbol.home).collect();
    homes.sort_unstable();
    homes.dedup();
    // In an unlinked file, a relocation says where each kernel starts.
    let relocations = (0..file.parts.len()).filter_map(|table| file.relocations(table)).flatten();
    let relocated: FxHashMap<_, _> = relocations
        .filter_map(|entry| Some((entry.site?, (entry.symbol?.home?, entry.addend?))))
        .collect();
    let mut kernels: Vec<Kernel> = Vec::new();
    for (index, offset) in homes {
        let part = &file.parts[index];
        let kernel = target_id(file)
            .filter(|_| !part.is_code() && file.takes_labels(index))
            .and_then(|id| {
                let descriptor = Descriptor(*part.bytes.get(offset as usize..)?.first_chunk()?);
                let own = part.header.address.wrapping_add(offset);
                let relocation =
                    relocated.get(&(index, offset + Descriptor::ENTRY_OFFSET_AT as u64));
                let entry = match relocation {
                    Some(&((code, start), addend)) => (
                        code,
                        start.checked_add_signed(
                            addend.checked_sub(Descriptor::ENTRY_OFFSET_AT as i64)?,
                        )?,
                    ),
                    None => {
                        file.locate(own.wrapping_add_signed(descriptor.entry_offset()), None)?
                    }
                };
                let code = &file.parts[entry.0];
                let overlaps =
                    kernels.last().is_some_and(|k| k.home.0 == index && k.home.1 + 64 > offset);
                let is_sound = code.is_code()
                    && entry.1 < code.header.size
                    && code.header.address.wrapping_add(entry.1).is_multiple_of(ENTRY_ALIGN);
                let wave64 = descriptor.wave64(&id);
                (is_sound && !overlaps).then_some(Kernel {
                    home: (index, offset),
                    preloads: descriptor.preloads_arguments(&id),
                    descriptor,
                    entry,
                    is_relocated: relocation.is_some(),
                    wave64,
                })
            });
        match kernel {
            Some(kernel) => {
                file.parts[index].items.insert(offset, (Descriptor::SIZE as u64, String::new()));
                kernels.push(kernel);
            }
            None => file.fix_layout(format!(
                "the kernel descriptor at {offset:#x} in section {index} is not understood"
            )),
        }
    }
    kernels
}

pub fn explain(file: &mut File, kernels: &[Kernel]) {
    if let Some(id) = target_id(file) {
        for kernel in kernels {
            let entry = file.refer(kernel.entry.0, kernel.entry.1, Mark::Place);
            let mut text = format!("\t.amdhsa_kernel {entry}\n");
            for (name, value) in kernel.descriptor.directives(&id) {
                let _ = writeln!(text, "\t\t{name} {value}");
            }
            if kernel.is_relocated || file.parts[kernel.home.0].header.address == 0 {
                let _ =
                    writeln!(text, "\t\t{RAW_ENTRY_OFFSET} {}", kernel.descriptor.entry_offset());
            }
            text += "\t.end_amdhsa_kernel\n";
            file.parts[kernel.home.0].items.insert(kernel.home.1, (Descriptor::SIZE as u64, text));
        }
    }
    for index in 0..file.parts.len() {
        if file.parts[index].header.is(SHT_NOTE) && !file.encoding.big_endian {
            explain_notes(file, index);
        }
    }
    for index in file.code_sections() {
        for line in Vec::from_iter(file.code(index).sequences.keys().copied()) {
            if label_address(file, index, line).is_none() {
                let at = file.code(index).lines[line]
                    .offset
                    .wrapping_add(file.parts[index].header.address);
                file.fix(
                    index,
                    format!(
                        "the program counter at {at:#x} is used in a way that is not understood"
                    ),
                );
            }
        }
    }
    // Code objects before version 3 put a kernel's header, with offsets, in its code.
    if file.symbols.values().flatten().any(|s| s.entry.kind == STT_AMDGPU_HSA_KERNEL) {
        file.fix_layout("the kernel headers of a version 2 code object are not understood".into());
    }
}

fn explain_notes(file: &mut File, index: usize) {
    let bytes = file.parts[index].bytes;
    for Note { content, place, .. } in Note::all_in(bytes, file.encoding).map_while(Result::ok) {
        let is_metadata = metadata_note(content) == bytes[place.clone()];
        if let Some(yaml) = is_metadata.then(|| metadata::to_yaml(content)).flatten() {
            let text = format!("\t.amdgpu_metadata\n{yaml}\t.end_amdgpu_metadata\n");
            file.parts[index].items.insert(place.start as u64, (place.len() as u64, text));
        }
    }
}

/// A block that takes the place of the chosen kernels' metadata.
pub fn metadata_of(file: &File, is_chosen: &dyn Fn(&str) -> bool) -> Option<String> {
    let notes = file
        .parts
        .iter()
        .find(|part| part.header.is(SHT_NOTE) && part.items.contains_key(&0))?
        .bytes;
    let is_wanted = |symbol: &str| symbol.strip_suffix(".kd").is_some_and(is_chosen);
    let chosen = metadata::with_kernels(notes.get(metadata_note(&[]).len()..)?, is_wanted)?;
    Some(format!("\n.amdgpu_metadata\n{}.end_amdgpu_metadata\n", metadata::to_yaml(&chosen)?))
}

/// Finds where the code counts from the program counter.
pub fn find_sequences(file: &mut File, target: &Target) {
    let (mut analyzer, disassembler) =
        (Analyzer::new(target), &mut Disassembler::new(target, Syntax::Exact));
    let sifter =
        &mut Sifter::new(|found| found.tag("gets-pc").is_some() || found.tag("half") == Some("pc"));
    for index in file.code_sections() {
        let part = &file.parts[index];
        let section = CodeSection::new("".into(), index, part.header.address, 0, part.bytes);
        for line in file.sift(index, disassembler, sifter) {
            let code = file.code(index);
            let found = section.as_ref().ok().and_then(|section| {
                analyzer.pc_relative(section, code.lines[line].offset as usize)
            });
            let mut found = found.filter(|found| found.is_closed);
            found.iter_mut().for_each(|found| {
                found.adds = found.adds.map(|offset| code.line_at(offset as u64))
            });
            file.detail(index, disassembler, found.iter().flat_map(|found| found.adds));
            file.code(index).sequences.insert(line, found);
        }
    }
}

/// Rewrites the constants that are added to the PC as the distance to a label.
fn label_address(file: &mut File, index: usize, line: usize) -> Option<()> {
    let code = file.parts[index].code.as_ref()?;
    let found = code.sequences[&line].as_ref()?;
    let ([low, high], subtracts) = (found.adds, found.subtracts);
    if code.relocations.contains_key(&low) {
        return Some(());
    }
    let literal = |add: usize| {
        let detail = code
            .details
            .get(&add)
            .filter(|_| code.lines[add].len > 4 && !code.lines[add].is_spliced)?;
        let at = detail
            .instruction
            .operands()
            .position(|operand| operand.kind == OperandKind::Number)?;
        detail.operands.get(at).cloned()
    };
    let (low_span, high_span) = (literal(low)?, literal(high));
    // An inline 0 or -1 only extends the sign.
    if high_span.is_none() && !matches!(code.details[&high].instruction.immediate(), Some(0 | -1)) {
        return None;
    }
    let (offset, len) = (code.lines[line].offset, code.lines[line].len as i64);
    let (section, at) = file.locate(found.address?, Some(index))?;
    let (target, pc) = (
        file.refer(section, at, Mark::Place),
        plus(file.refer(index, offset, Mark::Instruction), len),
    );
    let distance =
        if subtracts { format!("{pc} - ({target})") } else { format!("{target} - ({pc})") };
    let code = file.code(index);
    if low == high {
        code.splice(low, low_span, &distance);
        return Some(());
    }
    code.splice(low, low_span, &format!("lo32({distance})"));
    if let Some(span) = high_span {
        code.splice(high, span, &format!("hi32({distance})"));
    }
    Some(())
}

/// For a relocated field that is added to the PC or to a descriptor's address: how far past that it
/// lies, which its addend includes, as a number and as a term to add.
pub fn distance_from_base(file: &mut File, (index, offset): (usize, u64)) -> Option<(i64, String)> {
    let entry_offset = Descriptor::ENTRY_OFFSET_AT as u64;
    let item =
        offset.checked_sub(entry_offset).and_then(|start| file.parts[index].items.get(&start));
    if file.family == Family::Amd && item.is_some_and(|&(len, _)| len == Descriptor::SIZE as u64) {
        return Some((entry_offset.cast_signed(), format!(" + {entry_offset}")));
    }
    let code = file.parts[index].code.as_ref().filter(|code| !code.lines.is_empty())?;
    let line = code.line_at(offset);
    let (&start, _) = code
        .sequences
        .range(..line)
        .rev()
        .take(SEQUENCES_IN_FLIGHT)
        .find(|(_, found)| found.as_ref().is_some_and(|found| found.adds.contains(&line)))?;
    let getpc = code.lines[start].offset;
    let (literal, pc) =
        (file.refer(index, offset, Mark::Instruction), file.refer(index, getpc, Mark::Instruction));
    Some((offset.wrapping_sub(getpc + 4).cast_signed(), format!(" + {literal} - ({pc} + 4)")))
}
