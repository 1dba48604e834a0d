//! The library's errors as exceptions.

use std::path::PathBuf;

use isaloom::{ErrorKind, Severity};
use pyo3::create_exception;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

create_exception!(isaloom, Error, PyValueError, "Input that isaloom cannot read or assemble.");
create_exception!(
    isaloom,
    TargetError,
    Error,
    "A target has no spec, or its spec does not compile."
);
create_exception!(isaloom, FileError, Error, "A binary is damaged, or does not hold what it must.");
create_exception!(
    isaloom,
    SourceError,
    Error,
    "Source does not assemble, or gives a kernel that is wrong."
);

#[pyclass(frozen, get_all, module = "isaloom")]
pub struct Diagnostic {
    message: String,
    help: Option<String>,
    path: PathBuf,
    line: Option<usize>,
    span: Option<(usize, usize)>,
}

pub fn severity_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
    }
}

/// For an argument that can't be used, and a run that fails.
pub fn refusal(cause: impl ToString) -> PyErr {
    Error::new_err(cause.to_string())
}

pub fn error(cause: impl Into<isaloom::Error>) -> PyErr {
    error_in("", cause.into())
}

/// `place` goes before the message.
pub fn error_in(place: &str, cause: isaloom::Error) -> PyErr {
    let message = format!("{place}{cause}");
    match cause.kind() {
        ErrorKind::Target => TargetError::new_err(message),
        ErrorKind::File => FileError::new_err(message),
        ErrorKind::Source => {
            let diagnostics = cause.diagnostics().iter().cloned().map(|found| Diagnostic {
                message: found.message,
                help: found.help,
                path: found.path,
                line: found.line,
                span: found.span.map(|span| (span.start, span.end)),
            });
            let error = SourceError::new_err(message);
            let attached = Python::attach(|py| {
                error.value(py).setattr("diagnostics", Vec::from_iter(diagnostics))
            });
            attached.err().unwrap_or(error)
        }
        _ => Error::new_err(message),
    }
}
