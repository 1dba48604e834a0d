//! Lines of instructions that simply follow each other. `AMD` says that they are AMD's and never nest.

use super::recent::{Identity, Length, Lengths, Lines, Recent, TEXT};
use super::{Code, Room, Run, Taken};
use crate::codec::{Printer, Recalled};
use crate::family::{Disassembler, Family};
use crate::listing::comment::{Comments, column};
use crate::listing::layout::{MAX_INDENT, own_margin};
use crate::spec::Word;

/// How many bytes early a line is fetched. Wrong lengths make that drift, so it is reset for each stretch.
const LOOKAHEAD: usize = 48;
const STRETCH: usize = 1024;

/// What the lines that are not recent need.
struct Source<'a, 't, const AMD: bool> {
    code: Code<'a>,
    comments: Comments,
    printer: &'a mut Printer<'t>,
    family: Family,
    context: u64,
}

/// The bits that nearly always settle the length. AMD's are the encoding and the first source.
#[inline(always)]
fn lead<const AMD: bool>(first: u64) -> u32 {
    first as u32 & if AMD { 0xff80_00ff } else { 0xffff }
}

/// The framing's only bit is the wave size.
#[inline(always)]
fn identity(first: u64, Length(lacking): Length, context: u64) -> Identity {
    Identity { bits: first << lacking, kind: lacking | (1 + context as u8) }
}

#[inline(always)]
fn limb_at(code: &[u8], offset: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*code.get(offset..)?.first_chunk()?))
}

#[inline(never)]
pub fn write<const AMD: bool>(run: &mut Run, disassembler: &mut Disassembler, recent: &mut Recent) {
    let (code, comments, context) = (run.code, run.comments, disassembler.context());
    let (family, depth) = if AMD { (Family::Amd, 0) } else { (disassembler.family(), code.depth) };
    let indent = (own_margin(family, 0) + 2 * usize::from(depth)).min(MAX_INDENT);
    let (lines, lengths) = (recent.lines.get_mut(), &mut *recent.lengths);
    let printer = disassembler.printer();
    let mut source = Source::<AMD> { code, comments, printer, family, context };
    while !run.offsets.is_empty() {
        let stop = run.offsets.end.min(run.offsets.start + STRETCH);
        let mut ahead = run.offsets.start + LOOKAHEAD;
        run.write(
            stop,
            #[inline(always)]
            |offset: usize, room: &mut Room| {
                if let Some(later) = limb_at(code.bytes, ahead) {
                    let length = lengths.guess(lead::<AMD>(later));
                    lines.prefetch(identity(later, length, context));
                    ahead += length.bytes();
                }
                room[..if AMD { indent } else { MAX_INDENT }].fill(b' ');
                let first = limb_at(code.bytes, offset)?;
                let length = lengths.guess(lead::<AMD>(first));
                let (identity, body) = (identity(first, length, context), &mut room[indent..]);
                let Some(len) = lines.recall(identity, body.first_chunk_mut()?) else {
                    return source.line((lines, lengths), offset, (room, indent));
                };
                body[TEXT..column(if AMD { Family::Amd } else { Family::Agx })].fill(b' ');
                let place = (offset, &u128::from(first).to_le_bytes(), length.bytes());
                let text = comments.write(family, place, room, indent + len)?;
                Some(Taken { code: length.bytes(), text })
            },
        );
        if run.offsets.start < stop {
            return;
        }
    }
}

impl<const AMD: bool> Source<'_, '_, AMD> {
    /// Writes the rest of a line that is not recent.
    #[inline(never)]
    fn line(
        &mut self,
        (lines, lengths): (&mut Lines, &mut Lengths),
        offset: usize,
        (room, indent): (&mut Room, usize),
    ) -> Option<Taken> {
        let (code, family) = (&self.code, if AMD { Family::Amd } else { self.family });
        let (rest, body) = (code.bytes.get(offset..)?, room[indent..].first_chunk_mut()?);
        let Word([first, second, third, _]) = Word::load(rest);
        let word = Word([first, second, third, self.context]);
        let Recalled { len, form, text_len, repeatable } =
            self.printer.recall(&word, code.address(offset), code.namer::<false>(), body)?;
        if len > rest.len().min(16) || !AMD && code.nests.get(form as usize) == Some(&true) {
            return None;
        }
        body[text_len..].get_mut(..if AMD { 64 } else { 80 })?.fill(b' ');
        let length = Length::of(len);
        lengths.learn(lead::<AMD>(first), length);
        if repeatable && length.bytes() == len {
            lines.remember(identity(first, length, self.context), body.first_chunk()?, text_len);
        }
        let place = (offset, &bytemuck::cast([first, second].map(u64::to_le)), len);
        Some(Taken {
            code: len,
            text: self.comments.write(family, place, room, indent + text_len)?,
        })
    }
}
