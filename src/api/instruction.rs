//! Bare code: bytes to instructions, and text to bytes.

use std::fmt;

use super::{Decoder, Error, ErrorKind};
use crate::assembler::{LineCodec, plain_blanks};
use crate::codec::Syntax;
use crate::family::{Access, Decoded, DecodedOperand, RegisterRun, Target};
use crate::reference::explain;

/// One instruction, or bytes that are none. It displays as its text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instruction {
    /// An Itanium bundle's three slots are at +0, +6 and +12, as in objdump.
    pub address: u64,
    /// The bytes from its address to the next one.
    pub bytes: Vec<u8>,
    /// For bytes that are no instruction, a data directive.
    pub text: String,
    /// The first word, without modifiers. Data has none.
    pub mnemonic: Option<String>,
    /// The operands that are printed, without the predicate.
    pub operands: Vec<Operand>,
    /// Every register that it reads, the predicate and implicit ones included.
    pub reads: Vec<Register>,
    /// Every register that it writes, implicit ones included.
    pub writes: Vec<Register>,
    /// The code address that it names, if any.
    pub branch: Option<u64>,
}

/// An operand. It displays as its text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operand {
    /// As it stands in the instruction's text.
    pub text: String,
    /// What the instruction does with it.
    pub access: Access,
    /// The registers in it.
    pub registers: Vec<Register>,
}

/// One register. It displays as `v3` or `scc`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Register {
    /// The register file, or the whole name of a register that has no number.
    pub file: String,
    /// Its number in the file.
    pub index: Option<u32>,
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.index.map_or(Ok(()), |index| write!(f, "{index}"))
    }
}

impl Register {
    /// The registers of these runs, each once.
    pub fn all_in<'a>(
        runs: impl IntoIterator<Item = &'a RegisterRun, IntoIter: Clone>,
    ) -> Vec<Register> {
        let each = RegisterRun::each_register(runs.into_iter());
        each.map(|(file, index)| Register { file: file.into(), index }).collect()
    }
}

impl Instruction {
    fn new(found: &Decoded, text: &str, bytes: &[u8]) -> Instruction {
        let operand = |operand: &DecodedOperand| Operand {
            text: operand.text.to_string(),
            access: operand.access,
            registers: Register::all_in(&operand.registers),
        };
        Instruction {
            address: found.address(),
            bytes: bytes.to_vec(),
            text: text.into(),
            mnemonic: found.mnemonic().map(Into::into),
            operands: found.operands().map(operand).collect(),
            reads: Register::all_in(found.reads()),
            writes: Register::all_in(found.writes()),
            branch: found.branch(),
        }
    }
}

/// The instructions of some code, from [`Target::disassemble`].
pub struct Instructions<'a> {
    decoder: Decoder,
    code: &'a [u8],
    base: u64,
    offset: usize,
}

impl Iterator for Instructions<'_> {
    type Item = Instruction;

    fn next(&mut self) -> Option<Instruction> {
        let (found, text) = self.decoder.decode_with_text(self.code, self.offset, self.base)?;
        let bytes = &self.code[self.offset..][..found.size()];
        self.offset += bytes.len();
        Some(Instruction::new(found, text, bytes))
    }
}

impl Target {
    /// Decodes bare code that starts at `address`. Every byte lands in exactly one item.
    ///
    /// ```
    /// use isaloom::{Syntax, Target};
    ///
    /// let target = Target::builtin("gfx942")?;
    /// let add = target.disassemble(&[0x01, 0x05, 0x00, 0x02], 0, Syntax::Exact).next().unwrap();
    /// assert_eq!(add.text, "v_add_f32_e32 v0, v1, v2");
    /// assert_eq!(add.writes[0].to_string(), "v0");
    /// # Ok::<(), isaloom::Error>(())
    /// ```
    pub fn disassemble<'a>(
        &'a self,
        code: &'a [u8],
        address: u64,
        syntax: Syntax,
    ) -> Instructions<'a> {
        Instructions { decoder: self.decoder(syntax), code, base: address, offset: 0 }
    }

    /// Encodes an instruction in either syntax, or several joined by ` | `, as an Itanium bundle's are.
    /// For labels and directives, use an [`Assembler`](crate::Assembler).
    ///
    /// ```
    /// let target = isaloom::Target::builtin("gfx942")?;
    /// assert_eq!(target.encode("s_nop 1", 0)?, [0x01, 0x00, 0x80, 0xbf]);
    /// assert!(target.encode("s_nop 0x10000", 0).is_err());
    /// # Ok::<(), isaloom::Error>(())
    /// ```
    pub fn encode(&self, text: &str, address: u64) -> Result<Vec<u8>, Error> {
        let found = LineCodec::new(self).encode(&plain_blanks(text.into()), address);
        let found = found.and_then(|found| found.ok_or("expected an instruction".into()));
        found.map(|(_, bytes)| bytes).map_err(|cause| Error::new(ErrorKind::Source, cause))
    }

    /// The bit diagram and the fields of each instruction in `code`, as `isaloom explain` prints them.
    ///
    /// ```
    /// let target = isaloom::Target::builtin("gfx942")?;
    /// assert!(target.explain(&[0x01, 0x00, 0x80, 0xbf], 0, isaloom::Syntax::Exact).starts_with("s_nop 1\n"));
    /// # Ok::<(), isaloom::Error>(())
    /// ```
    pub fn explain(&self, code: &[u8], address: u64, syntax: Syntax) -> String {
        self.explain_in_colour(code, address, syntax, false).0
    }

    /// The same, and whether all of the code is known.
    pub(crate) fn explain_in_colour(
        &self,
        code: &[u8],
        address: u64,
        syntax: Syntax,
        colour: bool,
    ) -> (String, bool) {
        explain(self, code, address, syntax, colour)
    }

    /// The same as HTML, for the instruction at an offset.
    #[cfg(feature = "playground")]
    pub(crate) fn explain_as_html(&self, code: &[u8], offset: usize, address: u64) -> String {
        crate::reference::Reader::new(self, Syntax::Exact).read(code, offset, address).markup().0
    }
}
