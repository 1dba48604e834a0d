//! Looks for hazards, as `isaloom check` does.

use std::fmt;

use super::{CodeObject, Error};
use crate::analysis::{self, Analyzer, Routine, Severity, Subject};
use crate::container::printable;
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

fn findings(target: &Target, subject: &Subject) -> Vec<Finding> {
    let mut analyzer = Analyzer::new(target);
    let check = |routine: &Routine| {
        let (function, report) =
            (routine.name().into_owned(), analyzer.check(routine, subject.kernel(routine)));
        report.into_iter().map(move |found| Finding::new(&function, found))
    };
    subject.routines(target.family()).iter().flat_map(check).collect()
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
        Ok(findings(self, &Subject::read(code, Some(&[(address, 0..code.len())]))?))
    }
}

impl CodeObject {
    /// Checks each of its functions. Code for a target that has no spec is one finding.
    pub fn check(&self) -> Result<Vec<Finding>, Error> {
        let Ok(target) = self.target() else {
            return Ok(vec![Finding::new("", analysis::unknown_target(self.target_name()))]);
        };
        Ok(findings(&target, &Subject::read(self.bytes(), None)?))
    }
}
