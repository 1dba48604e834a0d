//! Lines of instructions that simply follow each other. `AMD` says that they are AMD's and never nest.

use prefetch_index::prefetch_index;

use super::recent::{Copied, Lines, Recent, TEXT};
use super::{Code, Room, Run, Taken};
use crate::codec::{FinalLabel, Length, Lengths, Printer, Recalled};
use crate::family::{Disassembler, Family};
use crate::listing::comment::{Comments, column};
use crate::listing::layout::{MAX_INDENT, own_margin};
use crate::spec::Word;

/// How many bytes early a line is fetched. Wrong lengths make that drift, so it is checked for each stretch.
const LOOKAHEAD: usize = 128;
const STRETCH: usize = 1024;
const CACHE_LINE: usize = 64;

/// What the lines that are not recent need.
struct Source<'a, 't, const AMD: bool> {
    code: Code<'a>,
    comments: Comments,
    printer: &'a mut Printer<'t>,
    family: Family,
    context: u64,
}

#[inline(always)]
fn lead<const AMD: bool>(first: u64) -> u32 {
    first as u32 & if AMD { Family::Amd } else { Family::Agx }.framing().length_bits
}

#[inline(always)]
fn limb_at(code: &[u8], offset: usize) -> Option<u64> {
    let Some(&limb) = code.get(offset..).and_then(<[u8]>::first_chunk) else {
        std::hint::cold_path();
        return None;
    };
    Some(u64::from_le_bytes(limb))
}

/// Fetches the line of the instruction at `offset`, and gives the offset of the next.
#[inline(always)]
fn fetch<const AMD: bool>(
    (lines, lengths): (&Lines, &Lengths),
    code: &[u8],
    offset: usize,
    context: u64,
) -> Option<usize> {
    let first = limb_at(code, offset)?;
    let length = lengths.guess(lead::<AMD>(first));
    lines.prefetch(length.identity(first, context));
    Some(offset + length.bytes())
}

/// Fetches the lines from `ahead` to the lookahead of a stretch that begins at `start`, and the next stretch's
/// code. Gives the new `ahead`.
#[inline(always)]
fn head_start(
    recent: (&Lines, &Lengths),
    code: &[u8],
    (start, ahead): (usize, usize),
    context: u64,
) -> usize {
    let mut ahead = ahead.min(start + 2 * LOOKAHEAD);
    while ahead < start + LOOKAHEAD
        && let Some(next) = fetch::<true>(recent, code, ahead, context)
    {
        ahead = next;
    }
    let coming = code.get(start + STRETCH + LOOKAHEAD..).unwrap_or_default();
    (0..STRETCH.min(coming.len())).step_by(CACHE_LINE).for_each(|at| prefetch_index(coming, at));
    ahead
}

#[inline(never)]
pub fn write<const AMD: bool>(run: &mut Run, disassembler: &mut Disassembler, recent: &mut Recent) {
    let (code, comments, context) = (run.code, run.comments, disassembler.context());
    let (family, depth) = if AMD { (Family::Amd, 0) } else { (disassembler.family(), code.depth) };
    let indent = (own_margin(family, 0) + 2 * usize::from(depth)).min(MAX_INDENT);
    let (lines, lengths) = (recent.lines.get_mut(), &mut *recent.lengths);
    let printer = disassembler.printer();
    let mut source = Source::<AMD> { code, comments, printer, family, context };
    let mut ahead = run.offsets.start;
    while !run.offsets.is_empty() {
        let stop = run.offsets.end.min(run.offsets.start + STRETCH);
        // Code that nests leaves this loop every few lines, too soon to gain from a head start.
        ahead = match AMD {
            true => head_start((lines, lengths), code.bytes, (run.offsets.start, ahead), context),
            false => run.offsets.start + LOOKAHEAD / 2,
        };
        run.write(
            stop,
            #[inline(always)]
            |offset: usize, room: &mut Room| {
                ahead = fetch::<AMD>((lines, lengths), code.bytes, ahead, context).unwrap_or(ahead);
                room[..if AMD { indent } else { MAX_INDENT }].fill(b' ');
                let first = limb_at(code.bytes, offset)?;
                let length = lengths.guess(lead::<AMD>(first));
                let (identity, body) = (length.identity(first, context), &mut room[indent..]);
                let len = match lines.recall(identity, body.first_chunk_mut()?) {
                    Some(Copied::Whole(len)) => len,
                    Some(Copied::Branch(label)) => {
                        source.finish_branch(offset, label, body.first_chunk_mut()?)?.min(TEXT)
                    }
                    None => return source.line((lines, lengths), offset, (room, indent)),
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
    /// Adds the label and the padding to a recent branch's text, and gives its length.
    #[inline(never)]
    fn finish_branch(
        &self,
        offset: usize,
        label: FinalLabel,
        text: &mut [u8; 3 * TEXT],
    ) -> Option<usize> {
        let (start, target) =
            (label.start.min(TEXT), self.code.address(offset).wrapping_add_signed(label.distance));
        let len = start + self.code.namer::<false>()(target, text[start..].first_chunk_mut()?)?;
        text[len..].first_chunk_mut::<TEXT>()?.fill(b' ');
        Some(len).filter(|&len| len <= TEXT)
    }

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
        let Recalled { len, form, text_len, repeatable, label } =
            self.printer.replay(&word, code.address(offset), code.namer::<false>(), body)?;
        if len > rest.len().min(16) || !AMD && code.nests.get(form as usize) == Some(&true) {
            return None;
        }
        body[text_len..].get_mut(..if AMD { 64 } else { 80 })?.fill(b' ');
        let length = Length::of(len);
        lengths.learn(lead::<AMD>(first), length);
        let (identity, text) = (length.identity(first, self.context), body.first_chunk()?);
        match label {
            _ if length.bytes() != len => {}
            Some(label) => lines.remember_branch(identity, text, label),
            None if repeatable => lines.remember(identity, text, text_len),
            None => {}
        }
        let place = (offset, &bytemuck::cast([first, second].map(u64::to_le)), len);
        Some(Taken {
            code: len,
            text: self.comments.write(family, place, room, indent + text_len)?,
        })
    }
}
