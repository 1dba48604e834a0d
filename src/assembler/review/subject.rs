//! A finished file as the checks see it, and what a source from `dis` records of the original's functions.

use std::io::{self, Write};

use flate2::Crc;
use rustc_hash::FxHashMap;

use crate::analysis::{Analyzer, Routine};
use crate::assembler::Assembler;
use crate::assembler::cursor::Cursor;
use crate::assembler::diagnostic::Outcome;
use crate::assembler::source::quoted;
use crate::container::{self, CodeObject, CodeSection, Kernel};
use crate::family::{Family, Target};

const FINGERPRINTS_ON_A_LINE: usize = 8;

pub struct Subject<'a> {
    object: Option<CodeObject<'a>>,
    bare: Vec<CodeSection<'a>>,
    kernels: FxHashMap<String, Kernel>,
}

/// Bare code: its address, and where it is in the file.
pub type Stretch = (u64, std::ops::Range<usize>);

impl<'a> Subject<'a> {
    /// Without `bare` stretches, the file is a code object.
    pub fn read(file: &'a [u8], bare: Option<&[Stretch]>) -> container::Result<Subject<'a>> {
        let Some(bare) = bare else {
            let object = CodeObject::parse(file)?;
            let kernels =
                object.kernels()?.into_iter().map(|kernel| (kernel.name.clone(), kernel)).collect();
            return Ok(Subject { object: Some(object), bare: Vec::new(), kernels });
        };
        let section = |((address, range), index): (&Stretch, _)| {
            CodeSection::new("".into(), index, *address, range.start as u64, &file[range.clone()])
        };
        let bare = bare.iter().zip(0..).map(section).collect::<Result<_, _>>()?;
        Ok(Subject { object: None, bare, kernels: FxHashMap::default() })
    }

    pub fn routines(&self, family: Family) -> Vec<Routine<'_>> {
        let sections = self.object.as_ref().map_or(&self.bare, |object| &object.sections);
        Routine::all(self.object.as_ref(), sections, family, None)
    }

    pub fn kernel(&self, routine: &Routine) -> Option<&Kernel> {
        self.kernels.get(&*routine.name())
    }

    /// Changes with all that the checks of a routine read, except its callees.
    pub fn digest(&self, routine: &Routine) -> u32 {
        let (mut crc, section) = (Crc::new(), routine.section);
        crc.update(&section.bytes[routine.range.clone()]);
        let mut add = |number: u64| crc.update(&number.to_le_bytes());
        let start = routine.range.start as u64;
        section
            .relocations_in(start..routine.range.end as u64)
            .iter()
            .for_each(|relocation| add(relocation.offset - start));
        section.jump_tables.iter().flat_map(|table| &table.targets).for_each(|&target| add(target));
        section.registers.into_iter().for_each(&mut add);
        routine
            .object
            .iter()
            .flat_map(|object| object.bank_sizes(section))
            .for_each(|(_, size)| add(size));
        if let Some(kernel) = self.kernel(routine) {
            kernel.resources().iter().for_each(|resource| add(resource.value));
            kernel.arguments.iter().for_each(|argument| add(argument.offset));
            let stated = kernel
                .stated
                .iter()
                .flat_map(|stated| [stated.shared_memory, stated.scratch_memory, stated.wave_size]);
            stated
                .flatten()
                .chain([kernel.descriptor_address % 64, kernel.strays.len() as u64])
                .for_each(add);
        }
        crc.sum()
    }

    /// Writes an `.original_function` line for each routine.
    pub fn write_originals(&self, target: &Target, out: &mut impl Write) -> io::Result<()> {
        let mut analyzer = Analyzer::new(target);
        for routine in self.routines(target.family()) {
            let head = format!(
                ".original_function {}, {:#010x}",
                quoted(routine.name().as_bytes()),
                self.digest(&routine)
            );
            let found = analyzer.check(&routine, self.kernel(&routine));
            for row in
                found.chunks(FINGERPRINTS_ON_A_LINE).chain(found.is_empty().then_some(&[][..]))
            {
                out.write_all(head.as_bytes())?;
                row.iter()
                    .try_for_each(|finding| write!(out, ", {:#010x}", finding.fingerprint))?;
                writeln!(out)?;
            }
        }
        Ok(())
    }
}

/// What the original file's functions of one name were like. Local functions may share a name.
#[derive(Default)]
pub struct Original {
    pub digests: Vec<u32>,
    /// How many findings had each fingerprint.
    pub findings: FxHashMap<u32, usize>,
}

impl Assembler<'_> {
    /// `.original_function "NAME", DIGEST [, FINGERPRINT]...`
    pub(in crate::assembler) fn original_function(&mut self, operands: &mut Cursor) -> Outcome {
        let (name, mut numbers) = (operands.text()?, Vec::new());
        while operands.eat(',') {
            numbers.push(self.count(operands)? as u32);
        }
        let (&digest, fingerprints) =
            numbers.split_first().ok_or_else(|| operands.expected("a digest"))?;
        let original = self.originals.entry(name).or_default();
        original.digests.push(digest);
        original.digests.dedup();
        fingerprints
            .iter()
            .for_each(|&fingerprint| *original.findings.entry(fingerprint).or_default() += 1);
        Ok(())
    }
}
