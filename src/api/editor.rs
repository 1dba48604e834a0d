//! Changes a code object instruction by instruction.

use std::collections::BTreeMap;

use super::{Assembled, CodeObject, Error, Function};
use crate::analysis::{Room, Routine};
use crate::assembler::{Checks, Edit, Mark, Options, Scope};
use crate::codec::Syntax;
use crate::family::nvidia::Control;
use crate::family::{Family, Target};

/// A list of changes to a code object. Every address is one of the original, so changes do not disturb each other.
///
/// ```
/// let file = std::fs::read("tests/samples/saxpy.sm_90a.cubin")?;
/// let object = isaloom::Binary::parse(&file)?.code_objects(None).next().unwrap()?;
/// let function = &object.functions()?[0];
/// let mut editor = object.edit()?;
/// let free = editor.free_registers(function, 0x20, "R", 1)?;
/// editor.insert(function, 0x20, &format!("CS2R.32 R{free}, SR_CLOCKLO"))?;
/// assert_ne!(editor.save()?.bytes, file);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Editor {
    object: CodeObject,
    target: Target,
    /// By section and offset, as are the starts of the functions in `rooms`.
    edits: BTreeMap<(usize, u64), Edit>,
    rooms: BTreeMap<(usize, usize), Room>,
    checks: Checks,
}

impl CodeObject {
    /// Starts a list of changes.
    pub fn edit(&self) -> Result<Editor, Error> {
        let mut checks = Checks::default();
        checks.raises_counts = true;
        let (edits, rooms) = Default::default();
        Ok(Editor { object: self.clone(), target: self.target()?, edits, rooms, checks })
    }
}

impl Editor {
    /// What is known of the routine that holds a function.
    fn room(&mut self, function: &Function) -> Result<&mut Room, Error> {
        let (index, start) = function.place();
        let known = self.rooms.range(..=(index, start)).next_back();
        let known =
            known.filter(|((own, _), room)| *own == index && room.offsets.last() >= Some(&start));
        if let Some((&key, _)) = known {
            return Ok(self.rooms.get_mut(&key).expect("it was just found"));
        }
        let routines = self.object.subject()?.routines(self.target.family());
        let holds = |routine: &&Routine| {
            routine.section.index == index
                && routine.range.contains(&start)
                && routine.section.bytes[start..].starts_with(function.code())
        };
        let routine = routines.iter().find(holds).ok_or_else(|| {
            Error::request(format!(
                "`{}` is no function of this code object",
                function.name().escape_debug()
            ))
        })?;
        let room = self.object.tools.analyse(&self.target, |analyzer| analyzer.room(routine));
        Ok(self.rooms.entry((index, routine.range.start)).or_insert(room))
    }

    /// The offset of the instruction at an address.
    fn offset(&mut self, function: &Function, address: u64) -> Result<usize, Error> {
        let within =
            address.checked_sub(function.address()).filter(|&at| at < function.code().len() as u64);
        let (offset, offsets) =
            (within.map(|at| function.place().1 + at as usize), &self.room(function)?.offsets);
        offset.filter(|offset| offsets.binary_search(offset).is_ok()).ok_or_else(|| {
            Error::request(format!(
                "no instruction of `{}` starts at {address:#x}",
                function.name().escape_debug()
            ))
        })
    }

    fn edit(&mut self, function: &Function, address: u64) -> Result<&mut Edit, Error> {
        let offset = self.offset(function, address)?;
        Ok(self.edits.entry((function.place().0, offset as u64)).or_default())
    }

    /// A number would not follow its target when code moves.
    fn require_labels(function: &Function, address: u64, lines: &str) -> Result<(), Error> {
        let target = function.target();
        let is_counted = |line: &&str| {
            let code = target.encode(line, address).unwrap_or_default();
            target.disassemble(&code, address, Syntax::Exact).any(|found| found.branch.is_some())
        };
        match lines.lines().find(is_counted) {
            Some(line) => Err(Error::request(format!(
                "`{}` has a number for its target; `label` gives a name for one",
                line.trim().escape_debug()
            ))),
            None => Ok(()),
        }
    }

    /// The address of each basic block of a function that can run, in order.
    pub fn blocks(&mut self, function: &Function) -> Result<Vec<u64>, Error> {
        let start = function.place().1;
        let own = self.room(function)?.blocks.iter().filter_map(|offset| offset.checked_sub(start));
        Ok(own
            .filter(|&at| at < function.code().len())
            .map(|at| function.address() + at as u64)
            .collect())
    }

    /// Puts lines of source before an instruction, after any that are there. Branches to it reach them.
    pub fn insert(&mut self, function: &Function, address: u64, lines: &str) -> Result<(), Error> {
        Editor::require_labels(function, address, lines)?;
        self.edit(function, address)?.before.extend([lines, "\n"]);
        Ok(())
    }

    /// Puts lines of source in an instruction's place.
    pub fn replace(&mut self, function: &Function, address: u64, lines: &str) -> Result<(), Error> {
        Editor::require_labels(function, address, lines)?;
        self.edit(function, address)?.instead = Some(lines.into());
        Ok(())
    }

    /// Takes an instruction out.
    pub fn delete(&mut self, function: &Function, address: u64) -> Result<(), Error> {
        self.replace(function, address, "")
    }

    /// Gives a SASS instruction, or the first that replaces it, another control code.
    pub fn set_control(
        &mut self,
        function: &Function,
        address: u64,
        control: Control,
    ) -> Result<(), Error> {
        let is_barrier = |barrier: Option<u8>| barrier.is_none_or(|barrier| barrier < 6);
        if !self.target.framing().has_control
            || control.stall > 15
            || control.wait > 63
            || !is_barrier(control.read)
            || !is_barrier(control.write)
        {
            return Err(Error::request(
                "only SASS has control codes, with a stall of 0 to 15 and the barriers 0 to 5",
            ));
        }
        self.edit(function, address)?.control = Some(control);
        Ok(())
    }

    /// A name for an instruction's place, which new branches may go to.
    pub fn label(&mut self, function: &Function, address: u64) -> Result<String, Error> {
        self.edit(function, address)?.is_labelled = true;
        Ok(Mark::Place.name(function.place().0, address))
    }

    /// Finds a run of registers with `find`, which gets the first number that the file lacks.
    fn registers(
        &mut self,
        function: &Function,
        file: &str,
        count: u16,
        find: impl FnOnce(&mut Room, u16) -> Option<u16>,
    ) -> Result<u16, Error> {
        let limit =
            self.target.figure(&format!("numbered-{file}")).map_or(u16::MAX, |limit| limit as u16);
        let (room, name) = (self.room(function)?, function.name().escape_debug());
        if !room.is_closed {
            return Err(Error::request(format!(
                "`{name}` is no kernel, or calls other functions, so its free registers are not known"
            )));
        }
        find(room, limit).filter(|_| count > 0).ok_or_else(|| {
            Error::request(format!(
                "`{name}` has no {count} free `{}` registers in a row",
                file.escape_debug()
            ))
        })
    }

    /// The first of `count` registers in a row, of a file such as `R`, `v` or `s`, that lines inserted at an
    /// address may overwrite. They are aligned as an operand of that size needs.
    pub fn free_registers(
        &mut self,
        function: &Function,
        address: u64,
        file: &str,
        count: u16,
    ) -> Result<u16, Error> {
        let offset = self.offset(function, address)?;
        self.registers(function, file, count, |room, limit| room.free(offset, file, count, limit))
    }

    /// The same for registers that keep a value all through a kernel. They are not given out again.
    pub fn reserve_registers(
        &mut self,
        function: &Function,
        file: &str,
        count: u16,
    ) -> Result<u16, Error> {
        self.registers(function, file, count, |room, limit| room.reserve(file, count, limit))
    }

    /// Gives a kernel a last parameter, whose offset `name` then stands for in its lines. Returns the operands that
    /// read it: a constant in SASS, and for AMD those of a scalar load at the kernel's start.
    pub fn add_parameter(
        &mut self,
        kernel: &Function,
        name: &str,
        size: u64,
    ) -> Result<String, Error> {
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        {
            return Err(Error::request(format!(
                "`{}` is no name for a parameter",
                name.escape_debug()
            )));
        }
        let operands = match self
            .object
            .kernel(kernel.name())?
            .descriptor
            .and_then(|(descriptor, id)| descriptor.argument_pointer(&id))
        {
            _ if self.target.family() == Family::Nvidia => format!("c[0x0][{name}]"),
            Some(first) => format!("s[{first}:{}], {name}", first + 1),
            None => {
                return Err(Error::request(format!(
                    "`{}` gets no pointer to its arguments",
                    kernel.name().escape_debug()
                )));
            }
        };
        // The earlier parameters come first, and all before any line that may name them.
        let before = &mut self.edit(kernel, kernel.address())?.before;
        let declared = before
            .split_inclusive('\n')
            .take_while(|line| line.starts_with(".param "))
            .map(str::len)
            .sum();
        before.insert_str(declared, &format!(".param {name}, {size}\n"));
        Ok(operands)
    }

    /// Has `save` repair each finding that can be repaired, as `--fix` does.
    pub fn fix(&mut self) {
        self.checks.fix = true;
    }

    /// Lets one kind of finding pass, or `all`.
    pub fn allow(&mut self, kind: &str) -> Result<(), Error> {
        self.checks.allow(kind).map_err(Error::request)
    }

    /// The changed code object, scheduled and checked as `asm` does it. Kernels get the registers that they now use.
    pub fn save(&self) -> Result<Assembled, Error> {
        let mut source = Vec::new();
        self.object.write_scope(Scope::Whole(&self.edits), &mut source)?;
        let (target, checks) = (Some(self.target.clone()), self.checks.clone());
        Assembled::of(
            "edited".as_ref(),
            source.into(),
            &Options { target, checks, ..Options::default() },
        )
    }
}
