//! SASS lines: a control code, and the text from a stencil.

use super::{Room, Run, Taken};
use crate::codec::{Found, Printer, Stencils};
use crate::family::{Family, nvidia};
use crate::listing::layout::own_margin;

const LEN: usize = 16;
/// Stencils are found for this many instructions at a time, so that both loops are tight.
const BATCH: usize = 128;
const MARGIN: usize = own_margin(Family::Nvidia, 0);
const BODY: usize = MARGIN + nvidia::CONTROL_LEN;

pub fn write(run: &mut Run, printer: &mut Printer) {
    let mut found = [Found::default(); BATCH];
    while !run.offsets.is_empty() {
        let (start, count) = (run.offsets.start, run.offsets.len().div_ceil(LEN).min(BATCH));
        let (instructions, _) = run.code.bytes[start..].as_chunks();
        let (stencils, found) =
            printer.find_stencils(instructions, nvidia::lead, &mut found[..count]);
        write_found(run, stencils, instructions, found);
        if run.offsets.start < start + LEN * count {
            return;
        }
    }
}

#[inline(never)]
fn write_found(run: &mut Run, stencils: &Stencils, instructions: &[[u8; LEN]], found: &[Found]) {
    let (code, comments) = (run.code, run.comments);
    let stop = run.offsets.end.min(run.offsets.start + LEN * found.len());
    let (mut found, print) =
        (instructions.iter().zip(found), stencils.printer(code.namer::<true>()));
    run.write(
        stop,
        #[inline(always)]
        |offset: usize, room: &mut Room| {
            let (bytes, &found) = found.next()?;
            let (start, body) = room.split_first_chunk_mut::<BODY>()?;
            start[..MARGIN].fill(b' ');
            nvidia::write_control(u128::from_le_bytes(*bytes), start.last_chunk_mut()?);
            let len = print(bytes, found, code.address(offset), body.first_chunk_mut()?)?;
            body[len..][..64].fill(b' ');
            body[len + 1] = b';';
            let text =
                comments.write(Family::Nvidia, (offset, bytes, LEN), room, BODY + len + 2)?;
            Some(Taken { code: LEN, text })
        },
    );
}
