//! Renders one chunk: walks its instructions, with the names that fall between them.

mod names;
mod own;
mod quick;
mod vendor;

pub use quick::Recent;

use super::chunks::{Chunk, function_at, function_start};
use super::labels::{Labels, Name};
use super::layout::Layout;
use super::offsets::Offsets;
use super::record::{Record, RecordWriter, Whereabouts};
use super::{Options, Subject, Worker, nesting};
use crate::codec::Text;
use crate::container::{CodeSection, Function, Relocation, SymbolKind};
use crate::display::{printable, readable};
use crate::family::{Disassembler, Family, Step, Target};
use crate::spec::tables::Tables;

/// Where a chunk takes over from the one before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Resume {
    offset: usize,
    depth: u8,
}

pub struct Rendered {
    pub next: Resume,
    pub unknown: usize,
}

pub struct Renderer<'a> {
    pub subject: &'a Subject<'a>,
    pub target: &'a Target,
    pub tables: Tables<'a>,
    pub layout: Layout,
    pub labels: &'a Labels<'a>,
    pub options: Options<'a>,
    /// Whether one worker renders all the chunks.
    pub alone: bool,
    /// From [`nesting::applies`].
    pub indents: Vec<bool>,
}

struct Walk<'a, 'w, 't> {
    renderer: &'a Renderer<'a>,
    disassembler: &'w mut Disassembler<'t>,
    family: Family,
    index: usize,
    section: &'a CodeSection<'a>,
    function: Option<&'a Function<'a>>,
    /// Those not yet passed.
    relocations: &'a [Relocation<'a>],
    remarks: &'a [((usize, usize), String)],
    at: Resume,
    locals: &'a Offsets,
    /// The offset of the next local label to define, or else `names_end`.
    local: usize,
    /// Where the next chunk's names start.
    names_end: usize,
    unknown: usize,
    out: &'w mut Text,
    scratch: Text,
    nesting: &'w mut nesting::Effects,
    recent: &'w mut Recent,
    records: &'w mut RecordWriter<'t>,
    /// The start of the function that the records are in, once they have been told.
    recorded: Option<Option<usize>>,
}

impl Renderer<'_> {
    pub fn guess_start(&self, disassembler: &mut Disassembler, chunk: &Chunk) -> Resume {
        let section = &self.subject.sections[chunk.section];
        let (code, mut offset) = (&section.bytes[..chunk.limit], chunk.range.start);
        if chunk.continues {
            offset = disassembler.resynchronise(code, function_start(section, offset), offset);
        }
        Resume { offset, depth: 0 }
    }

    /// Replaces the text with the chunk's.
    pub fn chunk(
        &self,
        worker: &mut Worker,
        chunk: &Chunk,
        first: bool,
        from: Resume,
        out: &mut Text,
    ) -> Rendered {
        let Worker { disassembler, nesting, recent, records, headings, .. } = worker;
        let section = &self.subject.sections[chunk.section];
        let mut symbols = self.labels.symbols(chunk.section, chunk.range.start);
        // The name at the very end belongs here only if no other code follows.
        let names_end = chunk.range.end + usize::from(chunk.range.end == section.bytes.len());
        out.clear();
        if self.options.records.is_none() {
            if first {
                self.layout.title(self.subject, self.target.name(), out);
            }
            if chunk.opens_section {
                let named = symbols.first().is_some_and(|&(offset, _)| offset == from.offset);
                self.layout.section(section, named, out);
            }
        }
        let whole = self.alone && self.options.only.is_none();
        let locals = self.labels.locals(chunk.section);
        let mut walk = Walk {
            renderer: self,
            disassembler,
            family: self.tables.family(),
            index: chunk.section,
            section,
            function: None,
            relocations: section.relocations_in(from.offset as u64..u64::MAX),
            remarks: {
                let before = |end| {
                    self.subject.remarks.partition_point(|(place, _)| *place < (section.index, end))
                };
                &self.subject.remarks[before(from.offset)..before(usize::MAX)]
            },
            at: from,
            locals,
            local: locals.first(chunk.range.start..names_end).unwrap_or(names_end),
            names_end,
            unknown: 0,
            out,
            scratch: Text::default(),
            nesting,
            recent,
            records,
            recorded: None,
        };
        let mut functions = &section.functions
            [section.functions.partition_point(|function| function.range.start <= from.offset)..];
        walk.enter(function_at(section, from.offset));
        loop {
            while let &[(offset, symbol), ref later @ ..] = symbols
                && offset <= walk.at.offset
                && offset < names_end
            {
                walk.define_locals(offset);
                if symbol.kind == SymbolKind::Function && self.layout.has_headings() {
                    let own = later.iter().take_while(|&&(offset, _)| whole || offset < names_end);
                    walk.heading(headings.of(symbol, own.map(|&(_, symbol)| symbol)));
                }
                walk.define(offset, Name::Symbol(symbol));
                symbols = later;
            }
            walk.define_locals(walk.at.offset);
            if walk.at.offset >= chunk.range.end {
                return Rendered { next: walk.at, unknown: walk.unknown };
            }
            // No instruction runs into the next function. A symbol inside a bundle can't split it.
            let next_start = functions.first().map_or(chunk.limit, |function| function.range.start);
            let limit = walk.disassembler.align_up(next_start).min(chunk.limit);
            let stop = symbols
                .first()
                .map_or(limit, |&(offset, _)| limit.min(offset))
                .min(chunk.range.end);
            // Padding ends at a label, so outside a function they are taken one at a time.
            let inside = walk.function.map_or(usize::MAX, |function| function.range.end);
            let stop = match walk.at.offset < inside {
                true => stop.min(inside),
                false => stop.min(walk.local),
            };
            walk.lines(&section.bytes[..limit], stop);
            while let [function, later @ ..] = functions
                && function.range.start <= walk.at.offset
            {
                walk.enter(Some(function));
                (walk.at.depth, functions) = (0, later);
            }
        }
    }
}

impl<'a> Walk<'a, '_, '_> {
    fn enter(&mut self, function: Option<&'a Function<'a>>) {
        let Renderer { target, layout, .. } = *self.renderer;
        self.function = function;
        // llvm-objdump knows nothing of a kernel's wave size.
        let wave64 =
            layout != Layout::LlvmObjdump && function.is_some_and(|function| function.wave64);
        if wave64 {
            self.disassembler.set_context(&target.with_wave64(true))
        } else {
            self.disassembler.set_context(target)
        }
    }

    fn heading(&mut self, name: Option<&str>) {
        self.out.push("\n");
        if let Some(name) = name {
            ["// ", &printable(name), "\n"].into_iter().for_each(|part| self.out.push(part));
        }
    }

    #[inline(always)]
    fn define(&mut self, offset: usize, name: Name) {
        let address = self.section.address.wrapping_add(offset as u64);
        self.renderer.layout.definition(name, address, self.at.offset - offset, self.out);
    }

    /// Defines the local labels up to an offset.
    #[inline(always)]
    fn define_locals(&mut self, last: usize) {
        while self.local <= last && self.local < self.names_end {
            self.define(self.local, self.renderer.labels.local_name(self.index, self.local));
            self.find_local(self.local + 1);
        }
    }

    fn find_local(&mut self, from: usize) {
        self.local = self.locals.first(from..self.names_end).unwrap_or(self.names_end);
    }

    /// Writes the next instruction as JSON, or as what a search has found.
    fn record(&mut self, code: &[u8], is_in_function: bool) -> Step {
        let (Renderer { target, options, .. }, section) = (self.renderer, self.section);
        let (offset, function) = (self.at.offset, self.function.filter(|_| is_in_function));
        self.scratch.clear();
        let step = self.disassembler.print(code, offset, section.address, &mut self.scratch);
        if let Some(search) = options.search {
            let is_found =
                step.known && (search.matches)(self.scratch.as_str()[step.body..].trim_start());
            if is_found && !search.as_json {
                let name = function.map_or(&section.name, |function| &function.name);

                write!(
                    self.out,
                    "{}: {}: {:#x}: ",
                    self.renderer.subject.title,
                    readable(name),
                    section.address + offset as u64
                );
                [self.scratch.as_str(), "\n"].into_iter().for_each(|part| self.out.push(part));
            }
            if !is_found || !search.as_json {
                return step;
            }
        }
        let start = function.map(|function| function.range.start);
        if self.recorded.replace(start) != Some(start) {
            self.records.enter(&Whereabouts {
                target: target.name(),
                object: options.records.unwrap_or(0),
                section: &section.name,
                function: function.map(|function| &*function.name),
            });
        }
        let instruction = self.disassembler.locate((code, offset, section.address), Some(&step));
        let record = Record {
            address: section.address.wrapping_add(offset as u64),
            code: &code[offset..],
            len: step.len,
            text: &self.scratch,
            instruction: instruction.as_ref(),
        };
        let extra =
            |out: &mut Text| options.beside.into_iter().for_each(|add| add(section, offset, out));
        self.records.write(&record, extra, self.out);
        step
    }

    /// Writes the instructions that start before `stop`.
    fn lines(&mut self, code: &[u8], stop: usize) {
        let Renderer { layout, options, .. } = self.renderer;
        let function_end = self.function.map_or(usize::MAX, |function| function.range.end);
        let trailing = code[..stop]
            .iter()
            .rev()
            .take(stop.saturating_sub(function_end))
            .take_while(|&&byte| byte == 0)
            .count();
        let zeros = self.disassembler.align_up(stop - trailing).min(stop);
        let own = matches!(layout, Layout::Own | Layout::OwnSass);
        let plain =
            own && options.records.is_none() && options.above.is_none() && options.beside.is_none();
        while self.at.offset < stop {
            let offset = self.at.offset;
            self.define_locals(offset);
            if offset >= function_end.max(zeros) && self.padding(stop) {
                continue;
            }
            let code_end = if offset < function_end { function_end.min(stop) } else { zeros };
            if plain
                && let plain_stop = self.next_note().min(code_end)
                && offset < plain_stop
            {
                self.plain_lines(code, plain_stop);
                continue;
            }
            let step = if options.records.is_some() {
                self.record(code, offset < function_end)
            } else {
                options.above.inspect(|above| above(self.section, offset, self.out));
                let step = if own { self.own_line(code) } else { self.vendor_line(code) };
                options.beside.inspect(|beside| beside(self.section, offset, self.out));
                self.out.push_block(b"\n", 1);
                step
            };
            self.unknown += if step.known { 0 } else { step.len };
            self.at.offset += step.len;
        }
    }
}
