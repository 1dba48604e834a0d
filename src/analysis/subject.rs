//! A whole file as the analyses see it: its routines, and what it declares for each.

use std::sync::OnceLock;

use flate2::Crc;
use rustc_hash::FxHashMap;

use super::Routine;
use crate::container::{self, CodeObject, CodeSection, Kernel};
use crate::family::Family;

pub struct Subject<'a> {
    object: Option<CodeObject<'a>>,
    bare: Vec<CodeSection<'a>>,
    /// Read when they are first needed.
    kernels: OnceLock<container::Result<FxHashMap<String, Kernel>>>,
}

/// Bare code: its address, and where it is in the file.
pub type Stretch = (u64, std::ops::Range<usize>);

impl<'a> Subject<'a> {
    /// Without `bare` stretches, the file is a code object.
    pub fn read(file: &'a [u8], bare: Option<&[Stretch]>) -> container::Result<Subject<'a>> {
        let subject = Subject::read_code(file, bare)?;
        subject.kernels()?;
        Ok(subject)
    }

    /// The same, for a caller that can do without what the file declares of its kernels.
    pub fn read_code(file: &'a [u8], bare: Option<&[Stretch]>) -> container::Result<Subject<'a>> {
        let Some(bare) = bare else {
            let object = Some(CodeObject::parse(file)?);
            return Ok(Subject { object, bare: Vec::new(), kernels: OnceLock::new() });
        };
        let section = |((address, range), index): (&Stretch, _)| {
            CodeSection::new("".into(), index, *address, range.start as u64, &file[range.clone()])
        };
        let bare = bare.iter().zip(0..).map(section).collect::<Result<_, _>>()?;
        Ok(Subject { object: None, bare, kernels: OnceLock::new() })
    }

    /// Nothing for bare code.
    pub fn object(&self) -> Option<&CodeObject<'a>> {
        self.object.as_ref()
    }

    pub fn sections(&self) -> &[CodeSection<'a>] {
        self.object.as_ref().map_or(&self.bare, |object| &object.sections)
    }

    pub fn routines(&self, family: Family) -> Vec<Routine<'_>> {
        Routine::all(self.object(), self.sections(), family, None)
    }

    pub fn kernels(&self) -> container::Result<&FxHashMap<String, Kernel>> {
        let read = || {
            let kernels = self.object().map_or(Ok(Vec::new()), CodeObject::kernels)?;
            Ok(kernels.into_iter().map(|kernel| (kernel.name.clone(), kernel)).collect())
        };
        self.kernels.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    pub fn kernel(&self, routine: &Routine) -> Option<&Kernel> {
        self.kernels().ok()?.get(&*routine.name())
    }

    /// Changes with all that the checks of a routine read, except its callees.
    pub fn digest(&self, routine: &Routine) -> u32 {
        let (mut crc, section) = (Crc::new(), routine.section);
        crc.update(&section.bytes[routine.range.clone()]);
        let mut add = |number: u64| crc.update(&number.to_le_bytes());
        let start = routine.range.start as u64;
        routine.relocations().iter().for_each(|relocation| add(relocation.offset - start));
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
}
