//! Itanium lines: a slot each, with the template before the first and any stop after it.

use super::recent::{Identity, Lines, Recent};
use super::{Code, Room, Run, Taken};
use crate::codec::{Printer, RECALL_ROOM};
use crate::family::Family;
use crate::family::itanium::{BUNDLE_LEN, Bundle, Unit, slot_start};
use crate::listing::comment::Comments;
use crate::listing::layout::own_margin;
use crate::spec::Word;

/// Lines are fetched for this many bytes of code at a time, while half as many are still to be written.
const FETCHED: usize = 256;
const BODY: usize = own_margin(Family::Itanium, slot_start(1));

struct Source<'a, 't> {
    code: Code<'a>,
    printer: &'a mut Printer<'t>,
}

/// Of an instruction that takes one slot.
#[inline(always)]
fn identity(bundle: Bundle, slot: usize) -> Identity {
    Identity {
        bits: (bundle.slot(slot) as u64) << 3 | bundle.template().unit(slot) as u64,
        kind: 1,
    }
}

#[inline(never)]
pub fn write(run: &mut Run, printer: &mut Printer, recent: &mut Recent) {
    let (code, comments, lines) = (run.code, run.comments, recent.lines.get_mut());
    let mut source = Source { code, printer };
    let (bundles, _) = code.bytes.as_chunks::<BUNDLE_LEN>();
    let mut fetched = run.offsets.start / BUNDLE_LEN;
    while !run.offsets.is_empty() {
        let stop = run.offsets.end.min(run.offsets.start + FETCHED);
        let end = bundles.len().min((stop + FETCHED / 2) / BUNDLE_LEN);
        for bundle in bundles[fetched..end].iter().filter_map(|bytes| Bundle::read(bytes)) {
            (0..3).for_each(|slot| lines.prefetch(identity(bundle, slot)));
        }
        fetched = end;
        run.write(
            stop,
            #[inline(always)]
            |offset: usize, room: &mut Room| {
                let line = (&comments, offset, bundles.get(offset / BUNDLE_LEN)?);
                match offset % BUNDLE_LEN {
                    0 => source.slot::<0>(lines, line, room),
                    at if at == slot_start(1) => source.slot::<1>(lines, line, room),
                    _ => source.slot::<2>(lines, line, room),
                }
            },
        );
        if run.offsets.start < stop {
            return;
        }
    }
}

impl Source<'_, '_> {
    #[inline(always)]
    fn slot<const SLOT: usize>(
        &mut self,
        lines: &mut Lines,
        (comments, offset, bytes): (&Comments, usize, &[u8; BUNDLE_LEN]),
        room: &mut Room,
    ) -> Option<Taken> {
        let bundle = Bundle::read(bytes)?;
        let template = bundle.template();
        room[..16].fill(b' ');
        if SLOT == 0 {
            room[own_margin(Family::Itanium, 0)..][..8].copy_from_slice(&template.opening());
        }
        let body = &mut room[BODY..];
        let (len, next) = match lines.recall(identity(bundle, SLOT), body.first_chunk_mut()?) {
            Some(len) => (len, SLOT + 1),
            None => {
                let len = self.print::<SLOT>(lines, bundle, offset, body.first_chunk_mut()?)?;
                (len, template.unit(SLOT).after(SLOT))
            }
        };
        body.get_mut(len..len + 2)?.copy_from_slice(b";;");
        let end = BODY + len + 2 * usize::from(template.stops_after(next - 1));
        let shown = if SLOT == 0 { BUNDLE_LEN } else { 0 };
        let text = comments.write(Family::Itanium, (offset, bytes, shown), room, end)?;
        Some(Taken { code: slot_start(next) - offset % BUNDLE_LEN, text })
    }

    #[inline(always)]
    fn print<const SLOT: usize>(
        &mut self,
        lines: &mut Lines,
        bundle: Bundle,
        offset: usize,
        room: &mut [u8; RECALL_ROOM],
    ) -> Option<usize> {
        let unit = Some(bundle.template().unit(SLOT)).filter(|&unit| unit != Unit::Reserved)?;
        let (len, repeatable) =
            self.recall(&bundle.word(SLOT), offset - offset % BUNDLE_LEN, room)?;
        if repeatable && unit != Unit::X {
            lines.remember(identity(bundle, SLOT), room.first_chunk()?, len);
        }
        Some(len)
    }

    /// Writes the text of an instruction that is not recent. Gives its length, and whether to remember it.
    #[inline(never)]
    fn recall(
        &mut self,
        word: &Word,
        bundle: usize,
        room: &mut [u8; RECALL_ROOM],
    ) -> Option<(usize, bool)> {
        let recalled = self.printer.recall(
            word,
            self.code.address(bundle),
            self.code.namer::<false>(),
            room,
        )?;
        (recalled.len <= BUNDLE_LEN).then_some((recalled.text_len, recalled.repeatable))
    }
}
