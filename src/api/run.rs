//! Runs kernels on the CPU, as `isaloom run` does.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{CodeObject, Function};
use crate::codec::Syntax;
use crate::container::Kernel;
use crate::emulator::{self, Code, Input, Launch, Report, RunError};
use crate::family::{Disassembler, Target};
use crate::spec::Word;

fn refused(cause: impl ToString) -> RunError {
    RunError::Refused(cause.to_string())
}

impl CodeObject {
    /// Runs the kernel with this name. The arrays change only if it runs to its end.
    ///
    /// ```
    /// use isaloom::{Binary, Input, Launch};
    ///
    /// let file = std::fs::read("tests/samples/saxpy.gfx942.co")?;
    /// let object = Binary::parse(&file)?.code_objects(None).next().unwrap()?;
    /// let (mut x, mut y) = ([1.0f32, 2.0, 3.0], [10.0f32; 3]);
    /// let (count, factor, stride) = (Input::value(3), Input::value(2.0f32), Input::value(64));
    /// let mut inputs = [count, factor, Input::array("x", &mut x), Input::array("y", &mut y), stride];
    /// object.run("saxpy", &Launch::new([1, 1, 1], [64, 1, 1]), &mut inputs)?;
    /// assert_eq!(y, [12.0, 14.0, 16.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn run(
        &self,
        kernel: &str,
        launch: &Launch,
        inputs: &mut [Input],
    ) -> Result<Report, RunError> {
        let (functions, kernel) =
            (self.functions().map_err(refused)?, self.kernel(kernel).map_err(refused)?);
        let found = functions.iter().find(|function| function.name() == kernel.name);
        let found = found.ok_or_else(|| refused("the kernel has no code"))?;
        found.emulated(Some(&kernel)).run(launch, inputs, None)
    }
}

impl Target {
    /// Runs bare code. `registers` are the first wave's vector registers, one after another, with a word for each lane.
    pub fn run(
        &self,
        code: &[u8],
        launch: &Launch,
        inputs: &mut [Input],
        registers: &mut [u32],
    ) -> Result<Report, RunError> {
        let rows = Some(registers).filter(|rows| !rows.is_empty());
        self.function(code, 0).map_err(refused)?.run(launch, inputs, rows)
    }
}

impl Function {
    fn emulated<'a>(&'a self, kernel: Option<&'a Kernel>) -> Code<'a> {
        let (routine, target) = (self.routine(), self.target());
        let (object, section, function) = (routine.object, routine.section, routine.function);
        Code { target, object, section, function, kernel }
    }

    /// How many lanes a wave of it has.
    pub(crate) fn lanes(&self) -> Result<usize, RunError> {
        self.emulated(self.kernel()).lanes()
    }

    /// Runs a kernel, or bare code with its first wave's vector `registers`.
    pub(crate) fn run(
        &self,
        launch: &Launch,
        inputs: &mut [Input],
        registers: Option<&mut [u32]>,
    ) -> Result<Report, RunError> {
        self.emulated(self.kernel()).run(launch, inputs, registers)
    }
}

/// Which instructions the emulator can't run.
#[derive(Default)]
pub struct Coverage {
    pub instructions: u64,
    /// How many are not modelled, by their mnemonic and the reason.
    pub gaps: BTreeMap<(String, String), u64>,
}

impl Coverage {
    /// Counts some functions of one code object.
    pub fn add(&mut self, functions: &[Function]) {
        let Some(target) = functions.first().map(Function::target) else { return };
        let mut coverage = emulator::Coverage::of(target);
        let mut disassembler = Disassembler::new(target, Syntax::Exact);
        let mut verdicts = FxHashMap::default();
        for function in functions {
            disassembler.set_context(function.target());
            let (routine, lanes) = (function.routine(), if function.is_wave64() { 64 } else { 32 });
            let mut offset = routine.range.start;
            while offset < routine.range.end {
                let found = disassembler.decode(routine.code(), offset, routine.section.address);
                let control = found.control().map_or(Word::ZERO, |control| control.cube().mask);
                let key = (found.word & Word::of_bytes(found.size()) & !control, lanes);
                let verdict = verdicts.entry(key).or_insert_with(|| coverage.check(found, lanes));
                if let Err(reason) = verdict {
                    let gap = (found.mnemonic().unwrap_or("data").into(), reason.clone());
                    *self.gaps.entry(gap).or_default() += 1;
                }
                offset += found.size();
                self.instructions += 1;
            }
        }
    }
}
