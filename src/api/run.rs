//! Runs kernels on the CPU, as `isaloom run` does.

use super::CodeObject;
use crate::container::CodeSection;
use crate::emulator::{Code, Input, Launch, Report, RunError};
use crate::family::Target;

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
        let (target, object) = (self.target().map_err(refused)?, self.parsed().map_err(refused)?);
        let kernel = &self.kernel(kernel).map_err(refused)?;
        let mut functions = object
            .sections
            .iter()
            .flat_map(|section| section.functions.iter().map(move |function| (section, function)));
        let found = functions.find(|(_, function)| function.name == kernel.name);
        let (section, function) = found.ok_or_else(|| refused("the kernel has no code"))?;
        Code {
            target: &target,
            object: Some(&object),
            section,
            function: Some(function),
            kernel: Some(kernel),
        }
        .run(launch, inputs, None)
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
        let section = &CodeSection::new("".into(), 0, 0, 0, code).map_err(refused)?;
        let rows = Some(registers).filter(|rows| !rows.is_empty());
        Code { target: self, object: None, section, function: None, kernel: None }
            .run(launch, inputs, rows)
    }
}
