//! The library's editor, as a Python class.

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::types::Function;
use crate::{error, warn};

#[pyclass(module = "isaloom")]
pub struct Editor(pub isaloom::Editor);

#[pymethods]
impl Editor {
    fn blocks(&mut self, function: &Function) -> PyResult<Vec<u64>> {
        self.0.blocks(&function.0).map_err(error)
    }

    fn insert(&mut self, function: &Function, address: u64, lines: &str) -> PyResult<()> {
        self.0.insert(&function.0, address, lines).map_err(error)
    }

    fn replace(&mut self, function: &Function, address: u64, lines: &str) -> PyResult<()> {
        self.0.replace(&function.0, address, lines).map_err(error)
    }

    fn delete(&mut self, function: &Function, address: u64) -> PyResult<()> {
        self.0.delete(&function.0, address).map_err(error)
    }

    #[pyo3(signature = (function, address, *, stall, yields, write=None, read=None, wait=0))]
    #[allow(clippy::too_many_arguments)]
    fn set_control(
        &mut self,
        function: &Function,
        address: u64,
        stall: u8,
        yields: bool,
        write: Option<u8>,
        read: Option<u8>,
        wait: u8,
    ) -> PyResult<()> {
        let control = isaloom::Control { stall, yields, write, read, wait };
        self.0.set_control(&function.0, address, control).map_err(error)
    }

    fn label(&mut self, function: &Function, address: u64) -> PyResult<String> {
        self.0.label(&function.0, address).map_err(error)
    }

    #[pyo3(signature = (function, address, file, count=1))]
    fn free_registers(
        &mut self,
        function: &Function,
        address: u64,
        file: &str,
        count: u16,
    ) -> PyResult<u16> {
        self.0.free_registers(&function.0, address, file, count).map_err(error)
    }

    #[pyo3(signature = (function, file, count=1))]
    fn reserve_registers(&mut self, function: &Function, file: &str, count: u16) -> PyResult<u16> {
        self.0.reserve_registers(&function.0, file, count).map_err(error)
    }

    fn add_parameter(&mut self, kernel: &Function, name: &str, size: u64) -> PyResult<String> {
        self.0.add_parameter(&kernel.0, name, size).map_err(error)
    }

    fn save<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let made = py.detach(|| self.0.save()).map_err(error)?;
        made.warnings.into_iter().try_for_each(|warning| warn(py, warning))?;
        Ok(PyBytes::new(py, &made.bytes))
    }
}
