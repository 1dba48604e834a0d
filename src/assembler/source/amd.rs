//! What depends on position in an AMD code object: descriptors, and addresses counted from the PC.
//!
//! Mnemonics are named here because they make up LLVM's idiom for a PC-relative address:
//! `s_getpc_b64`, then an add of each half.

use std::fmt::Write;
use std::ops::Range;

use object::elf::{EM_AMDGPU, SHT_NOTE};
use rustc_hash::FxHashMap;

use super::code::{Code, Kind};
use super::file::File;
use super::labels::plus;
use crate::assembler::amd::{ENTRY_ALIGN, RAW_ENTRY_OFFSET, metadata_note};
use crate::assembler::elf::Mark;
use crate::container::amd::{Descriptor, TargetId, metadata};
use crate::family::Family;

/// Zero, `s_nop 0` and `s_code_end`.
const PADDING: [u32; 3] = [0, 0xbf80_0000, 0xbf9f_0000];
/// How many instructions may stand between `s_getpc_b64` and the last add.
const REACH: usize = 16;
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
    TargetId::from_elf(header.flags as u32, header.abi_version as u8)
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
        for line in 0..file.code(index).lines.len() {
            if file.code(index).text(line).starts_with("s_getpc_b64 ")
                && label_address(file, index, line).is_none()
            {
                let at = file.code(index).lines[line]
                    .offset
                    .wrapping_add(file.parts[index].header.address);
                file.fix(index, format!("the address that s_getpc_b64 takes at {at:#x} is used in a way that is not understood"));
            }
        }
    }
    // Code objects before version 3 put a kernel's header, with offsets, in its code.
    if file.symbols.values().flatten().any(|s| s.entry.kind == STT_AMDGPU_HSA_KERNEL) {
        file.fix_layout("the kernel headers of a version 2 code object are not understood".into());
    }
}

fn explain_notes(file: &mut File, index: usize) {
    let (bytes, mut at) = (file.parts[index].bytes, 0);
    let size = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    while let Some((owner, len)) = size(at).zip(size(at + 4)) {
        let start = at + 12 + owner.next_multiple_of(4);
        let Some(note) = bytes.get(at..start + len.next_multiple_of(4)) else { return };
        let packed = &bytes[start..start + len];
        if let Some(yaml) =
            (metadata_note(packed) == note).then(|| metadata::to_yaml(packed)).flatten()
        {
            let text = format!("\t.amdgpu_metadata\n{yaml}\t.end_amdgpu_metadata\n");
            file.parts[index].items.insert(at as u64, (note.len() as u64, text));
        }
        at += note.len();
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

/// An add of a constant to one half of the PC.
struct Half {
    line: usize,
    /// Where the constant is in the text.
    span: Range<usize>,
    subtracts: bool,
}

/// The lines that add to the low and the high half of what `s_getpc_b64` at `line` took.
fn halves(code: &Code, line: usize) -> Option<[Half; 2]> {
    let pair = code.text(line).strip_prefix("s_getpc_b64 ")?.split(' ').next()?;
    let names = match pair.strip_suffix(']').and_then(|pair| pair.split_once('[')) {
        Some((file, range)) => range
            .split_once(':')
            .map(|(low, high)| [[file, low].concat(), [file, high].concat()])?,
        None => [format!("{pair}_lo"), format!("{pair}_hi")],
    };
    let mut found = Vec::new();
    for next in (line + 1..code.lines.len()).take(REACH) {
        let text = code.text(next);
        let (mnemonic, rest) = text.split_once(' ').unwrap_or((text, ""));
        let operands: Vec<&str> = rest.split(" !").next()?.split(", ").collect();
        let register = &names[found.len()];
        let subtracts = match (found.len(), mnemonic) {
            (0, "s_add_u32" | "s_add_co_u32") | (1, "s_addc_u32" | "s_add_co_ci_u32") => {
                Some(false)
            }
            (0, "s_sub_u32" | "s_sub_co_u32") | (1, "s_subb_u32" | "s_sub_co_ci_u32") => Some(true),
            _ => None,
        };
        match (subtracts, &operands[..]) {
            (Some(subtracts), &[to, a, b])
                if to == register && (a == register || (b == register && !subtracts)) =>
            {
                let constant = if a == register { b } else { a };
                let start = constant.as_ptr().addr() - text.as_ptr().addr();
                found.push(Half { line: next, span: start..start + constant.len(), subtracts });
            }
            // gfx12 sign-extends the high half first.
            _ if mnemonic == "s_sext_i32_i16" => {}
            _ if code.lines[next].kind != Kind::Instruction
                || code.lines[next].branch.is_some()
                || operands.iter().any(|operand| {
                    *operand == pair || names.iter().any(|name| name == operand)
                }) =>
            {
                return None;
            }
            _ => {}
        }
        if found.len() == 2 {
            return found
                .try_into()
                .ok()
                .filter(|[low, high]: &[Half; 2]| low.subtracts == high.subtracts);
        }
    }
    None
}

/// Rewrites the constants that are added to the PC as the distance to a label.
fn label_address(file: &mut File, index: usize, line: usize) -> Option<()> {
    let (bytes, address) = (file.parts[index].bytes, file.parts[index].header.address);
    let code = file.code(index);
    let [low, high] = halves(code, line)?;
    if code.relocations.contains_key(&low.line) {
        return Some(());
    }
    let literal = |half: &Half| {
        let line = &code.lines[half.line];
        Some(u32::from_le_bytes(*bytes[line.offset as usize..][4..line.len].first_chunk()?))
    };
    // An inline 0 or -1 only extends the sign.
    let inline_high =
        code.text(high.line)[high.span.clone()].parse::<i32>().ok().filter(|n| matches!(n, 0 | -1));
    let high_literal = literal(&high);
    let amount = u64::from(high_literal.or(inline_high.map(i32::cast_unsigned))?) << 32
        | u64::from(literal(&low)?);
    let offset = code.lines[line].offset;
    let pc = address.wrapping_add(offset + 4);
    let (section, at) = file.locate(
        if low.subtracts { pc.wrapping_sub(amount) } else { pc.wrapping_add(amount) },
        Some(index),
    )?;
    let (target, pc) = (
        file.refer(section, at, Mark::Place),
        plus(file.refer(index, offset, Mark::Instruction), 4),
    );
    let distance =
        if low.subtracts { format!("{pc} - ({target})") } else { format!("{target} - ({pc})") };
    file.code(index).splice(low.line, low.span, &format!("lo32({distance})"));
    if high_literal.is_some() {
        file.code(index).splice(high.line, high.span, &format!("hi32({distance})"));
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
    let uses_line = |&getpc: &usize| {
        halves(code, getpc).is_some_and(|halves| halves.iter().any(|half| half.line == line))
    };
    let getpc = code.lines[(line.saturating_sub(REACH)..line).rev().find(uses_line)?].offset;
    let (literal, pc) =
        (file.refer(index, offset, Mark::Instruction), file.refer(index, getpc, Mark::Instruction));
    Some((offset.wrapping_sub(getpc + 4).cast_signed(), format!(" + {literal} - ({pc} + 4)")))
}
