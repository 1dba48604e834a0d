//! Renders one chunk: walks its instructions, with the names that fall between them.

use super::chunks::{Chunk, function_at};
use super::labels::{Labels, Name};
use super::layout::{self, Layout, Place};
use super::{Line, Options, Subject, Worker, nesting, relocated};
use crate::codec::{Branch, Text};
use crate::container::{CodeSection, Function, Relocation, SymbolKind, printable};
use crate::family::itanium::BUNDLE_LEN;
use crate::family::{Disassembler, Family, Step, Target, nvidia};
use crate::spec::tables::Tables;
use crate::spec::{MAX_LEN, Word};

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
    pub layout: Layout,
    pub labels: &'a Labels<'a>,
    pub options: Options<'a>,
    /// From [`nesting::applies`].
    pub indents: Vec<bool>,
}

struct Walk<'a, 'w, 't> {
    renderer: &'a Renderer<'a>,
    disassembler: &'w mut Disassembler<'t>,
    tables: Tables<'a>,
    family: Family,
    index: usize,
    section: &'a CodeSection<'a>,
    function: Option<&'a Function<'a>>,
    /// Those not yet passed.
    relocations: &'a [Relocation<'a>],
    at: Resume,
    unknown: usize,
    out: &'w mut Text,
    scratch: Text,
    nesting: &'w mut nesting::Effects,
}

impl Renderer<'_> {
    pub fn guess_start(&self, disassembler: &mut Disassembler, chunk: &Chunk) -> Resume {
        let section = &self.subject.sections[chunk.section];
        let anchor =
            function_at(section, chunk.range.start).map_or(0, |function| function.range.start);
        let code = &section.bytes[..chunk.limit];
        Resume {
            offset: if chunk.continues {
                disassembler.resynchronise(code, anchor, chunk.range.start)
            } else {
                chunk.range.start
            },
            depth: 0,
        }
    }

    /// Replaces the worker's text with the chunk's.
    pub fn chunk(&self, worker: &mut Worker, chunk: &Chunk, first: bool, from: Resume) -> Rendered {
        let Worker { disassembler, text: out, nesting } = worker;
        let section = &self.subject.sections[chunk.section];
        let mut marks = self.labels.from(chunk.section, chunk.range.start);
        out.clear();
        if self.options.records.is_none() {
            if first {
                self.layout.title(self.subject, self.target.name(), out);
            }
            if chunk.opens_section {
                let named = marks.first().is_some_and(|mark| {
                    mark.offset == from.offset && matches!(mark.name, Name::Symbol(_))
                });
                self.layout.section(section, named, out);
            }
        }
        let mut walk = Walk {
            renderer: self,
            disassembler,
            tables: self.target.tables(),
            family: self.target.family(),
            index: chunk.section,
            section,
            function: None,
            relocations: section.relocations_in(from.offset as u64..u64::MAX),
            at: from,
            unknown: 0,
            out,
            scratch: Text::default(),
            nesting,
        };
        let mut functions = &section.functions
            [section.functions.partition_point(|function| function.range.start <= from.offset)..];
        walk.enter(function_at(section, from.offset));
        loop {
            // The mark at the very end belongs here only if no other code follows.
            let last = if chunk.range.end == section.bytes.len() {
                usize::MAX
            } else {
                chunk.range.end - 1
            };
            while let [mark, later @ ..] = marks
                && mark.offset <= walk.at.offset.min(last)
            {
                let address = section.address + mark.offset as u64;
                self.layout.definition(mark.name, address, walk.at.offset - mark.offset, walk.out);
                marks = later;
            }
            if walk.at.offset >= chunk.range.end {
                return Rendered { next: walk.at, unknown: walk.unknown };
            }
            // No instruction runs into the next function. A symbol inside a bundle can't split it.
            let next_start = functions.first().map_or(chunk.limit, |function| function.range.start);
            let limit = walk.disassembler.align_up(next_start).min(chunk.limit);
            let stop = marks
                .first()
                .map_or(usize::MAX, |mark| mark.offset)
                .min(limit)
                .min(chunk.range.end);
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
            let plain_stop = self.next_note().min(if offset < function_end {
                function_end.min(stop)
            } else {
                zeros
            });
            if offset >= function_end.max(zeros) && self.padding(stop) {
                continue;
            }
            if plain && offset < plain_stop {
                self.plain_lines(code, plain_stop);
                continue;
            }
            let step = if let Some(record) = options.records {
                let instruction = self.disassembler.inspect(code, offset, self.section.address);
                let function = self.function.filter(|_| offset < function_end);
                record(
                    &Line { instruction: &instruction, section: self.section, offset, function },
                    self.out,
                );
                Step {
                    len: instruction.len,
                    known: instruction.form.is_some(),
                    form: 0,
                    body: 0,
                    branch: None,
                }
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

    /// Shows the zeros between two functions as padding. They would decode, but are no code.
    #[cold]
    fn padding(&mut self, stop: usize) -> bool {
        let Renderer { layout, options, .. } = self.renderer;
        let start = self.at.offset;
        let zeros = stop - start;
        if *layout != Layout::Own
            || [start, stop].iter().any(|&end| self.disassembler.align_down(end) != end)
        {
            return false;
        }
        if options.records.is_none() {
            let line = self.out.len();
            write!(self.out, "    .zero {zeros}");
            layout::own_comment(
                line,
                comment_column(self.family),
                self.section.address + start as u64,
                (&[], 0),
                self.out,
            );
            self.out.push(" padding\n");
        }
        self.at.offset += zeros;
        true
    }

    /// The common case, kept tight: our own layout up to `stop`, with nothing to note beside the lines.
    fn plain_lines(&mut self, code: &[u8], stop: usize) {
        // Each gets a copy of the loop without the others' branches.
        match self.family {
            Family::Nvidia => self.plain_lines_of(Family::Nvidia, code, stop),
            Family::Itanium => self.plain_lines_of(Family::Itanium, code, stop),
            Family::Agx => self.plain_lines_of(Family::Agx, code, stop),
            Family::Amd | Family::Plain => self.plain_lines_of(Family::Amd, code, stop),
        }
    }

    #[inline(always)]
    fn plain_lines_of(&mut self, family: Family, code: &[u8], stop: usize) {
        let (base, mut offset) = (self.section.address, self.at.offset);
        while offset < stop {
            let start = self.out.len();
            let (step, _) = self.begin_own_line(family, code, offset);
            end_own_line(family, start, (code, offset, base), &step, self.out);
            self.out.push_block(b"\n", 1);
            self.unknown += if step.known { 0 } else { step.len };
            offset += step.len;
        }
        self.at.offset = offset;
    }

    /// The offset up to which no instruction has a relocation or a jump table.
    fn next_note(&self) -> usize {
        let tables = &self.section.jump_tables;
        let table =
            tables.get(tables.partition_point(|table| table.branch < self.at.offset as u64));
        let offsets = self
            .relocations
            .first()
            .map(|relocation| relocation.offset)
            .into_iter()
            .chain(table.map(|table| table.branch));
        offsets.min().map_or(usize::MAX, |offset| (offset as usize).saturating_sub(MAX_LEN))
    }

    fn own_line(&mut self, code: &[u8]) -> Step {
        let (offset, start) = (self.at.offset, self.out.len());
        let (step, text) = self.begin_own_line(self.family, code, offset);
        let relocations = self.take_relocations(step.len);
        let shown = self.show_relocation(relocations, &code[offset..][..step.len], text);
        end_own_line(self.family, start, (code, offset, self.section.address), &step, self.out);
        for relocation in relocations.iter().skip(shown.into()) {
            let kind = relocation
                .type_name()
                .map_or_else(|| format!("relocation {}", relocation.kind), String::from);
            let symbol = relocation
                .spelling(None)
                .unwrap_or_else(|| printable(&relocation.symbol.name).into());
            write!(self.out, " {kind} {symbol}");
        }
        self.jump_table(" to ", ", ", "");
        step
    }

    /// Starts a line of our own layout: the indentation, then the text with its label.
    #[inline(always)]
    fn begin_own_line(&mut self, family: Family, code: &[u8], offset: usize) -> (Step, usize) {
        let (start, depth) = (self.out.len(), self.at.depth);
        let indent = |depth: u8| margin(family, offset) + 2 * usize::from(depth);
        if depth == 0 {
            self.out.push_block(&[b' '; 16], indent(0))
        } else {
            self.out.push_block(&[b' '; 64], indent(depth))
        }
        let step = self.disassembler.print(code, offset, self.section.address, self.out);
        if let Some(branch) = step.branch.clone() {
            self.name_branch(&branch);
        }
        if step.known && self.renderer.indents.get(step.form as usize) == Some(&true) {
            let effect =
                self.nesting.effect(&code[offset..][..step.len], self.disassembler, &self.tables);
            let (shown, after) = effect.apply(depth);
            let end = self.out.len();
            self.out.move_tail(end, start + indent(shown)..start + indent(depth));
            self.at.depth = after;
            return (step, start + indent(shown));
        }
        (step, start + indent(depth))
    }

    fn vendor_line(&mut self, code: &[u8]) -> Step {
        let (layout, offset, start) = (self.renderer.layout, self.at.offset, self.out.len());
        let step = self.disassembler.print(code, offset, self.section.address, self.out);
        let place = Place {
            address: self.section.address + offset as u64,
            bytes: &code[offset..][..step.len],
        };
        let unnamed = step.branch.as_ref().filter(|branch| !self.name_branch(branch));
        let relocations = self.take_relocations(step.len);
        self.show_relocation(relocations, place.bytes, start);
        self.scratch.clear();
        self.scratch.push(&self.out.as_bytes()[start..]);
        self.out.truncate(start);
        let text = self.scratch.as_bytes();
        match layout {
            Layout::Nvdisasm => {
                layout::nvdisasm_line(text, place, self.out);
                self.sass_notes(&step, place);
            }
            Layout::LlvmObjdump => {
                layout::llvm_objdump_line(text, place, self.out);
                unnamed.inspect(|branch| self.push_nearest_symbol(branch.address));
            }
            Layout::GnuObjdump => layout::gnu_objdump_line(
                text,
                place,
                self.section.address + self.section.bytes.len() as u64,
                self.out,
            ),
            _ => layout::applegpu_line(text, place, self.out),
        }
        step
    }

    fn sass_notes(&mut self, step: &Step, place: Place) {
        self.jump_table(" (*\"BRANCH_TARGETS ", ",", "\"*)");
        if self.section.spills.binary_search(&(self.at.offset as u64)).is_ok() {
            self.out.push(" (*\"SpillRefill\"*)");
        }
        let control = nvidia::Control::of(&Word::load(place.bytes));
        if step.known {
            self.out.push(
                if (control.stall == 0 && control.yields) || self.out.as_bytes().ends_with(b"*)") {
                    ";"
                } else {
                    " ;"
                },
            );
        }
    }

    /// Replaces a branch's number with its name, if the layout has one for it.
    fn name_branch(&mut self, branch: &Branch) -> bool {
        let Renderer { layout, labels, subject, .. } = *self.renderer;
        let name = labels.at(subject.sections, self.index, branch.address).filter(|name| {
            match (layout, name) {
                (Layout::LlvmObjdump, Name::Symbol(symbol)) => symbol.kind == SymbolKind::Label,
                _ => layout.has_local_labels(),
            }
        });
        let end = self.out.len();
        match name {
            Some(name) => layout.reference(name, branch.address, self.out),
            None if layout == Layout::GnuObjdump && !subject.symbols.is_empty() => {
                self.out.push_hex(branch.address, 1, false);
                self.push_nearest_symbol(branch.address);
            }
            None => return false,
        }
        self.out.move_tail(end, branch.span.clone());
        true
    }

    /// ` <main+0x24>`
    fn push_nearest_symbol(&mut self, address: u64) {
        let Renderer { labels, subject, .. } = self.renderer;
        let (name, origin) = match labels.nearest(subject.sections, self.index, address) {
            Some(symbol) => (&symbol.name, symbol.address),
            None if subject.format.is_none() => return,
            None => (&self.section.name, self.section.address),
        };
        [" <", &printable(name)].into_iter().for_each(|part| self.out.push(part));
        if address != origin {
            self.out.push(if address > origin { "+0x" } else { "-0x" });
            self.out.push_hex(address.abs_diff(origin), 1, false);
        }
        self.out.push(">");
    }

    #[inline]
    fn take_relocations(&mut self, len: usize) -> &'a [Relocation<'a>] {
        let offset = self.at.offset;
        // An Itanium relocation is at its bundle's offset plus the slot's number.
        let end = if self.family == Family::Itanium && (offset + len) % 16 != 0 {
            offset / 16 * 16 + offset % 16 / 6 + 1
        } else {
            offset + len
        };
        let count =
            self.relocations.iter().take_while(|relocation| relocation.offset < end as u64).count();
        self.relocations.split_off(..count).unwrap_or_default()
    }

    /// Rewrites the SASS text from `start` with the first relocation as its operand.
    fn show_relocation(&mut self, relocations: &[Relocation], bytes: &[u8], start: usize) -> bool {
        let Renderer { layout, labels, subject, .. } = *self.renderer;
        let Some(relocation) = relocations.first().filter(|_| self.family == Family::Nvidia) else {
            return false;
        };
        let local = relocation
            .code_address()
            .filter(|_| relocation.symbol.section == Some(self.section.index));
        self.scratch.clear();
        let label = local.and_then(|address| {
            Some(layout.name(
                labels.at(subject.sections, self.index, address)?,
                address,
                &mut self.scratch,
            ))
        });
        let Some(spelling) = relocation.spelling(label.map(|()| self.scratch.as_str())) else {
            return false;
        };
        let end = self.out.len();
        let printed = relocated::print(
            self.disassembler,
            &self.tables,
            bytes,
            relocation,
            &spelling,
            self.out,
        );
        printed.map(|()| self.out.move_tail(end, start..end)).is_some()
    }

    /// Lists where this instruction can branch to, if it uses a jump table.
    fn jump_table(&mut self, before: &str, between: &str, after: &str) {
        let Renderer { layout, labels, subject, .. } = *self.renderer;
        let tables = &self.section.jump_tables;
        let Ok(found) = tables.binary_search_by_key(&(self.at.offset as u64), |table| table.branch)
        else {
            return;
        };
        for (index, address) in tables[found]
            .targets
            .iter()
            .map(|offset| self.section.address.wrapping_add(*offset))
            .enumerate()
        {
            self.out.push(if index == 0 { before } else { between });
            match labels.at(subject.sections, self.index, address) {
                Some(name) => layout.name(name, address, self.out),
                None => write!(self.out, "{address:#x}"),
            }
        }
        self.out.push(after);
    }
}

/// Itanium's slots line up after the first one's template.
#[inline(always)]
fn margin(family: Family, offset: usize) -> usize {
    if family == Family::Itanium && !offset.is_multiple_of(BUNDLE_LEN) { 10 } else { 4 }
}

#[inline(always)]
fn comment_column(family: Family) -> usize {
    if matches!(family, Family::Nvidia | Family::Agx) { 79 } else { 59 }
}

#[inline(always)]
fn end_own_line(
    family: Family,
    start: usize,
    (code, offset, base): (&[u8], usize, u64),
    step: &Step,
    out: &mut Text,
) {
    let rest = &code[offset..];
    let len = match family {
        Family::Nvidia if step.known => {
            out.push_block(b" ;", 2);
            step.len
        }
        // A bundle's bytes all stand beside its first slot.
        Family::Itanium
            if !offset.is_multiple_of(BUNDLE_LEN)
                && code.len() >= offset.next_multiple_of(BUNDLE_LEN) =>
        {
            0
        }
        Family::Itanium if rest.len() >= BUNDLE_LEN => BUNDLE_LEN,
        _ => step.len,
    };
    layout::own_comment(start, comment_column(family), base + offset as u64, (rest, len), out);
}
