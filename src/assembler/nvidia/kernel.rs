//! The directives of a kernel that is written by hand, and `.param`, which also serves one from `dis`.

use object::elf::SHF_INFO_LINK;

use super::INSTRUCTION_BYTES;
use crate::assembler::cursor::Cursor;
use crate::assembler::diagnostic::{Origin, Outcome, Problem};
use crate::assembler::parameter::Parameter;
use crate::assembler::section::SectionId;
use crate::assembler::symbols::Definition;
use crate::assembler::{Assembler, Format};
use crate::container::nvidia::attribute::{INFO_SECTION, id};

/// ptxas starts code at a multiple of this, and ends it with at least as many bytes for the prefetcher.
const CODE_ALIGN: u64 = 128;
const SHARED_ALIGN: u64 = 16;
/// More has to be asked for at the launch.
const MOST_STATIC_SHARED: u64 = 48 << 10;
const MOST_THREADS: u64 = 1024;

pub struct Kernel {
    pub name: String,
    pub origin: Origin,
    pub code: SectionId,
    pub attributes: SectionId,
    pub registers: u64,
    pub stack: u64,
    /// Where its shared memory ends, or zero if it has none, and the alignment of that.
    pub shared: (u64, u64),
}

#[derive(Default)]
pub struct State {
    pub kernels: Vec<Kernel>,
    /// While the last of them is open: the section to go back to, and where its next parameter may start.
    open: Option<(SectionId, u64)>,
}

impl State {
    pub fn open_attributes(&self) -> Option<SectionId> {
        Some(self.open.and(self.kernels.last())?.attributes)
    }
}

/// An attribute that holds words.
pub fn attribute(id: u8, words: &[u32]) -> Vec<u8> {
    let header = [[4, id], (4 * words.len() as u16).to_le_bytes()].concat();
    header.into_iter().chain(words.iter().flat_map(|word| word.to_le_bytes())).collect()
}

impl Assembler<'_> {
    /// Runs one of a kernel's directives. Returns whether `name` is one.
    pub(super) fn kernel_directive(&mut self, name: &str, operands: &mut Cursor) -> Outcome<bool> {
        match (name, self.sass.open) {
            (".kernel", None) => self.open_kernel(operands)?,
            (".kernel", _) => {
                return Err(Problem::new("the `.kernel` before this one has no `.end_kernel`"));
            }
            (".param", None) if self.format == Format::Described => {
                let parameter = self.parameter(operands)?;
                self.parameters.push(parameter);
            }
            (".end_kernel" | ".param" | ".shared" | ".stack" | ".maxntid" | ".reqntid", None) => {
                return Err(Problem::new("this belongs between `.kernel` and `.end_kernel`"));
            }
            (".end_kernel", Some((outer, _))) => self.close_kernel(outer)?,
            (".param", Some((outer, end))) => {
                let parameter = self.parameter(operands)?;
                let (offset, base) = (end.next_multiple_of(parameter.align), self.argument_base()?);
                self.symbols[parameter.symbol].definition =
                    Definition::Number((base + offset).cast_signed());
                self.sass.open = Some((outer, offset + parameter.size));
                let code = self.open().code;
                self.parameters.push(Parameter { section: code, ..parameter });
            }
            (".shared", _) => self.shared_variable(operands)?,
            (".registers", Some(_)) => self.open().registers = self.count(operands)?,
            (".stack", _) => self.open().stack = self.count(operands)?,
            (".maxntid", _) => self.launch_bound(id::MAX_THREADS, operands)?,
            (".reqntid", _) => self.launch_bound(id::REQNTID, operands)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn open(&mut self) -> &mut Kernel {
        self.sass.kernels.last_mut().expect("a kernel is open")
    }

    pub(super) fn argument_base(&self) -> Outcome<u64> {
        let base = self.machine()?.target().launch_constant("arguments");
        base.ok_or_else(|| {
            Problem::new("the spec's `launch-constants` does not say where arguments start")
        })
    }

    fn open_kernel(&mut self, operands: &mut Cursor) -> Outcome {
        let (name, origin, outer) =
            (operands.name()?.into_owned(), self.input.origin(), self.sections.current);
        let code = if self.format == Format::Raw {
            outer
        } else {
            self.sections.find_or_add(&format!(".text.{name}"))
        };
        let attributes =
            self.add_table(&format!(".nv.info.{name}"), INFO_SECTION, SHF_INFO_LINK, 4, Vec::new());
        self.sections.enter(code);
        self.ledger.declarations.insert(self.sections[code].name.clone(), origin.clone());
        self.sass.open = Some((outer, 0));
        let shared = (0, SHARED_ALIGN);
        self.sass.kernels.push(Kernel {
            name: name.clone(),
            origin,
            code,
            attributes,
            registers: 0,
            stack: 0,
            shared,
        });
        self.symbols.define_label(&name, self.sections.here()).map(drop)
    }

    /// The mnemonic is named here because ptxas ends every function with a branch to itself.
    fn close_kernel(&mut self, outer: SectionId) -> Outcome {
        let code = self.open().code;
        self.sass.open = None;
        self.sections.enter(code);
        if self.format != Format::Raw {
            self.align(INSTRUCTION_BYTES as u64, None, u64::MAX)?;
            self.instruction("[B------:R-:W-:Y:S00] BRA `(.)")?;
            let mut padding = Vec::new();
            let idle = self.machine()?.encoder(false).encode(
                "[B------:R-:W-:Y:S00] NOP",
                0,
                &(),
                &mut padding,
            );
            idle.map_err(|error| Problem::new(error.message))?;
            self.fill(&padding, CODE_ALIGN / INSTRUCTION_BYTES as u64)?;
            self.align(CODE_ALIGN, Some(padding), u64::MAX)?;
        }
        self.sections.enter(outer);
        Ok(())
    }

    pub(in crate::assembler) fn check_kernel_is_closed(&self) -> Outcome {
        let open = self.sass.open.and(self.sass.kernels.last());
        open.map_or(Ok(()), |kernel| {
            Err(Problem::from(&kernel.origin, "this has no `.end_kernel`"))
        })
    }

    /// `.shared NAME, SIZE [, ALIGN]`
    fn shared_variable(&mut self, operands: &mut Cursor) -> Outcome {
        let name = operands.name()?;
        operands.expect(',')?;
        let (size, align) =
            (self.count(operands)?, self.optional_alignment(operands)?.unwrap_or(SHARED_ALIGN));
        let target = self.machine()?.target();
        let reserved = target
            .property("shared-has-reserve")
            .and(target.figure("shared-reserved"))
            .unwrap_or(0);
        let (end, aligned) = &mut self.open().shared;
        let start = reserved.max(*end).next_multiple_of(align);
        if start.saturating_add(size) - reserved > MOST_STATIC_SHARED {
            return Err(Problem::new(
                "a kernel has at most 48 KiB of static shared memory; ask for more at its launch",
            ));
        }
        (*end, *aligned) = (start + size, align.max(*aligned));
        self.symbols.assign(&name, Definition::Number(start.cast_signed()))
    }

    /// `X [, Y [, Z]]`
    fn launch_bound(&mut self, id: u8, operands: &mut Cursor) -> Outcome {
        let mut sizes = [self.count(operands)?, 1, 1];
        for size in &mut sizes[1..] {
            *size = self.optional_count(operands)?.unwrap_or(1);
        }
        if !(1..=MOST_THREADS).contains(&sizes.into_iter().fold(1, u64::saturating_mul)) {
            return Err(Problem::new("a block has 1 to 1,024 threads"));
        }
        let attributes = self.open().attributes;
        self.sections[attributes].bytes.extend(attribute(id, &sizes.map(|size| size as u32)));
        Ok(())
    }
}
