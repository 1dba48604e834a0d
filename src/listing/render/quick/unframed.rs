//! Lines of instructions that simply follow each other. `AMD` says that they are AMD's and never nest.

use std::num::NonZeroU8;

use super::recent::{Identity, Lengths, Lines, Recent};
use super::{Code, Room, Run, Taken};
use crate::codec::{Printer, RECALL_ROOM};
use crate::family::{Disassembler, Family};
use crate::listing::layout::{MAX_INDENT, own_margin};
use crate::spec::{MAX_LEN, Word, low_mask};

/// How many bytes early a line is fetched. Wrong lengths make that drift, so it is reset for each stretch.
const LOOKAHEAD: usize = 48;
const STRETCH: usize = 1024;

struct Source<'a, 't, const AMD: bool> {
    code: Code<'a>,
    printer: &'a mut Printer<'t>,
    context: u64,
}

/// The bits that nearly always settle the length. AMD's are the encoding and the first source.
#[inline(always)]
fn lead<const AMD: bool>(first: u64) -> u32 {
    first as u32 & if AMD { 0xff80_00ff } else { 0xffff }
}

#[inline(always)]
fn identity(first: u64, len: usize, context: u64) -> Identity {
    static MASKS: [u64; 9] = {
        let (mut all, mut len) = ([0; 9], 0);
        while len < all.len() {
            all[len] = low_mask(8 * len as u32);
            len += 1;
        }
        all
    };
    Identity { bits: first & MASKS[len], kind: ((context as u32) << 8) + len as u32 }
}

#[inline(never)]
pub fn write<const AMD: bool>(run: &mut Run, disassembler: &mut Disassembler, recent: &mut Recent) {
    let (code, comments, context) = (run.code, run.comments, disassembler.context());
    let (family, depth) = if AMD { (Family::Amd, 0) } else { (disassembler.family(), code.depth) };
    let indent = (own_margin(family, 0) + 2 * usize::from(depth)).min(MAX_INDENT);
    let (lines, lengths) = (recent.lines.get_mut(), &mut *recent.lengths);
    let mut source = Source::<AMD> { code, printer: disassembler.printer(), context };
    while !run.offsets.is_empty() {
        let stop = run.offsets.end.min(run.offsets.start + STRETCH);
        let mut ahead = run.offsets.start + LOOKAHEAD;
        run.write(
            stop,
            #[inline(always)]
            |offset: usize, room: &mut Room| {
                if let Some(&later) = code.bytes.get(ahead..ahead + 8).and_then(<[u8]>::first_chunk)
                {
                    let later = u64::from_le_bytes(later);
                    let len = lengths.guess(lead::<AMD>(later));
                    lines.prefetch(identity(later, len, context));
                    ahead += len;
                }
                let bytes: &[u8; 16] = code.bytes.get(offset..)?.first_chunk()?;
                let first = u64::from_le_bytes(*bytes.first_chunk()?);
                let len = lengths.guess(lead::<AMD>(first));
                room[..if AMD { indent } else { MAX_INDENT }].fill(b' ');
                let body = &mut room[indent..];
                let (len, text) =
                    match lines.recall(identity(first, len, context), body.first_chunk_mut()?) {
                        Some(text) => (len, text),
                        None => {
                            let (len, text) =
                                source.print(lines, lengths, offset, body.first_chunk_mut()?)?;
                            (len.get().into(), text.into())
                        }
                    };
                let text = comments.write(family, (offset, bytes, len), room, indent + text)?;
                Some(Taken { code: len, text })
            },
        );
        if run.offsets.start < stop {
            return;
        }
    }
}

impl<const AMD: bool> Source<'_, '_, AMD> {
    /// Writes the text of an instruction that is not recent. Gives its length and that of the text.
    #[inline(never)]
    fn print(
        &mut self,
        lines: &mut Lines,
        lengths: &mut Lengths,
        offset: usize,
        room: &mut [u8; RECALL_ROOM],
    ) -> Option<(NonZeroU8, u16)> {
        let Word([first, second, third, _]) =
            Word::load(self.code.bytes.get(offset..)?.first_chunk::<MAX_LEN>()?);
        let word = Word([first, second, third, self.context]);
        let recalled = self.printer.recall(
            &word,
            self.code.address(offset),
            self.code.namer::<false>(),
            room,
        )?;
        if recalled.len > 16 || !AMD && self.code.nests.get(recalled.form as usize) == Some(&true) {
            return None;
        }
        lengths.learn(lead::<AMD>(first), recalled.len);
        if recalled.repeatable && recalled.len <= 8 {
            lines.remember(
                identity(first, recalled.len, self.context),
                room.first_chunk()?,
                recalled.text_len,
            );
        }
        Some((NonZeroU8::new(recalled.len as u8)?, recalled.text_len as u16))
    }
}
