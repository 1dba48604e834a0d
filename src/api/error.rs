//! The library's one error type.

use std::fmt::{self, Display};
use std::io;
use std::sync::Arc;

use crate::assembler::{AssemblyError, Diagnostic, SourceError};
use crate::container;
use crate::family::TargetError;

/// What is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A target has no spec, or its spec does not compile.
    Target,
    /// A binary is damaged, or does not hold what it must.
    File,
    /// Source does not assemble, or gives a kernel that is wrong.
    Source,
    /// An argument names what is not there, or asks for what can't be done.
    Request,
    /// What was given to write to has failed. The error's `source` says how.
    Output,
}

/// What went wrong, in the words that the command line uses.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    diagnostics: Vec<Diagnostic>,
    output: Option<Arc<io::Error>>,
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.output.as_deref()?)
    }
}

impl Error {
    pub(super) fn new(kind: ErrorKind, cause: impl Display) -> Error {
        Error { kind, message: cause.to_string(), diagnostics: Vec::new(), output: None }
    }

    pub(super) fn request(cause: impl Display) -> Error {
        Error::new(ErrorKind::Request, cause)
    }

    pub(super) fn output(cause: io::Error) -> Error {
        let output = Some(Arc::new(cause));
        Error { output, ..Error::new(ErrorKind::Output, "cannot write the output") }
    }

    /// The same, with the place that it is about before it.
    pub(crate) fn within(self, place: impl Display) -> Error {
        Error { message: format!("{place}: {self}"), ..self }
    }

    /// What is at fault.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Each error of an [`Assembler`](crate::Assembler), with its place.
    ///
    /// ```
    /// let source = ".target sm_90a\nFADD R0, R1, oops";
    /// let error = isaloom::Assembler::new().raw(0).assemble("add.s", source).unwrap_err();
    /// assert_eq!(error.kind(), isaloom::ErrorKind::Source);
    /// let first = &error.diagnostics()[0];
    /// assert_eq!((first.line, &source[first.span.clone().unwrap()]), (Some(2), "oops"));
    /// ```
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

impl From<TargetError> for Error {
    fn from(cause: TargetError) -> Error {
        Error::new(ErrorKind::Target, cause)
    }
}

impl From<container::Error> for Error {
    fn from(cause: container::Error) -> Error {
        Error::new(ErrorKind::File, cause)
    }
}

impl From<SourceError> for Error {
    fn from(cause: SourceError) -> Error {
        match cause {
            SourceError::Output(cause) => Error::output(cause),
            cause => Error::new(ErrorKind::File, cause),
        }
    }
}

impl From<AssemblyError> for Error {
    fn from(cause: AssemblyError) -> Error {
        let error = Error::new(ErrorKind::Source, &cause);
        Error { diagnostics: cause.0, ..error }
    }
}
