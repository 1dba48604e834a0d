//! Code sections as lines of text, which later steps rewrite to use labels.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::ops::Range;

use object::elf::STT_FUNC;

use super::amd::{self, Kernel};
use super::data::write_bytes;
use super::details::{Detail, Sifter};
use super::file::File;
use super::labels::{Labels, plus};
use super::scope::{Edit, Sieve};
use crate::analysis::PcRelative;
use crate::assembler::amd::ENTRY_ALIGN;
use crate::assembler::elf::{Encoding, Mark};
use crate::codec::{Syntax, Text};
use crate::family::{Disassembler, Family, Target};

#[derive(Default)]
pub struct Code {
    pub lines: Vec<Line>,
    texts: String,
    /// Directives that follow the labels at an offset, or at offset zero come before them.
    pub directives: BTreeMap<u64, String>,
    /// The offsets at which kernels start, which must stay aligned.
    pub entries: BTreeSet<u64>,
    /// Those of them that have a second entry.
    pub preloading: BTreeSet<u64>,
    /// By line: the relocations that apply to it, as a comment.
    pub relocations: BTreeMap<usize, String>,
    /// By line, for those that the family's rules look at.
    pub details: BTreeMap<usize, Detail>,
    /// AMD only, by the line that starts each. Nothing for one that is not understood.
    pub sequences: BTreeMap<usize, Option<PcRelative>>,
    /// By offset.
    pub edits: BTreeMap<u64, Edit>,
}

pub struct Line {
    pub offset: u64,
    pub len: usize,
    pub kind: Kind,
    text: Range<usize>,
    /// Whether a part of its text has been replaced, so that the places in it no longer hold.
    pub is_spliced: bool,
    /// The address that it names, and where in the text.
    pub branch: Option<(u64, Range<usize>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// With its form.
    Instruction(u32),
    Unknown,
    /// One word repeated between AMD functions.
    Padding(u32),
}

/// From sm_80 on, ptxas ends a function with at least this many bytes of no-operations, for the prefetcher.
const SASS_PADDING: u64 = 128;
/// Hardware that has loaded a kernel's arguments into registers enters it this far in.
const PRELOAD_ENTRY: u64 = 256;

impl Code {
    /// The line that holds `offset`. There must be one.
    pub fn line_at(&self, offset: u64) -> usize {
        self.lines.partition_point(|line| line.offset <= offset).saturating_sub(1)
    }

    fn text(&self, line: usize) -> &str {
        &self.texts[self.lines[line].text.clone()]
    }

    /// Puts `expression` in place of the part `span` of a line.
    pub fn splice(&mut self, line: usize, span: Range<usize>, expression: &str) {
        let (old, start) = (self.lines[line].text.clone(), self.texts.len());
        self.texts.extend_from_within(old.start..old.start + span.start);
        self.texts.push_str(expression);
        self.texts.extend_from_within(old.start + span.end..old.end);
        self.lines[line].text = start..self.texts.len();
        self.lines[line].branch = None;
        self.lines[line].is_spliced = true;
    }

    fn push(
        &mut self,
        offset: usize,
        len: usize,
        kind: Kind,
        text: &str,
        branch: Option<(u64, Range<usize>)>,
    ) {
        let start = self.texts.len();
        self.texts.push_str(text);
        self.lines.push(Line {
            offset: offset as u64,
            len,
            kind,
            text: start..self.texts.len(),
            is_spliced: false,
            branch,
        });
    }
}

impl File<'_> {
    /// The code of a part that is known to have some.
    pub fn code(&mut self, index: usize) -> &mut Code {
        self.parts[index].code.get_or_insert_default()
    }

    /// The lines of a code section whose forms a sifter wants.
    pub fn sift(
        &self,
        index: usize,
        disassembler: &mut Disassembler,
        sifter: &mut Sifter,
    ) -> Vec<usize> {
        let part = &self.parts[index];
        let lines = part.code.iter().flat_map(|code| code.lines.iter().enumerate());
        let wanted = lines.filter(|(_, line)| {
            let example = || disassembler.decoded(part.bytes, line.offset as usize, 0);
            matches!(line.kind, Kind::Instruction(form) if sifter.wants(form, example))
        });
        wanted.map(|(number, _)| number).collect()
    }

    /// Gives these lines of a code section their details.
    pub fn detail(
        &mut self,
        index: usize,
        disassembler: &mut Disassembler,
        lines: impl IntoIterator<Item = usize>,
    ) {
        let (bytes, base) = (self.parts[index].bytes, self.parts[index].header.address);
        let code = self.code(index);
        for line in lines {
            code.details.insert(
                line,
                Detail::read(disassembler, bytes, code.lines[line].offset as usize, base),
            );
        }
    }

    pub fn code_sections(&self) -> Vec<usize> {
        (0..self.parts.len()).filter(|&index| self.parts[index].code.is_some()).collect()
    }
}

/// For each section, the offsets at which functions start or end, and how many more are open after.
fn function_bounds(file: &File) -> Vec<BTreeMap<usize, i32>> {
    let granule = file.family.framing().function_alignment;
    let mut bounds = vec![BTreeMap::new(); file.parts.len()];
    for symbol in file.symbols.values().flatten() {
        let Some((index, start)) = symbol.home else { continue };
        let end = start.saturating_add(symbol.entry.size).min(file.parts[index].header.size);
        if symbol.entry.kind == u64::from(STT_FUNC) && start % granule == 0 && end % granule == 0 {
            *bounds[index].entry(start as usize).or_default() += 1;
            *bounds[index].entry(end as usize).or_default() -= 1;
        }
    }
    bounds
}

/// Disassembles every code section. Returns how many bytes are no known instruction.
pub fn decode(file: &mut File, target: &Target, kernels: &[Kernel]) -> usize {
    let mut disassembler = Disassembler::new(target, Syntax::Exact);
    let wave_sizes: BTreeMap<(usize, u64), bool> =
        kernels.iter().map(|kernel| (kernel.entry, kernel.wave64)).collect();
    let usual_wave64 = !kernels.is_empty() && kernels.iter().all(|kernel| kernel.wave64);
    let states_wave_size = amd::target_id(file).is_some_and(|id| id.generation() >= 10);
    let (mut text, mut unknown, mut stated) = (Text::default(), 0, None);
    for (index, mut bounds) in function_bounds(file).into_iter().enumerate() {
        let part = &file.parts[index];
        if !part.is_code() {
            continue;
        }
        let (bytes, address, mut code) = (part.bytes, part.header.address, Code::default());
        for &Kernel { entry: (_, entry), preloads, .. } in
            kernels.iter().filter(|kernel| kernel.entry.0 == index)
        {
            code.entries.insert(entry);
            code.preloading.extend(preloads.then_some(entry));
            bounds.entry(entry as usize).or_default();
        }
        bounds.entry(bytes.len()).or_default();
        let (mut offset, mut open) = (0, 0);
        for (end, opened) in bounds {
            let wave64 = *wave_sizes.get(&(index, offset as u64)).unwrap_or(&usual_wave64);
            if file.header.is_some() {
                disassembler.set_context(&target.with_wave64(wave64));
            }
            let is_between = open == 0 && file.family == Family::Amd && file.header.is_some();
            let padding = if is_between { amd::padding_start(&bytes[..end], offset) } else { end };
            if states_wave_size && offset < padding && stated.replace(wave64) != Some(wave64) {
                code.directives.insert(
                    offset as u64,
                    format!(".wavefront_size {}\n", if wave64 { 64 } else { 32 }),
                );
            }
            while offset < end {
                if let Some((word, len)) =
                    amd::repeated_word(&bytes[offset..end]).filter(|_| offset >= padding)
                {
                    code.push(offset, len, Kind::Padding(word), "", None);
                    offset += len;
                    continue;
                }
                text.clear();
                let step = disassembler.print(&bytes[..end], offset, address, &mut text);
                let kind = if step.known { Kind::Instruction(step.form) } else { Kind::Unknown };
                code.push(
                    offset,
                    step.len,
                    kind,
                    text.as_str(),
                    step.branch.map(|b| (b.address, b.span)),
                );
                unknown += if step.known { 0 } else { step.len };
                offset += step.len;
            }
            open += opened;
        }
        if let Some(line) = code.lines.iter().find(|line| line.kind == Kind::Unknown) {
            let at = address.wrapping_add(line.offset);
            file.fix(
                index,
                format!("the bytes at {at:#x} are no known instruction, and may be a branch"),
            );
        }
        file.parts[index].code = Some(code);
    }
    unknown
}

/// Replaces each branch target that is still a number by a label.
pub fn label_branches(file: &mut File) {
    for index in file.code_sections() {
        for line in 0..file.code(index).lines.len() {
            let Some((address, span)) = file.code(index).lines[line].branch.clone() else {
                continue;
            };
            let own = file.code(index).lines[line].offset;
            let from = file.parts[index].header.address.wrapping_add(own);
            let mut label = if file.code(index).relocations.contains_key(&line) {
                // The linker supplies the target, so the bits stay as they are. AMD spells them so.
                if file.family == Family::Amd {
                    continue;
                }
                plus(
                    file.refer(index, own, Mark::Instruction),
                    address.wrapping_sub(from).cast_signed(),
                )
            } else {
                match file.locate(address, Some(index)) {
                    Some((section, offset)) if file.takes_labels(section) => {
                        file.refer(section, offset, Mark::Place)
                    }
                    _ => {
                        file.fix(index, format!("the branch at {from:#x} leads out of the code"));
                        continue;
                    }
                }
            };
            if file.family == Family::Nvidia {
                label = format!("`({label})");
            }
            file.code(index).splice(line, span, &label);
        }
    }
}

/// The runs of no-operations that give way to an edit, by their first line, each with its last line and its directive.
fn elastic_runs(file: &File, index: usize, code: &Code) -> BTreeMap<usize, (usize, String)> {
    let (part, mut runs) = (&file.parts[index], BTreeMap::new());
    // Where nothing may move, a change of size is what tells that something has.
    if part.fixed.is_some() || file.fixed_layout.is_some() {
        return runs;
    }
    let bytes =
        |line: usize| &part.bytes[code.lines[line].offset as usize..][..code.lines[line].len];
    // The lines before `end` that repeat the last of them, with no label among them.
    let run = |end: u64| {
        let last = code.line_at(end - 1);
        let is_joined = |line: usize| {
            bytes(line - 1) == bytes(last) && !part.labels.contains_key(&code.lines[line].offset)
        };
        ((1..=last).rev().find(|&line| !is_joined(line)).unwrap_or(0), last)
    };
    for &entry in code.preloading.iter().filter(|&&entry| entry + PRELOAD_ENTRY < part.header.size)
    {
        let (first, last) = run(entry + PRELOAD_ENTRY);
        if let Some((word, _)) = amd::repeated_word(bytes(last))
            .filter(|_| code.lines[last].len == 4 && code.lines[first].offset > entry)
        {
            let Some(name) = part.labels.get(&entry).and_then(Labels::name) else { continue };
            runs.insert(first, (last, format!("\t.fill ({PRELOAD_ENTRY} - (. - {name})) / 4, 4, {word:#010x} // The second entry follows.")));
        }
    }
    let Some(last) = code.lines.last().filter(|_| file.header.is_some()) else { return runs };
    let (size, (first, end)) = (part.header.size, run(part.header.size));
    let room = size - code.lines[first].offset;
    let (least, pattern) = match last.kind {
        // LLVM writes several times what the prefetcher may read.
        Kind::Padding(_) => (room / 16 * 12, &bytes(end)[..4]),
        Kind::Instruction(_)
            if file.family == Family::Nvidia
                && first > 0
                && super::nvidia::is_padding(code, first) =>
        {
            (if room >= SASS_PADDING { SASS_PADDING } else { 0 }, bytes(end))
        }
        _ => return runs,
    };
    let words: String =
        pattern.chunks(4).map(|word| format!(", {:#x}", file.encoding.read(word))).collect();
    runs.insert(first, (end, format!("\t.pad_to {size:#x}, {least}{words}")));
    runs
}

pub fn write(
    file: &File,
    index: usize,
    code: &Code,
    out: &mut Sieve<impl Write>,
) -> io::Result<()> {
    let part = &file.parts[index];
    let (no_labels, mut aligned) = (Labels::default(), true);
    let is_entry = |offset: u64| {
        code.entries.contains(&offset)
            && part.header.address.wrapping_add(offset).is_multiple_of(ENTRY_ALIGN)
    };
    let (runs, mut lines) = (elastic_runs(file, index, code), code.lines.iter().enumerate());
    while let Some((number, line)) = lines.next() {
        let mut between = String::new();
        if !aligned && is_entry(line.offset) {
            between += "\t.p2align 8\n";
        }
        between.extend(code.directives.get(&line.offset).map(String::as_str));
        let labels = part.labels.get(&line.offset).unwrap_or(&no_labels);
        let edit = code.edits.get(&line.offset);
        out.reach(index, Some(line.offset))?;
        file.write_labels(
            index,
            line.offset,
            labels,
            [&between, edit.map_or("", |edit| &edit.before)],
            out,
        )?;
        aligned = false;
        let is_untouched = |(last, _): &&(usize, String)| {
            code.edits.range(line.offset..=code.lines[*last].offset).next().is_none()
        };
        if let Some((last, directive)) = runs.get(&number).filter(is_untouched) {
            writeln!(out, "{directive}")?;
            lines.by_ref().take(last - number).for_each(drop);
            continue;
        }
        match line.kind {
            Kind::Padding(word) => {
                aligned = is_entry(line.offset + line.len as u64);
                let count = (line.len / 4).saturating_sub(if aligned {
                    ENTRY_ALIGN as usize / 4 - 1
                } else {
                    0
                });
                if count > 0 {
                    writeln!(out, "\t.fill {count}, 4, {word:#010x}")?;
                }
                if aligned {
                    writeln!(out, "\t.p2alignl 8, {word:#010x}")?;
                }
            }
            Kind::Unknown if !file.family.framing().has_bundles => {
                let bytes = &part.bytes[line.offset as usize..][..line.len];
                write_bytes(bytes, true, Encoding { wide: true, big_endian: false }, out)?;
            }
            Kind::Instruction(_) | Kind::Unknown => {
                let end = file.family.framing().terminator;
                let comment = code.relocations.get(&number).map_or("", String::as_str);
                let mut text = edit
                    .and_then(|edit| edit.instead.as_deref())
                    .unwrap_or(code.text(number))
                    .trim();
                if let Some(control) =
                    edit.and_then(|edit| edit.control).filter(|_| !text.is_empty())
                {
                    write!(out, "\t{control}")?;
                    text = text
                        .strip_prefix('[')
                        .and_then(|text| text.split_once(']'))
                        .map_or(text, |(_, rest)| rest);
                }
                writeln!(out, "\t{text}{end}{comment}")?;
            }
        }
    }
    out.reach(index, Some(part.header.size))?;
    match part.labels.get(&part.header.size) {
        Some(labels) => file.write_labels(index, part.header.size, labels, ["", ""], out),
        None => Ok(()),
    }
}
