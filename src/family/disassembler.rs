//! Bytes to text, one instruction at a time, with the family's framing.

mod scan;

use super::instruction::Instruction;
use super::{Family, Target, data, itanium, nvidia};
use crate::codec::{Branch, Printer, Sieve, Syntax, Text, Trace};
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

/// It gets faster as it is used, so keep one for each thread.
pub struct Disassembler<'t> {
    tables: Tables<'t>,
    family: Family,
    syntax: Syntax,
    /// The framing's limb of each word.
    context: u64,
    printer: Printer<'t>,
    sieve: Option<Sieve>,
    short: scan::Short,
    trace: Trace,
    scratch: Text,
}

impl<'t> Disassembler<'t> {
    pub fn new(target: &'t Target, syntax: Syntax) -> Self {
        let tables = target.tables();
        Disassembler {
            tables,
            family: tables.family(),
            syntax,
            context: target.context().value.0[3],
            printer: Printer::new(tables, syntax),
            sieve: None,
            short: scan::Short::new(),
            trace: Trace::default(),
            scratch: Text::default(),
        }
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
        self.family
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
        if self.family == Family::Itanium {
            return itanium::print(&mut self.printer, self.syntax, (code, offset, base), out);
        }
        let (word, address) = self.word(code, offset, base);
        let start = out.len();
        if self.family == Family::Nvidia && self.syntax == Syntax::Exact {
            nvidia::print_control(&word, out);
        }
        let body = out.len();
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

    /// All that is known about what stands at `offset`. Its text is that of [`Disassembler::print`].
    pub fn inspect(&mut self, code: &[u8], offset: usize, base: u64) -> Instruction<'t> {
        let mut text = std::mem::take(&mut self.scratch);
        text.clear();
        let step = self.print(code, offset, base, &mut text);
        let (word, address) = match self.family {
            Family::Itanium => itanium::word(code, offset, base),
            _ => self.word(code, offset, base),
        };
        let traced =
            step.known && self.trace.run(&self.tables, &word, address, self.syntax).is_some();
        let trace = Some(&self.trace).filter(|_| traced);
        let instruction = Instruction::new(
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
            if self.family == Family::Nvidia && step.known {
                out.push(" ;");
            }
            unknown += if step.known { 0 } else { step.len };
            offset += step.len;
        }
        unknown
    }
}
