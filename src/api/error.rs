//! The library's one error type.

use std::fmt::Display;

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
}

/// What went wrong, in the words that the command line uses.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    diagnostics: Vec<Diagnostic>,
}

impl Error {
    pub(super) fn new(kind: ErrorKind, cause: impl Display) -> Error {
        Error { kind, message: cause.to_string(), diagnostics: Vec::new() }
    }

    pub(super) fn request(cause: impl Display) -> Error {
        Error::new(ErrorKind::Request, cause)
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
        Error::new(ErrorKind::File, cause)
    }
}

impl From<AssemblyError> for Error {
    fn from(cause: AssemblyError) -> Error {
        Error { kind: ErrorKind::Source, message: cause.to_string(), diagnostics: cause.0 }
    }
}
