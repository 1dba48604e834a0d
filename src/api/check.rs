//! Looks for hazards, as `isaloom check` does.

use std::fmt;

use super::{CodeObject, Error};
use crate::analysis::{self, Analyzer, Routine, Severity};
use crate::container::{self, CodeSection, Kernel, printable};
use crate::family::Target;

/// A mistake that would give wrong results and no error.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// Whether the code is wrong, or only relies on more than compiled code does.
    pub severity: Severity,
    /// The function that it is in. It is empty for a finding about a whole code object.
    pub function: String,
    /// Such as `missing-wait`; the manual lists them.
    pub kind: &'static str,
    /// What goes wrong.
    pub message: String,
    /// What would put it right.
    pub fix: String,
    /// The address of the instruction at which it goes wrong.
    pub address: u64,
    /// The address of the other instruction, if it takes two.
    pub producer: Option<u64>,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.severity == Severity::Warning {
            f.write_str("warning: ")?;
        }
        if !self.function.is_empty() {
            write!(f, "{} at {:#x}: ", printable(&self.function), self.address)?;
        }
        write!(f, "{}; fix: {}", self.message, self.fix)
    }
}

impl Finding {
    fn new(function: &str, found: analysis::Finding) -> Finding {
        Finding {
            severity: found.severity,
            function: function.into(),
            kind: found.kind,
            message: found.message,
            fix: found.fix,
            address: found.consumer.map_or(0, |place| place.address),
            producer: found.producer.map(|place| place.address),
        }
    }
}

fn findings(
    target: &Target,
    object: Option<&container::CodeObject>,
    sections: &[CodeSection],
    kernels: &[Kernel],
) -> Vec<Finding> {
    let mut analyzer = Analyzer::new(target);
    let by_name: rustc_hash::FxHashMap<&str, &Kernel> =
        kernels.iter().map(|kernel| (kernel.name.as_str(), kernel)).collect();
    let check = |routine: &Routine| {
        let function = routine.name().into_owned();
        let report = analyzer.check(routine, by_name.get(function.as_str()).copied());
        report.into_iter().map(move |found| Finding::new(&function, found))
    };
    Routine::all(object, sections, target.family(), None).iter().flat_map(check).collect()
}

impl Target {
    /// Checks bare code as one function that starts at `address`.
    ///
    /// ```
    /// let target = isaloom::Target::builtin("gfx942")?;
    /// let code = target.encode("ds_read_b32 v1, v0 | v_mov_b32 v2, v1 | s_endpgm", 0)?;
    /// assert_eq!(target.check(&code, 0)?[0].kind, "missing-wait");
    /// # Ok::<(), isaloom::Error>(())
    /// ```
    pub fn check(&self, code: &[u8], address: u64) -> Result<Vec<Finding>, Error> {
        let section = CodeSection::new("".into(), 0, address, 0, code).map_err(Error::of)?;
        Ok(findings(self, None, &[section], &[]))
    }
}

impl CodeObject {
    /// Checks each of its functions. Code for a target that has no spec is one finding.
    pub fn check(&self) -> Result<Vec<Finding>, Error> {
        let Ok(target) = Target::builtin(self.target_name()) else {
            return Ok(vec![Finding::new("", analysis::unknown_target(self.target_name()))]);
        };
        let object = self.parsed()?;
        Ok(findings(&target, Some(&object), &object.sections, &self.kernels()?))
    }
}
