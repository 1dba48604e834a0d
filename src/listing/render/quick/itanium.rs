//! Itanium lines: a slot each, with the template before the first and any stop after it.

use super::recent::{Copied, Lines, Recent, TEXT};
use super::{Code, LINE_ROOM, Room, Run, Taken};
use crate::codec::{Identity, Printer, RECALL_ROOM, Recalled};
use crate::family::Family;
use crate::family::itanium::{BUNDLE_LEN, Bundle, Unit, slot_start};
use crate::listing::comment::Comments;
use crate::listing::layout::own_margin;
use crate::spec::Word;

/// Lines are fetched for this many bytes of code at a time, while half as many are still to be written.
const FETCHED: usize = 256;
const BODY: usize = own_margin(Family::Itanium, slot_start(1));

/// What the lines that are not recent need.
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
    let (mut fetched, last) =
        (run.offsets.start / BUNDLE_LEN, run.offsets.end / BUNDLE_LEN * BUNDLE_LEN);
    while run.offsets.start < last && run.offsets.start.is_multiple_of(BUNDLE_LEN) {
        let stop = last.min(run.offsets.start + FETCHED);
        let end = bundles.len().min((stop + FETCHED / 2) / BUNDLE_LEN);
        for bundle in bundles[fetched..end].iter().filter_map(|bytes| Bundle::read(bytes)) {
            (0..3).for_each(|slot| lines.prefetch(identity(bundle, slot)));
        }
        fetched = end;
        run.write(
            stop,
            #[inline(always)]
            |offset: usize, room: &mut Room| {
                let bytes = code
                    .bytes
                    .get(offset..)?
                    .first_chunk()
                    .filter(|_| offset.is_multiple_of(BUNDLE_LEN))?;
                let (bundle, mut taken) = ((&comments, offset, bytes), Taken { code: 0, text: 0 });
                source.slot::<0>(lines, bundle, room, &mut taken)?;
                if source.slot::<1>(lines, bundle, room, &mut taken).is_some()
                    && taken.code < BUNDLE_LEN
                {
                    source.slot::<2>(lines, bundle, room, &mut taken);
                }
                Some(taken)
            },
        );
        if run.offsets.start < stop {
            return;
        }
    }
}

impl Source<'_, '_> {
    /// Adds a slot's line to what is `taken` of the bundle at `offset`.
    #[inline(always)]
    fn slot<const SLOT: usize>(
        &mut self,
        lines: &mut Lines,
        (comments, offset, bytes): (&Comments, usize, &[u8; BUNDLE_LEN]),
        room: &mut Room,
        taken: &mut Taken,
    ) -> Option<()> {
        let room: &mut [u8; LINE_ROOM] = room.get_mut(taken.text..)?.first_chunk_mut()?;
        let bundle = Bundle::read(bytes)?;
        let template = bundle.template();
        room[..16].fill(b' ');
        if SLOT == 0 {
            room[own_margin(Family::Itanium, 0)..][..8].copy_from_slice(&template.opening());
        }
        let (identity, body) = (identity(bundle, SLOT), &mut room[BODY..]);
        let (len, next) = match lines.recall(identity, body.first_chunk_mut()?) {
            Some(Copied::Whole(len)) => (len, SLOT + 1),
            _ => {
                let instruction = (&bundle.word(SLOT), offset);
                let len = self.print(lines, identity, instruction, body.first_chunk_mut()?)?;
                (len, template.unit(SLOT).after(SLOT))
            }
        };
        let stops = template.stops_after(next - 1);
        body.get_mut(len..len + 2)?.copy_from_slice(if stops { b";;" } else { b"  " });
        let place = (offset + slot_start(SLOT), bytes, if SLOT == 0 { BUNDLE_LEN } else { 0 });
        let text =
            comments.write(Family::Itanium, place, room, BODY + len + 2 * usize::from(stops))?;
        *taken = Taken { code: slot_start(next), text: taken.text + text };
        Some(())
    }

    /// Writes and pads the text of an instruction that is not recent, and gives its length.
    #[inline(never)]
    fn print(
        &mut self,
        lines: &mut Lines,
        identity: Identity,
        (word, bundle): (&Word, usize),
        room: &mut [u8; RECALL_ROOM],
    ) -> Option<usize> {
        let (unit, address) = (word.0[3], self.code.address(bundle));
        let Recalled { len, text_len, repeatable, .. } =
            self.printer.recall(word, address, self.code.namer::<false>(), room)?;
        if len > BUNDLE_LEN || unit == Unit::Reserved as u64 {
            return None;
        }
        room[text_len..].first_chunk_mut::<TEXT>()?.fill(b' ');
        if repeatable && unit != Unit::X as u64 {
            lines.remember(identity, room.first_chunk()?, text_len);
        }
        Some(text_len)
    }
}
