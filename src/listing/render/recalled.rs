//! The common case, kept tight: lines of our own layout whose text the printer has at hand.

use std::ops::RangeInclusive;

use crate::codec::Text;
use crate::family::itanium::BUNDLE_LEN;
use crate::family::{Disassembler, Family, RECALL_ROOM};
use crate::listing::layout::{COMMENT_ROOM, Comment, MAX_INDENT, Width, local_name, own_margin};
use crate::listing::offsets::Offsets;

/// How many bytes early the printer hears of an instruction. The most is a multiple of 16.
const LOOKAHEAD: RangeInclusive<usize> = 24..=64;
const LINE_ROOM: usize = MAX_INDENT + RECALL_ROOM + COMMENT_ROOM;

/// Says at compile time which family's lines a loop writes. [`Family::Plain`] is for any that may nest.
pub trait Framing: Fn() -> Family + Copy {}

impl<F: Fn() -> Family + Copy> Framing for F {}

#[derive(Clone, Copy)]
pub struct Lines<'a> {
    pub code: &'a [u8],
    /// The address of `code`.
    pub base: u64,
    pub locals: &'a Offsets,
    pub depth: u8,
    /// By form: whether it changes the depth.
    pub nests: &'a [bool],
}

impl Lines<'_> {
    /// Writes the lines from `offset` until `stop` or one that needs more, and gives where that one starts.
    /// `label` is the offset of the next local label to define, or `stop` if that comes first.
    #[inline(never)]
    pub fn write(
        &self,
        framing: impl Framing,
        disassembler: &mut Disassembler,
        (mut offset, stop): (usize, usize),
        label: &mut usize,
        out: &mut Text,
    ) -> usize {
        let width = Width::of(self.base.wrapping_add(offset as u64));
        let even = width.reach(self.base.wrapping_add(offset as u64));
        let stop = stop.min(offset.saturating_add(even));
        let mut ahead = offset;
        loop {
            out.reserve(4 * LINE_ROOM);
            let until = stop.min(*label);
            let (end, written) =
                self.fill(framing(), disassembler, (offset, until), &mut ahead, width, out.spare());
            out.advance(written);
            offset = end;
            if offset == *label && offset < stop {
                let room = out.room::<40>();
                let address = self.base.wrapping_add(offset as u64);
                let len = room.first_chunk_mut().map_or(0, |room| local_name(address, false, room));
                room[len..][..2].copy_from_slice(b":\n");
                out.advance(len + 2);
                *label = self.locals.first(offset + 1..stop).unwrap_or(stop);
            } else if offset >= until || out.spare().len() >= LINE_ROOM {
                return offset;
            }
        }
    }

    /// Writes lines while they fit. Gives the next one's offset, and the bytes written.
    #[inline(always)]
    fn fill(
        &self,
        family: Family,
        disassembler: &mut Disassembler,
        (mut offset, stop): (usize, usize),
        ahead: &mut usize,
        width: Width,
        out: &mut [u8],
    ) -> (usize, usize) {
        let Lines { code, base, locals, .. } = *self;
        let name = |address: u64, room: &mut _| {
            let offset = usize::try_from(address.wrapping_sub(base)).ok()?;
            locals.has(offset).then(|| local_name(address, family == Family::Nvidia, room))
        };
        let nested = family == Family::Plain;
        let column = Comment::column(if nested { disassembler.family() } else { family });
        let mut written = 0;
        while offset < stop
            && let Some(room) =
                out.get_mut(written..).and_then(<[u8]>::first_chunk_mut::<LINE_ROOM>)
        {
            if matches!(family, Family::Nvidia | Family::Itanium) {
                disassembler.foresee(family, code, offset + LOOKAHEAD.end());
            } else {
                *ahead = disassembler.foresee(
                    family,
                    code,
                    (*ahead).clamp(offset + LOOKAHEAD.start(), offset + LOOKAHEAD.end()),
                );
            }
            let indent = match nested {
                true => (own_margin(family, offset) + 2 * usize::from(self.depth)).min(MAX_INDENT),
                false => own_margin(family, offset),
            };
            room[..if nested { MAX_INDENT } else { 16 }].fill(b' ');
            let Some(text) = room[indent..].first_chunk_mut() else { break };
            let Some(recalled) = disassembler.recall(family, (code, offset, base), name, text)
            else {
                break;
            };
            let Some(&bytes) = code[offset..].first_chunk() else { break };
            if nested && self.nests.get(recalled.form as usize) == Some(&true) {
                break;
            }
            let shown = match family {
                Family::Itanium if offset.is_multiple_of(BUNDLE_LEN) => BUNDLE_LEN,
                Family::Itanium => 0,
                Family::Nvidia if recalled.len == bytes.len() => bytes.len(),
                _ if (1..=bytes.len()).contains(&recalled.len) && family != Family::Nvidia => {
                    recalled.len
                }
                _ => break,
            };
            let address = base.wrapping_add(offset as u64);
            let comment = Comment { column, semicolon: family == Family::Nvidia, address };
            let end = indent + recalled.text_len;
            let Some(rest) = room[end..].first_chunk_mut() else { break };
            written += end + comment.write((end, width), bytes, shown, rest);
            offset += recalled.len;
        }
        (offset, written)
    }
}
