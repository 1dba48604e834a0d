//! SASS control codes, in CuAssembler's spelling: `[B0-----:R-:W2:Y:S04]`.

use super::encoder::within;
use crate::codec::{EncodeError, Parser, Scope, Syntax, Text, Trace};
use crate::spec::tables::Tables;
use crate::spec::{Cube, Word, low_mask};

const LOW_BIT: u32 = 105;
const WIDTH: u32 = 17;
const NO_BARRIER: u64 = 7;
/// The length of a control code's text and the space after it.
pub const CONTROL_LEN: usize = 22;

/// The values of the stall count and the yield bit that most instructions may have, as bits: any stall with
/// a yield, and 1 to 11 without.
pub const USUAL_PACES: u32 = 0x0ffe_ffff;

/// The bits of the `.reuse` flags.
pub const REUSE_BITS: u128 = 0xf << 122;

/// A target's name without the letter by which NVIDIA tells how portable the code is: `sm_90` for `sm_90a`.
pub fn chip(target: &str) -> &str {
    if target.starts_with("sm_") { target.trim_end_matches(['a', 'f']) } else { target }
}

/// 90 for `sm_90a`.
pub fn sm_number(target: &str) -> Option<u8> {
    chip(target).strip_prefix("sm_")?.parse().ok()
}

/// The control codes that an instruction may have.
#[derive(Clone, Copy)]
pub struct ControlLimits {
    pub may_write: bool,
    pub may_read: bool,
    paces: u32,
}

impl Default for ControlLimits {
    fn default() -> ControlLimits {
        ControlLimits::of(|_| None)
    }
}

impl ControlLimits {
    pub fn of<'t>(tag: impl Fn(&str) -> Option<&'t str>) -> ControlLimits {
        let paces =
            tag("paces").and_then(|hex| u32::from_str_radix(hex.strip_prefix("0x")?, 16).ok());
        ControlLimits {
            may_write: tag("no-write-barrier").is_none(),
            may_read: tag("no-read-barrier").is_none(),
            paces: paces.unwrap_or(USUAL_PACES),
        }
    }

    pub fn allows(self, stall: u8, yields: bool) -> bool {
        self.paces >> (stall | u8::from(!yields) << 4) & 1 == 1
    }

    /// The legal stall and yield flag that are nearest to these, and no quicker. A stall of 0 is the slowest.
    pub fn nearest(self, stall: u8, yields: bool) -> (u8, bool) {
        let slower = (stall..16).filter(|_| stall > 0).chain([0]);
        let mut paces =
            slower.chain((1..16).rev()).flat_map(|stall| [(stall, yields), (stall, !yields)]);
        paces.find(|&(stall, yields)| self.allows(stall, yields)).unwrap_or((stall, yields))
    }
}

/// A field of the control code.
pub struct ControlField {
    pub name: &'static str,
    pub low: u32,
    pub width: u32,
    pub about: &'static str,
}

/// In the order of their text.
pub const CONTROL_FIELDS: [ControlField; 5] = [
    ControlField { name: "wait", low: 116, width: 6, about: "barriers to wait for" },
    ControlField {
        name: "read",
        low: 113,
        width: 3,
        about: "barrier held until the sources are read",
    },
    ControlField {
        name: "write",
        low: 110,
        width: 3,
        about: "barrier held until the result is written",
    },
    ControlField { name: "Y", low: 109, width: 1, about: "when clear, yield to another warp" },
    ControlField { name: "stall", low: 105, width: 4, about: "cycles before the next instruction" },
];

/// When a SASS instruction issues, and what it waits for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Control {
    /// Cycles before the next instruction, 0 to 15.
    pub stall: u8,
    /// Whether another warp may issue next.
    pub yields: bool,
    /// The barrier that is released once its results are written.
    pub write: Option<u8>,
    /// The barrier that is released once its operands are read.
    pub read: Option<u8>,
    /// The barriers that it waits for, as bits.
    pub wait: u8,
}

impl Control {
    #[inline]
    pub(crate) fn of(word: &Word) -> Control {
        let bits = word.get(LOW_BIT, WIDTH);
        let barrier = |low: u32| {
            Some(bits >> low & 7)
                .filter(|&barrier| barrier != NO_BARRIER)
                .map(|barrier| barrier as u8)
        };
        Control {
            stall: bits as u8 & 15,
            yields: bits & 16 == 0,
            write: barrier(5),
            read: barrier(8),
            wait: (bits >> 11) as u8,
        }
    }

    pub(crate) fn cube(self) -> Cube {
        let barrier = |barrier: Option<u8>| barrier.map_or(NO_BARRIER, u64::from);
        let pace = u64::from(self.stall) | u64::from(!self.yields) << 4;
        Cube::field(
            LOW_BIT,
            WIDTH,
            pace | barrier(self.write) << 5 | barrier(self.read) << 8 | u64::from(self.wait) << 11,
        )
    }

    /// The instruction with this as its control code.
    pub(crate) fn put_in(self, instruction: u128) -> u128 {
        let bits = u128::from(self.cube().value.0[1]) << 64;
        instruction & !(u128::from(low_mask(WIDTH)) << LOW_BIT) | bits
    }

    /// Reads a control code at the start of `text`, and gives its length.
    fn parse(text: &str) -> Option<(Control, usize)> {
        let (code, _) = text.strip_prefix('[')?.split_once(']')?;
        let mut fields = code.split(':').map(|field| field.trim().as_bytes());
        let mut field = |letter: u8| {
            fields
                .next()?
                .split_first()
                .filter(|(first, _)| first.eq_ignore_ascii_case(&letter))
                .map(|(_, rest)| rest)
        };
        let barrier = |text: &[u8]| match text {
            b"-" => Some(None),
            &[digit @ b'0'..=b'6'] => Some(Some(digit - b'0')),
            _ => None,
        };
        let waits = <[u8; 6]>::try_from(field(b'B')?).ok()?;
        let wait = (0..6).zip(waits).try_fold(0, |wait, (index, byte)| match byte {
            b'-' => Some(wait),
            digit => (digit == b'0' + index).then_some(wait | 1 << index),
        })?;
        let (read, write) = (barrier(field(b'R')?)?, barrier(field(b'W')?)?);
        let yields = match fields.next()? {
            b"Y" | b"y" => true,
            b"-" => false,
            _ => return None,
        };
        let [b'S' | b's', digits @ ..] = fields.next()? else { return None };
        let stall = std::str::from_utf8(digits).ok()?.parse().ok().filter(|&stall| stall < 16)?;
        fields
            .next()
            .is_none()
            .then_some((Control { stall, yields, write, read, wait }, code.len() + 2))
    }
}

impl std::fmt::Display for Control {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut text = [0; CONTROL_LEN];
        write_control(self.put_in(0), &mut text);
        f.write_str(String::from_utf8_lossy(&text).trim_end())
    }
}

/// Appends a word's control code and a space.
#[inline]
pub fn print_control(word: &Word, out: &mut Text) {
    write_control(u128::from(word.0[1]) << 64, out.room());
    out.advance(CONTROL_LEN);
}

/// The opcode and the bit that extends it, which nearly always settle an instruction's form.
#[inline(always)]
pub fn lead(instruction: u128) -> usize {
    (instruction as usize & 0xfff) << 1 | (instruction >> 91) as usize & 1
}

/// Writes an instruction's control code and a space.
#[inline(always)]
pub fn write_control(instruction: u128, text: &mut [u8; CONTROL_LEN]) {
    static WAITS: [[u8; 8]; 64] = {
        let (mut all, mut at) = ([*b"[B------"; 64], 0);
        while at < 64 * 6 {
            if (at / 6) >> (at % 6) & 1 == 1 {
                all[at / 6][2 + at % 6] = b'0' + (at % 6) as u8;
            }
            at += 1;
        }
        all
    };
    static OTHERS: [[u8; 16]; 1 << 11] = {
        let (mut all, mut at) = ([*b"--:R-:W-:Y:S00] "; 1 << 11], 0);
        while at < all.len() {
            (all[at][4], all[at][7]) = (b"0123456-"[at >> 8], b"0123456-"[at >> 5 & 7]);
            all[at][9] = b"Y-"[at >> 4 & 1];
            (all[at][12], all[at][13]) = (b'0' + at as u8 % 16 / 10, b'0' + at as u8 % 16 % 10);
            at += 1;
        }
        all
    };
    let bits = ((instruction >> LOW_BIT) as u64 & low_mask(WIDTH)) as usize;
    text[6..].copy_from_slice(&OTHERS[bits % OTHERS.len()]);
    text[..8].copy_from_slice(&WAITS[bits >> 11]);
}

/// Encodes an instruction with or without a control code and a final `;`.
pub(super) fn encode(
    parser: &mut Parser,
    tables: &Tables,
    text: &str,
    address: u64,
    scope: &dyn Scope,
) -> Result<crate::codec::Encoded, EncodeError> {
    let end = text.trim_end().trim_end_matches(';').len();
    let mut start = end - text[..end].trim_start().len();
    let mut control = None;
    if text[start..].starts_with('[') {
        let malformed = || EncodeError {
            message: "expected a control code such as `[B0-----:R-:W2:Y:S04]`".into(),
            span: start..end,
        };
        let (found, len) = Control::parse(&text[start..end]).ok_or_else(malformed)?;
        (control, start) = (Some(found), start + len);
    }
    let body = &text[start..end];
    let chosen = control.unwrap_or_else(|| {
        // An operand stays in the reuse cache only if the warp doesn't yield, and that allows 11 cycles at most.
        let reuses = body.as_bytes().windows(6).any(|part| part.eq_ignore_ascii_case(b".reuse"));
        Control {
            stall: if reuses { 11 } else { 15 },
            yields: !reuses,
            write: None,
            read: None,
            wait: 0x3f,
        }
    });
    let shift = |error| within(text, body, error);
    let mut encoded = parser.encode(body, chosen.cube(), address, scope).map_err(shift)?;
    let mut trace = Trace::default();
    if control.is_none() && trace.run(tables, &encoded.word, address, Syntax::Exact).is_some() {
        let tags = trace.tags(tables);
        let tag = |tag: &str| tags.iter().find(|(name, _)| *name == tag).map(|(_, value)| *value);
        let barrier = |name: &str, barrier: u8| tag(name).and(Some(barrier));
        let (stall, yields) = ControlLimits::of(tag).nearest(chosen.stall, chosen.yields);
        let control = Control {
            stall,
            yields,
            write: barrier("write-barrier", 0),
            read: barrier("read-barrier", 1),
            ..chosen
        };
        encoded.word = control.cube().or_else(&Cube::of(encoded.word, Word::ONES)).value;
    }
    Ok(encoded)
}
