//! The library's types, as Python classes.

use isaloom::Severity;
use pyo3::prelude::*;

use crate::instruction::{Instruction, Instructions};
use crate::{error, syntax_named};

#[pyclass(frozen, module = "isaloom")]
pub struct CodeObject(pub isaloom::CodeObject);

#[pymethods]
impl CodeObject {
    #[getter]
    fn target(&self) -> &str {
        self.0.target_name()
    }

    #[getter]
    fn bytes(&self) -> &[u8] {
        self.0.bytes()
    }

    #[getter]
    fn kernels(&self, py: Python) -> PyResult<Vec<Kernel>> {
        Ok(py.detach(|| self.0.kernels()).map_err(error)?.into_iter().map(Kernel::new).collect())
    }

    #[getter]
    fn functions(&self, py: Python) -> PyResult<Vec<Function>> {
        Ok(py.detach(|| self.0.functions()).map_err(error)?.into_iter().map(Function).collect())
    }

    #[pyo3(signature = (*, syntax="exact"))]
    fn disassemble(&self, py: Python, syntax: &str) -> PyResult<Vec<Instruction>> {
        let syntax = syntax_named(syntax)?;
        py.detach(|| {
            Ok(Instructions::of_functions(self.0.functions().map_err(error)?, syntax).collect())
        })
    }

    fn source(&self, py: Python) -> PyResult<String> {
        py.detach(|| self.0.source()).map_err(error)
    }

    fn check(&self, py: Python) -> PyResult<Vec<Finding>> {
        Ok(py.detach(|| self.0.check()).map_err(error)?.into_iter().map(Finding).collect())
    }

    fn __repr__(&self) -> String {
        format!("<CodeObject {}, {} bytes>", self.0.target_name(), self.0.bytes().len())
    }
}

#[pyclass(frozen, module = "isaloom")]
pub struct Function(isaloom::Function);

#[pymethods]
impl Function {
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn address(&self) -> u64 {
        self.0.address()
    }

    #[getter]
    fn code(&self) -> &[u8] {
        self.0.code()
    }

    #[pyo3(signature = (*, syntax="exact"))]
    fn disassemble(&self, py: Python, syntax: &str) -> PyResult<Vec<Instruction>> {
        let syntax = syntax_named(syntax)?;
        Ok(py.detach(|| Instructions::of_functions(vec![self.0.clone()], syntax).collect()))
    }

    fn __repr__(&self) -> String {
        format!("<Function {:?}>", self.0.name())
    }
}

#[pyclass(frozen, get_all, module = "isaloom")]
pub struct Kernel {
    name: String,
    code_size: u64,
    registers: Option<u64>,
    scalar_registers: Option<u64>,
    shared_memory: u64,
    scratch_memory: u64,
    wave_size: u32,
    arguments: Vec<Argument>,
}

impl Kernel {
    fn new(kernel: isaloom::Kernel) -> Kernel {
        let isaloom::Kernel {
            name,
            code_size,
            registers,
            scalar_registers,
            shared_memory,
            scratch_memory,
            wave_size,
            ..
        } = kernel;
        let argument = |found: isaloom::Argument| Argument {
            offset: found.offset,
            size: found.size,
            name: found.name,
            kind: found.kind,
        };
        let arguments = kernel.arguments.into_iter().map(argument).collect();
        Kernel {
            name,
            code_size,
            registers,
            scalar_registers,
            shared_memory,
            scratch_memory,
            wave_size,
            arguments,
        }
    }
}

#[pymethods]
impl Kernel {
    fn __repr__(&self) -> String {
        format!("<Kernel {:?}>", self.name)
    }
}

#[pyclass(frozen, get_all, module = "isaloom")]
#[derive(Clone)]
pub struct Argument {
    offset: u64,
    size: u64,
    name: Option<String>,
    kind: Option<String>,
}

#[pyclass(frozen, module = "isaloom")]
pub struct Finding(pub isaloom::Finding);

#[pymethods]
impl Finding {
    #[getter]
    fn severity(&self) -> &str {
        match self.0.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
        }
    }

    #[getter]
    fn function(&self) -> &str {
        &self.0.function
    }

    #[getter]
    fn kind(&self) -> &str {
        self.0.kind
    }

    #[getter]
    fn message(&self) -> &str {
        &self.0.message
    }

    #[getter]
    fn fix(&self) -> &str {
        &self.0.fix
    }

    #[getter]
    fn address(&self) -> u64 {
        self.0.address
    }

    #[getter]
    fn producer(&self) -> Option<u64> {
        self.0.producer
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Finding {}>", self.0)
    }
}
