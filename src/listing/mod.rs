//! Listings: a code object's instructions with names, labels, addresses and bytes.
//!
//! Code is cut into chunks, which threads render at the same time and write in order. The output does
//! not depend on the number of threads, and memory does not grow with it.

mod chunks;
mod colour;
mod comment;
mod headings;
mod labels;
mod layout;
mod nesting;
mod offsets;
mod record;
mod relocated;
mod render;

use std::io::{self, Write};
use std::sync::Mutex;

use crate::codec::{Syntax, Text};
use crate::container::{CodeSection, Format, Function, Symbol};
use crate::family::{Disassembler, Target};
use crate::threads::{self, lock};
use chunks::{Chunk, Portion};
use labels::Labels;
use layout::Layout;
use render::{Recent, Renderer, Resume};

/// What is listed: a code object, or bare code as one section.
pub struct Subject<'a> {
    /// Says where the code came from. It is safe to print.
    pub title: String,
    /// Nothing for bare code.
    pub format: Option<Format>,
    pub sections: &'a [CodeSection<'a>],
    /// Ordered by section and address.
    pub symbols: &'a [Symbol<'a>],
    /// Words for the end of a line in our own layout, ordered by the section's index and the offset.
    pub remarks: &'a [((usize, usize), String)],
}

/// Keeps only some instructions, each on a line that says where it is.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    /// Told an instruction's text, without its control code.
    pub matches: &'a (dyn Fn(&str) -> bool + Sync),
    pub as_json: bool,
}

/// Appends text for the instruction at an offset in a section.
pub type Margin<'a> = &'a (dyn Fn(&CodeSection, usize, &mut Text) + Sync);

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub colour: bool,
    /// Only the functions that this accepts.
    pub only: Option<&'a (dyn Fn(&Function) -> bool + Sync)>,
    /// Asks for a line of JSON for each instruction in place of the listing, with this number for the subject.
    pub records: Option<usize>,
    /// It needs `records`.
    pub search: Option<Search<'a>>,
    /// Whole lines above an instruction.
    pub above: Option<Margin<'a>>,
    /// More text at the end of an instruction's line, or more members of its JSON, each with a comma after it.
    pub beside: Option<Margin<'a>>,
    /// Told how many bytes of code are done.
    pub progress: Option<&'a (dyn Fn(usize) + Sync)>,
}

#[derive(Default)]
pub struct Totals {
    /// Bytes of code listed.
    pub listed: usize,
    /// Those of them that are no instruction.
    pub unknown: usize,
}

/// Lists code for one target. Its caches carry over from one subject to the next.
pub struct Lister<'t> {
    target: &'t Target,
    syntax: Syntax,
    workers: Vec<Worker<'t>>,
    jobs: usize,
}

/// Aligned so that no two share a cache line.
#[repr(align(128))]
struct Worker<'t> {
    disassembler: Disassembler<'t>,
    nesting: nesting::Effects,
    recent: Recent,
    records: record::RecordWriter<'t>,
    headings: headings::Headings,
    /// Its place among the workers.
    number: usize,
}

impl<'t> Lister<'t> {
    pub fn new(target: &'t Target, syntax: Syntax, jobs: usize) -> Self {
        Lister { target, syntax, workers: Vec::new(), jobs }
    }

    pub fn write(
        &mut self,
        subject: &Subject,
        options: Options,
        out: &mut (dyn Write + Send),
    ) -> io::Result<Totals> {
        let (target, syntax) = (self.target, self.syntax);
        let chunks =
            chunks::split(subject.sections, Portion::of(target.family(), &options), options.only);
        if chunks.is_empty() {
            return Ok(Totals::default());
        }
        let jobs = self.jobs.min(chunks.len());
        if self.workers.len() < jobs {
            self.workers.extend((self.workers.len()..jobs).map(|number| Worker {
                number,
                disassembler: Disassembler::new(target, syntax),
                nesting: nesting::Effects::default(),
                recent: Recent::new(),
                records: record::RecordWriter::new(target, syntax),
                headings: headings::Headings::default(),
            }));
        }
        let workers = &mut self.workers[..jobs];
        let layout = Layout::of(target.family(), syntax);
        let labels = match options.records {
            None => Labels::new(subject, layout, &chunks, workers),
            Some(_) => Labels::default(),
        };
        let renderer = Renderer {
            subject,
            target,
            tables: target.tables(),
            layout,
            labels: &labels,
            options,
            alone: jobs == 1,
            indents: nesting::applies(target, syntax),
        };
        let unknown = write_chunks(&renderer, workers, &chunks, out)?;
        Ok(Totals { listed: chunks.iter().map(|chunk| chunk.range.len()).sum(), unknown })
    }
}

/// What a worker keeps from one chunk to the next.
#[derive(Default)]
struct Desk {
    /// The chunk after its last one, and where that starts.
    latest: Option<(usize, Resume)>,
    /// A buffer goes back to the worker that filled it, in whose cache it is.
    spare: Vec<Text>,
}

/// Renders the chunks and writes them in order. Gives the bytes that are no instruction.
fn write_chunks(
    renderer: &Renderer,
    workers: &mut [Worker],
    chunks: &[Chunk],
    out: &mut (dyn Write + Send),
) -> io::Result<usize> {
    let Renderer { options, layout, .. } = *renderer;
    let (mut unknown, mut previous) = (0, None);
    let desks: Vec<Mutex<Desk>> = workers.iter().map(|_| Mutex::default()).collect();
    let render = |worker: &mut Worker, index: usize, from: Resume, mut text: Text| {
        let rendered = renderer.chunk(worker, &chunks[index], index == 0, from, &mut text);
        lock(&desks[worker.number]).latest = Some((index + 1, rendered.next));
        (rendered, text)
    };
    let produce = |worker: &mut Worker, index: usize| {
        let (chunk, mut desk) = (&chunks[index], lock(&desks[worker.number]));
        let (latest, spare) = (desk.latest, desk.spare.pop());
        drop(desk);
        // A chunk inside a function starts where the one before ends. If that is not known yet, we guess.
        let known = latest.filter(|&(next, _)| next == index && chunk.continues);
        let guess = || renderer.guess_start(&mut worker.disassembler, chunk);
        let from = known.map_or_else(guess, |(_, from)| from);
        let text = spare.unwrap_or_else(|| Text::with_capacity(chunks::USUAL_TEXT));
        (worker.number, from, render(worker, index, from, text))
    };
    threads::in_order(
        workers,
        (chunks.len(), Portion::of(renderer.target.family(), &options).run),
        produce,
        |worker, index, (owner, from, (mut rendered, mut text))| {
            let chunk = &chunks[index];
            if let Some(actual) = previous.filter(|&actual| chunk.continues && actual != from) {
                (rendered, text) = render(worker, index, actual, text);
            }
            (unknown, previous) = (unknown + rendered.unknown, Some(rendered.next));
            options.progress.inspect(|report| report(chunk.range.len()));
            let written = match options.colour && options.records.is_none() {
                true => out.write_all(&colour::paint(text.as_bytes(), layout)),
                false => out.write_all(text.as_bytes()),
            };
            lock(&desks[owner]).spare.push(text);
            written
        },
    )?;
    Ok(unknown)
}
