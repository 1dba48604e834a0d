//! The common case, kept tight: lines of our own layout with nothing to note beside them. Each framing has
//! a loop of its own, which stops at the first line that needs more.

mod itanium;
mod recent;
mod sass;
mod unframed;

use std::ops::Range;

use crate::codec::{Namer, RECALL_ROOM, Text};
use crate::family::itanium::BUNDLE_LEN;
use crate::family::{Disassembler, Family};
use crate::listing::comment::{COMMENT_ROOM, Comments};
use crate::listing::layout::{MAX_INDENT, local_name};
use crate::listing::offsets::Offsets;
pub use recent::Recent;

const LINE_ROOM: usize = MAX_INDENT + RECALL_ROOM + COMMENT_ROOM;
/// For a line, after the usual two of an Itanium bundle.
type Room = [u8; 256 + LINE_ROOM];
/// The text that is written between two checks for room.
const WINDOW: usize = 4096;

/// What lines are made from.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub bytes: &'a [u8],
    /// The address of `bytes`.
    pub base: u64,
    pub locals: &'a Offsets,
    pub depth: u8,
    /// By form: whether it changes the depth.
    pub nests: &'a [bool],
}

/// The lines that are still to be written.
struct Run<'a> {
    code: Code<'a>,
    comments: Comments,
    offsets: Range<usize>,
    /// The offset of the next local label to define, if it is among them.
    label: usize,
    out: &'a mut Text,
}

/// The bytes of code and of text that a line took.
struct Taken {
    code: usize,
    text: usize,
}

impl<'a> Code<'a> {
    /// Writes the lines at `offsets` up to one that needs more, with their local labels from `label` on.
    /// Gives where that line starts, and where to look for the next label.
    pub fn write(
        self,
        disassembler: &mut Disassembler,
        recent: &mut Recent,
        (offsets, label): (Range<usize>, usize),
        out: &mut Text,
    ) -> (usize, usize) {
        let comments = Comments::new(self.base, offsets.start);
        let end = offsets.end.min(comments.end());
        let mut run = Run { code: self, comments, offsets: offsets.start..end, label, out };
        match (disassembler.family(), self.nests.is_empty()) {
            (Family::Nvidia, true) => sass::write(&mut run, disassembler.printer()),
            (Family::Itanium, true) if self.locals.are_multiples_of(BUNDLE_LEN) => {
                itanium::write(&mut run, disassembler.printer(), recent)
            }
            (Family::Amd, true) => unframed::write::<true>(&mut run, disassembler, recent),
            (Family::Nvidia | Family::Itanium, _) => {}
            _ => unframed::write::<false>(&mut run, disassembler, recent),
        }
        (run.offsets.start, run.label)
    }

    #[inline(always)]
    fn address(&self, offset: usize) -> u64 {
        self.base.wrapping_add(offset as u64)
    }

    /// Names the addresses that have a local label.
    #[inline(always)]
    fn namer<const QUOTED: bool>(&self) -> impl Namer {
        move |address: u64, room: &mut _| {
            let offset = usize::try_from(address.wrapping_sub(self.base)).ok()?;
            self.locals.has(offset).then(|| local_name(address, QUOTED, room))
        }
    }
}

impl Run<'_> {
    /// Writes labels and lines up to `stop`, or until `line` gives up.
    #[inline(always)]
    fn write(&mut self, stop: usize, mut line: impl FnMut(usize, &mut Room) -> Option<Taken>) {
        let mut offset = self.offsets.start;
        while offset < stop && offset <= self.label {
            if offset == self.label {
                self.define_label();
            }
            let (until, window) =
                (stop.min(self.label), self.out.room::<{ WINDOW + size_of::<Room>() }>());
            let (mut written, mut stuck) = (0, false);
            while offset < until
                && written < WINDOW
                && let Some(room) = window[written..].first_chunk_mut()
            {
                let Some(Taken { code, text }) = line(offset, room) else {
                    stuck = true;
                    break;
                };
                (offset, written) = (offset + code, written + text);
            }
            self.out.advance(written);
            if stuck {
                break;
            }
        }
        self.offsets.start = offset;
    }

    #[inline(always)]
    fn define_label(&mut self) {
        let (room, end) = (self.out.room::<40>(), self.offsets.end);
        let address = self.code.address(self.label);
        let len = room.first_chunk_mut().map_or(0, |room| local_name(address, false, room));
        room[len..][..2].copy_from_slice(b":\n");
        self.out.advance(len + 2);
        self.label = self.code.locals.first(self.label + 1..end).unwrap_or(end);
    }
}
