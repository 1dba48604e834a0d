//! ELF's own tables as directives: symbols, relocations, the dynamic section and hash tables.

use std::fmt::Write;

use object::elf::{self, SHF_ALLOC};
use rustc_hash::FxHashMap;

use super::data::quoted;
use super::file::{File, Symbol};
use super::labels::{is_spellable, plus};
use super::{amd, nvidia};
use crate::assembler::elf::Mark;
use crate::assembler::elf::tables::HashShape;
use crate::container::Relocation;
use crate::container::elf::RelocationEntry;
use crate::container::elf::records::{DYNAMIC_TAGS, Record};
use crate::display::printable;

/// One entry of a REL or RELA section.
pub struct Entry<'a> {
    offset: u64,
    kind: u64,
    symbol_index: u64,
    pub symbol: Option<Symbol<'a>>,
    pub addend: Option<i64>,
    /// The part that it changes, and the offset there.
    pub site: Option<(usize, u64)>,
}

impl<'a> File<'a> {
    /// The entries of a relocation section, unless it is none or is malformed.
    pub fn relocations(&self, index: usize) -> Option<Vec<Entry<'a>>> {
        let (part, encoding) = (&self.parts[index], self.encoding);
        let has_addend = part.header.is(elf::SHT_RELA);
        let size = RelocationEntry::size(encoding, has_addend);
        if !(has_addend || part.header.is(elf::SHT_REL))
            || part.shares.is_some()
            || !part.bytes.len().is_multiple_of(size)
        {
            return None;
        }
        let symbols = self.symbols.get(&(part.header.link as usize));
        let changed = Some(part.header.info as usize).filter(|&info| info != 0);
        let changed =
            changed.filter(|&info| self.parts.get(info).is_some_and(|p| p.header.address == 0));
        let entry = |bytes: &[u8]| {
            let RelocationEntry { offset, kind, symbol, addend } =
                RelocationEntry::read(bytes, encoding);
            Entry {
                offset,
                kind,
                symbol_index: symbol,
                symbol: symbols.and_then(|symbols| symbols.get(symbol as usize)).copied(),
                addend,
                site: match changed {
                    Some(part) => {
                        Some((part, offset)).filter(|_| offset < self.parts[part].header.size)
                    }
                    None => self.locate(offset, None),
                },
            }
        };
        Some(part.bytes.chunks(size).map(entry).collect())
    }

    fn relocation_type(&self, kind: u64) -> String {
        let mut types = Relocation::types(self.machine() as u16);
        types
            .find(|&(known, _)| u64::from(known) == kind)
            .map_or(kind.to_string(), |(_, name)| name.into())
    }

    /// Notes beside each instruction what the linker or loader will put into it.
    pub fn find_relocations(&mut self) {
        for table in 0..self.parts.len() {
            for entry in self.relocations(table).unwrap_or_default() {
                let Some((index, offset)) = entry.site else { continue };
                if self.parts[index].code.as_ref().is_none_or(|code| code.lines.is_empty()) {
                    continue;
                }
                let name = String::from_utf8_lossy(entry.symbol.map_or(&[], |symbol| symbol.name));
                let target =
                    plus(printable(&name).chars().take(1000).collect(), entry.addend.unwrap_or(0));
                let (kind, code) = (self.relocation_type(entry.kind), self.code(index));
                let comment = code.relocations.entry(code.line_at(offset)).or_default();
                if comment.len() < 4000 {
                    let _ = write!(comment, " // {kind} {target}");
                }
            }
        }
    }
}

pub fn explain(file: &mut File) {
    let mut first_indices = FxHashMap::default();
    let mut seen = FxHashMap::default();
    for (&table, symbols) in &file.symbols {
        let kind = file.parts[table].header.kind;
        // `symtab(NAME)` and `dynsym(NAME)` look in the first table of each kind.
        if *seen.entry(kind).or_insert(table) == table {
            for (index, symbol) in symbols.iter().enumerate() {
                first_indices.entry((table, symbol.name)).or_insert(index as u64);
            }
        }
    }
    for index in 0..file.parts.len() {
        let header = file.parts[index].header;
        let text = match header.kind as u32 {
            _ if file.parts[index].shares.is_some() || header.size == 0 => continue,
            elf::SHT_SYMTAB | elf::SHT_DYNSYM => symbol_lines(file, index),
            elf::SHT_REL | elf::SHT_RELA => relocation_lines(file, index, &first_indices),
            elf::SHT_DYNAMIC => dynamic_lines(file, index),
            elf::SHT_HASH | elf::SHT_GNU_HASH => {
                // As data, a hash table still holds after anything has moved.
                let Some(line) = hash_line(file, index) else { continue };
                Some(line)
            }
            elf::SHT_RELR | elf::SHT_SYMTAB_SHNDX => None,
            _ => continue,
        };
        match text {
            Some(text) => file.parts[index].replace_all(text),
            None => file.fix_layout(format!(
                "section {index} holds addresses in a form that is not understood"
            )),
        }
    }
}

fn symbol_lines(file: &mut File, table: usize) -> Option<String> {
    let mut text = String::new();
    for Symbol { name, mut entry, home } in file.symbols.get(&table)?.clone() {
        let mut places = String::new();
        let is_section = entry.kind == u64::from(elf::STT_SECTION);
        if let Some((index, offset)) = home.filter(|_| !is_section || entry.value != 0) {
            let start = file.refer_by_name(index, offset, name);
            places = format!(", value={start}");
            let end =
                offset.checked_add(entry.size).filter(|&end| end <= file.parts[index].header.size);
            if let Some(end) = end.filter(|&end| end > offset && file.takes_labels(index)) {
                let start = if start.contains(' ') { format!("({start})") } else { start };
                let _ = write!(places, ", size={} - {start}", file.refer(index, end, Mark::End));
                entry.size = 0;
            }
            entry.value = 0;
        }
        let operands = [vec![quoted(name)], entry.spell()].concat();
        let _ = writeln!(text, "\t{}{places}", super::directive(".symbol", &operands));
    }
    Some(text)
}

fn relocation_lines(
    file: &mut File,
    table: usize,
    first_indices: &FxHashMap<(usize, &[u8]), u64>,
) -> Option<String> {
    let symbol_table = file.parts[table].header.link as usize;
    let is_dynamic =
        file.parts.get(symbol_table).is_some_and(|part| part.header.is(elf::SHT_DYNSYM));
    let mut text = String::new();
    for entry in file.relocations(table)? {
        let site = match entry.site {
            Some((index, offset)) => file.refer(index, offset, Mark::Instruction),
            None => format!("{:#x}", entry.offset),
        };
        let name = (entry.symbol.map(|symbol| symbol.name))
            .filter(|&name| first_indices.get(&(symbol_table, name)) == Some(&entry.symbol_index))
            .and_then(|name| str::from_utf8(name).ok().filter(|name| is_spellable(name)));
        let symbol = match name {
            Some(name) => format!("{}(\"{name}\")", if is_dynamic { "dynsym" } else { "symtab" }),
            None => entry.symbol_index.to_string(),
        };
        let _ =
            write!(text, "\t.relocation {site}, {}, {symbol}", file.relocation_type(entry.kind));
        match entry.addend {
            Some(addend) => text += &format!(", {}", addend_expression(file, &entry, addend)),
            None => check_hidden_addend(file, &entry),
        }
        text.push('\n');
    }
    Some(text)
}

fn addend_expression(file: &mut File, entry: &Entry, addend: i64) -> String {
    if file.has_only_code_labels() {
        return format!("{addend:#x}");
    }
    if entry.symbol_index == 0 {
        return match file.locate(addend.cast_unsigned(), None) {
            Some((index, offset)) => file.refer(index, offset, Mark::Place),
            None => addend.to_string(),
        };
    }
    let (bias, bias_text) =
        entry.site.and_then(|site| amd::distance_from_base(file, site)).unwrap_or_default();
    let addend = addend.wrapping_sub(bias);
    let inside = entry.symbol.filter(|_| addend != 0).and_then(|symbol| {
        let (index, start) = symbol.home?;
        let offset =
            start.checked_add_signed(addend).filter(|&at| at <= file.parts[index].header.size)?;
        let is_section = symbol.entry.kind == u64::from(elf::STT_SECTION);
        if file.parts[index].code.is_none() && !(is_section && file.takes_labels(index)) {
            return None;
        }
        let base = match is_section {
            true => plus(format!("section_start({index})"), start.cast_signed()),
            false => file.refer_by_name(index, start, symbol.name),
        };
        let base = if base.contains(' ') { format!("({base})") } else { base };
        let target = nvidia::after_call(file, index, offset)
            .unwrap_or_else(|| file.refer(index, offset, Mark::Place));
        Some(format!("{target} - {base}"))
    });
    inside.unwrap_or_else(|| addend.to_string()) + &bias_text
}

/// A REL entry keeps its addend in the bytes that it changes, where no label stands for it.
fn check_hidden_addend(file: &mut File, entry: &Entry) {
    let target = entry.symbol.and_then(|symbol| symbol.home);
    if let (Some((target, _)), Some((index, offset))) = (target, entry.site) {
        let site = &file.parts[index];
        let held = site.bytes.iter().skip(offset as usize).take(4).any(|&byte| byte != 0);
        if held
            && site.header.has(SHF_ALLOC)
            && site.code.is_none()
            && file.parts[target].code.is_some()
        {
            file.fix(target, format!("section {index} holds an offset into this code"));
        }
    }
}

fn dynamic_lines(file: &mut File, index: usize) -> Option<String> {
    use elf::*;
    /// The tags that hold an address, each with the tag that holds the size of what is there.
    const ADDRESSES: [(u32, u32); 11] = [
        (DT_HASH, 0),
        (DT_GNU_HASH, 0),
        (DT_SYMTAB, 0),
        (DT_PLTGOT, 0),
        (DT_INIT, 0),
        (DT_FINI, 0),
        (DT_STRTAB, DT_STRSZ),
        (DT_RELA, DT_RELASZ),
        (DT_JMPREL, DT_PLTRELSZ),
        (DT_INIT_ARRAY, DT_INIT_ARRAYSZ),
        (DT_FINI_ARRAY, DT_FINI_ARRAYSZ),
    ];
    let (bytes, encoding, word) = (file.parts[index].bytes, file.encoding, file.encoding.word());
    let pair = |bytes: &[u8]| (encoding.read(&bytes[..word]), encoding.read(&bytes[word..]));
    let entries: Vec<(u64, u64)> =
        bytes.len().is_multiple_of(2 * word).then(|| bytes.chunks(2 * word).map(pair).collect())?;
    let values: FxHashMap<u64, u64> = entries.iter().copied().collect();
    let mut text = String::new();
    for (tag, value) in entries {
        let sized = ADDRESSES.iter().find(|&&(_, size)| size != 0 && u64::from(size) == tag);
        let sized =
            sized.and_then(|&(address, _)| file.locate(*values.get(&address.into())?, None));
        let place = ADDRESSES
            .iter()
            .any(|&(address, _)| u64::from(address) == tag)
            .then(|| file.locate(value, None));
        let value = match (place.flatten(), sized) {
            (Some((part, offset)), _) => file.refer(part, offset, Mark::Place),
            (_, Some((part, 0))) if file.parts[part].header.size == value => {
                format!("section_size({})", file.parts[part].shares.unwrap_or(part))
            }
            _ => format!("{value:#x}"),
        };
        if !DYNAMIC_TAGS.names().iter().any(|&(_, known)| known == tag) {
            file.fix_layout(format!("the dynamic tag {tag:#x} is not understood"));
        }
        let _ = writeln!(text, "\t.dynamic {}, {value}", DYNAMIC_TAGS.spell(tag));
    }
    Some(text)
}

/// The directive that makes this hash table, if it is as we would make it.
fn hash_line(file: &File, index: usize) -> Option<String> {
    let part = &file.parts[index];
    let names: Vec<&[u8]> =
        file.symbols.get(&(part.header.link as usize))?.iter().map(|s| s.name).collect();
    let word = |at: usize| Some(file.encoding.read(part.bytes.get(at * 4..at * 4 + 4)?) as u32);
    let mut shape = HashShape { buckets: word(0)?, ..HashShape::default() };
    let mut line = format!("\t.hash_table buckets={}", shape.buckets);
    if part.header.is(elf::SHT_GNU_HASH) {
        (shape.first, shape.bloom_words, shape.shift) = (word(1)?, word(2)?, word(3)?);
        line += &format!(
            ", first={}, bloom_words={}, shift={}",
            shape.first, shape.bloom_words, shape.shift
        );
    }
    (shape.table(&names, file.encoding)? == part.bytes).then(|| line + "\n")
}
