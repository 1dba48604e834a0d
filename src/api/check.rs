//! Looks for hazards, as `isaloom check` does.

use std::fmt;

use serde::Serialize;

use super::{CodeObject, Error, Function};
use crate::analysis::{self, Place, Severity};
use crate::display::printable;
use crate::family::Target;

/// A mistake that would give wrong results and no error. It serializes as `check --format json` has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Whether the code is wrong, or only relies on more than compiled code does.
    pub severity: Severity,
    /// The function that it is in. It is empty for a finding about a whole code object.
    #[serde(skip)]
    pub function: String,
    /// Such as `missing-wait`; the manual lists them.
    pub kind: &'static str,
    /// What goes wrong.
    pub message: String,
    /// The other instruction, if it takes two.
    #[serde(rename = "producer")]
    pub other: Option<Place>,
    /// The instruction at which it goes wrong, unless it is about a whole code object.
    #[serde(rename = "consumer")]
    pub place: Option<Place>,
    /// What would put it right.
    pub fix: String,
    /// The address of the instruction at which it goes wrong.
    #[serde(skip)]
    pub address: u64,
    /// The address of the other instruction, if it takes two.
    #[serde(skip)]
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
            address: found.consumer.as_ref().map_or(0, |place| place.address),
            producer: found.producer.as_ref().map(|place| place.address),
            other: found.producer,
            place: found.consumer,
        }
    }

    /// The one for machine code that there is no spec for.
    pub(crate) fn unknown_target(name: &str) -> Finding {
        Finding::new("", analysis::unknown_target(name))
    }
}

impl Function {
    /// Its findings: the errors and then the warnings, each in the order of their addresses.
    pub fn check(&self) -> Vec<Finding> {
        let found = self.analyse(|analyzer, routine| analyzer.check(routine, self.kernel()));
        found.into_iter().map(|found| Finding::new(self.name(), found)).collect()
    }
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
        self.bare_code(code.into(), address)?.check()
    }
}

impl CodeObject {
    /// Checks each of its functions. Code for a target that has no spec is one finding.
    pub fn check(&self) -> Result<Vec<Finding>, Error> {
        if self.target().is_err() {
            return Ok(vec![Finding::unknown_target(self.target_name())]);
        }
        self.require_metadata()?;
        Ok(self.routines(None)?.iter().flat_map(Function::check).collect())
    }
}
