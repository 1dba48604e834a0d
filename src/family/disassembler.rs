//! Bytes to text, one instruction at a time, with the family's framing.

mod scan;

use super::decoded::{Located, Pieces};
use super::nvidia::Control;
use super::{Decoded, Family, Framing, Target, Traced, data, itanium, nvidia};
use crate::codec::{Branch, Found, Measured, Printer, Sieve, Syntax, Text, Trace};
use crate::spec::Word;
use crate::spec::tables::Tables;

/// One printed instruction, or piece of data.
#[derive(Clone, Debug)]
pub struct Step {
    /// The bytes to the next one; never 0.
    pub len: usize,
    /// False for data.
    pub known: bool,
    /// 0 for data.
    pub form: u32,
    /// Where the instruction's own text starts, after what the framing put first.
    pub body: usize,
    pub branch: Option<Branch>,
}

/// What tells an instruction from others.
pub struct Identified {
    /// All that decide it, but for a SASS control code.
    pub bits: Word,
    pub len: usize,
    pub control: Control,
    /// Whether its own bytes alone say all this.
    pub repeatable: bool,
}

/// It gets faster as it is used, so keep one for each thread.
pub struct Disassembler<'t> {
    tables: Tables<'t>,
    framing: &'static Framing,
    syntax: Syntax,
    /// The framing's limb of each word.
    context: u64,
    printer: Printer<'t>,
    sieve: Option<Sieve>,
    pieces: Pieces<'t>,
    decoded: Decoded,
    trace: Trace,
    scratch: Text,
}

impl<'t> Disassembler<'t> {
    pub fn new(target: &'t Target, syntax: Syntax) -> Self {
        let tables = target.tables();
        Disassembler {
            tables,
            framing: tables.family().framing(),
            syntax,
            context: target.context().value.0[3],
            printer: Printer::new(tables, syntax),
            sieve: None,
            pieces: Pieces::new(tables, syntax),
            decoded: Decoded::new(target, syntax),
            trace: Trace::default(),
            scratch: Text::default(),
        }
    }

    /// How many parts of instructions it holds.
    pub fn pieces_kept(&self) -> usize {
        self.decoded.pieces_kept()
    }

    /// Switches to a variant of the same target, such as its wave64 one, and keeps the caches.
    pub fn set_context(&mut self, target: &Target) {
        self.context = target.context().value.0[3];
    }

    /// The word at `offset`, and the address that it counts from.
    #[inline(always)]
    fn word(&self, code: &[u8], offset: usize, base: u64) -> (Word, u64) {
        let Word([first, second, third, _]) = Word::load(&code[offset..]);
        (Word([first, second, third, self.context]), base.wrapping_add(offset as u64))
    }

    pub fn family(&self) -> Family {
        self.tables.family()
    }

    /// The framing's limb of each word, but for Itanium's.
    #[inline(always)]
    pub fn context(&self) -> u64 {
        self.context
    }

    /// For a caller that does the framing itself.
    #[inline(always)]
    pub fn printer(&mut self) -> &mut Printer<'t> {
        &mut self.printer
    }

    /// Appends what stands at `offset`, which must be inside `code`. `base` is the address of `code`.
    #[inline(always)]
    pub fn print(&mut self, code: &[u8], offset: usize, base: u64, out: &mut Text) -> Step {
        if self.framing.has_bundles {
            return itanium::print(&mut self.printer, self.syntax, (code, offset, base), out);
        }
        let (word, address) = self.word(code, offset, base);
        let start = out.len();
        if self.framing.has_control && self.syntax == Syntax::Exact {
            nvidia::print_control(&word, out);
        }
        let body = out.len();
        if body > start
            && let Some(form) = self.print_from_stencil(&code[offset..], out)
        {
            return Step { len: size_of::<u128>(), known: true, form, body, branch: None };
        }
        match self.printer.print(&word, code.len() - offset, address, out) {
            Some(printed) => Step {
                len: printed.len,
                known: true,
                form: printed.form,
                body,
                branch: printed.branch,
            },
            None => {
                out.truncate(start);
                let len = data::print(&code[offset..], self.tables.header.granule as usize, out);
                Step { len, known: false, form: 0, body: start, branch: None }
            }
        }
    }

    /// The quick way to the exact text of a SASS instruction that has no label. Gives its form.
    #[inline(always)]
    fn print_from_stencil(&mut self, code: &[u8], out: &mut Text) -> Option<u32> {
        let (bytes, mut room) = (code.first_chunk()?, [Found::default()]);
        let (stencils, found) =
            self.printer.find_stencils(std::slice::from_ref(bytes), nvidia::lead, &mut room);
        let &found = found.first()?;
        let len = stencils.printer(|_, _: &mut _| None)(bytes, found, 0, out.room())?;
        out.advance(len);
        Some(found.form)
    }

    /// What stands at `offset`, which must be inside `code`.
    pub fn decode(&mut self, code: &[u8], offset: usize, base: u64) -> &Decoded {
        self.decode_after((code, offset, base), None)
    }

    /// Both [`Disassembler::print`] and [`Disassembler::decode`]. What is printed as data is decoded so too.
    pub fn print_and_decode(
        &mut self,
        place @ (code, offset, base): (&[u8], usize, u64),
        text: &mut Text,
    ) -> &Decoded {
        let step = self.print(code, offset, base, text);
        self.decode_after(place, Some(&step))
    }

    /// What was decoded last.
    pub fn latest(&self) -> &Decoded {
        &self.decoded
    }

    #[inline]
    fn decode_after(
        &mut self,
        place @ (code, offset, base): (&[u8], usize, u64),
        printed: Option<&Step>,
    ) -> &Decoded {
        let found = self.locate(place, printed);
        self.decoded.fill(found.as_ref(), &mut self.pieces);
        let slot = (self.framing.has_bundles).then(|| itanium::slot_at(code, offset));
        let (word, len) = match found {
            Some(found) if self.decoded.is_known() => (found.word, found.len),
            _ => (
                self.framed_word(place).0,
                (self.tables.header.granule as usize).min(code.len() - offset),
            ),
        };
        let out = &mut self.decoded;
        (out.address, out.word) = (base.wrapping_add(offset as u64), word);
        out.len = slot.map_or(len, |slot| slot.len);
        out.ends_group = slot.is_some_and(|slot| slot.ends_group);
        out
    }

    /// Like [`Disassembler::word`], for any family.
    #[inline(always)]
    fn framed_word(&self, (code, offset, base): (&[u8], usize, u64)) -> (Word, u64) {
        match self.framing.has_bundles {
            true => itanium::word(code, offset, base),
            false => self.word(code, offset, base),
        }
    }

    /// The form of what stands at an offset. If that has just been `printed`, the step saves finding it again.
    #[inline(always)]
    pub(crate) fn locate(
        &mut self,
        place @ (code, offset, _): (&[u8], usize, u64),
        printed: Option<&Step>,
    ) -> Option<Located> {
        let ((word, origin), header) = (self.framed_word(place), self.tables.header);
        let room = match self.framing.has_bundles {
            true => {
                itanium::slot_at(code, offset).holds_instruction.then_some(itanium::BUNDLE_LEN)?
            }
            false => code.len() - offset,
        };
        let (form, len) = match printed {
            Some(step) if !step.known => return None,
            Some(step) if !self.framing.has_bundles => (step.form, step.len),
            // Where all have one length, the pieces tell whether it is an instruction.
            _ if header.longest == u64::from(header.granule) => {
                (self.printer.form(&word)?, header.granule as usize)
            }
            _ => self.printer.measure(&word).map(|found| (found.form, found.len))?,
        };
        (len <= room).then_some(Located { word, origin, form, len })
    }

    /// What stands at `offset`, found without decoding it. Nothing for Itanium, and for some data.
    #[inline]
    pub fn identify(&mut self, code: &[u8], offset: usize) -> Option<Identified> {
        let (word, header) = (self.word(code, offset, 0).0, self.tables.header);
        let (len, control, repeatable) = match self.framing {
            Framing { has_control: true, .. } if header.longest == u64::from(header.granule) => {
                (header.granule as usize, Control::of(&word), false)
            }
            Framing { has_control: true, .. } | Framing { has_bundles: true, .. } => return None,
            _ => {
                let Measured { len, repeatable, .. } = self.printer.measure(&word)?;
                (len, Control::default(), repeatable)
            }
        };
        let bits = self.deciding_bits(&word, len);
        (len <= code.len() - offset).then_some(Identified { bits, len, control, repeatable })
    }

    /// An instruction's own bits, without those of the framing that no rule tests.
    #[inline]
    pub fn deciding_bits(&self, word: &Word, len: usize) -> Word {
        *word & Word::of_bytes(len) & !self.tables.header.untested(self.syntax)
    }

    /// The code address that a known instruction names.
    pub fn branch(&mut self, code: &[u8], offset: usize, base: u64) -> Option<u64> {
        let (word, address) = self.framed_word((code, offset, base));
        self.printer.label(&word, address)
    }

    /// Like [`Disassembler::decode`], for a caller that keeps it.
    pub fn decoded(&mut self, code: &[u8], offset: usize, base: u64) -> Decoded {
        self.decode(code, offset, base).clone()
    }

    /// The text at `offset` with its parts. That text is that of [`Disassembler::print`].
    pub fn inspect(&mut self, code: &[u8], offset: usize, base: u64) -> Traced<'t> {
        let mut text = std::mem::take(&mut self.scratch);
        text.clear();
        let step = self.print(code, offset, base, &mut text);
        let (word, address) = self.framed_word((code, offset, base));
        let traced =
            step.known && self.trace.run(&self.tables, &word, address, self.syntax).is_some();
        let trace = Some(&self.trace).filter(|_| traced);
        let instruction = Traced::new(
            &self.tables,
            base.wrapping_add(offset as u64),
            word,
            text.as_str(),
            step,
            trace,
        );
        self.scratch = text;
        instruction
    }

    /// All of `code` on one line, as `decode` prints it, and how many of its bytes are no instruction.
    pub fn print_all(&mut self, code: &[u8], base: u64, out: &mut Text) -> usize {
        let (mut offset, mut unknown) = (0, 0);
        while offset < code.len() {
            out.push(if offset == 0 { "" } else { " | " });
            let step = self.print(code, offset, base, out);
            out.push(if step.known { self.framing.terminator } else { "" });
            unknown += if step.known { 0 } else { step.len };
            offset += step.len;
        }
        unknown
    }
}
