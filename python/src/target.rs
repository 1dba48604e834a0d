//! Targets: a built-in one by its name, or one of a user's spec.

use std::path::PathBuf;

use isaloom::Source;
use pyo3::prelude::*;

use crate::error;

#[pyclass(frozen, module = "isaloom")]
#[derive(Clone)]
pub struct Target(isaloom::Target);

#[pymethods]
impl Target {
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    fn __repr__(&self) -> String {
        format!("<Target {}>", self.0.name())
    }
}

/// An argument that stands for a target.
#[derive(FromPyObject)]
pub enum Chosen {
    #[pyo3(annotation = "str")]
    Builtin(String),
    #[pyo3(annotation = "Target")]
    Own(Target),
}

impl Chosen {
    pub fn get(self) -> PyResult<isaloom::Target> {
        match self {
            Chosen::Builtin(name) => isaloom::Target::builtin(&name).map_err(error),
            Chosen::Own(Target(target)) => Ok(target),
        }
    }
}

#[pyfunction]
#[pyo3(signature = (path, name=None))]
pub fn load_spec(py: Python, path: PathBuf, name: Option<&str>) -> PyResult<Target> {
    let sources = Source::read_all(&path)?;
    py.detach(|| isaloom::Target::compile(&sources, name)).map(Target).map_err(error)
}
