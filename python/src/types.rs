//! The library's types, as Python classes.

use std::collections::BTreeMap;

use isaloom::{Ignore, Launch};
use pyo3::prelude::*;
use pythonize::pythonize;

use crate::editor::Editor;
use crate::errors::severity_name;
use crate::instruction::{Instruction, Instructions};
use crate::target::Chosen;
use crate::{error, refusal, run, syntax_named};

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
    fn kernels(this: Py<Self>, py: Python) -> PyResult<Vec<Kernel>> {
        let kernels = py.detach(|| this.get().0.kernels()).map_err(error)?;
        Ok(kernels.into_iter().map(|inner| Kernel { inner, object: this.clone_ref(py) }).collect())
    }

    fn kernel(this: Py<Self>, py: Python, name: &str) -> PyResult<Kernel> {
        let inner = py.detach(|| this.get().0.kernel(name)).map_err(error)?;
        Ok(Kernel { inner, object: this })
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

    #[pyo3(signature = (*, syntax="exact"))]
    fn listing(&self, py: Python, syntax: &str) -> PyResult<String> {
        let syntax = syntax_named(syntax)?;
        py.detach(|| self.0.listing(syntax)).map_err(error)
    }

    fn with_target(&self, target: Chosen) -> PyResult<CodeObject> {
        Ok(CodeObject(self.0.clone().with_target(target.get()?)))
    }

    fn source(&self, py: Python) -> PyResult<String> {
        py.detach(|| self.0.source()).map_err(error)
    }

    #[pyo3(signature = (*, fix=false, allow=Vec::new()))]
    fn edit(&self, fix: bool, allow: Vec<String>) -> PyResult<Editor> {
        let mut editor = self.0.edit().map_err(error)?;
        allow.iter().try_for_each(|kind| editor.allow(kind)).map_err(error)?;
        if fix {
            editor.fix();
        }
        Ok(Editor(editor))
    }

    fn check(&self, py: Python) -> PyResult<Vec<Finding>> {
        Ok(py.detach(|| self.0.check()).map_err(error)?.into_iter().map(Finding).collect())
    }

    fn __repr__(&self) -> String {
        format!("<CodeObject {}, {} bytes>", self.0.target_name(), self.0.bytes().len())
    }
}

#[pyclass(frozen, module = "isaloom")]
pub struct Function(pub isaloom::Function);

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

    fn graph<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &py.detach(|| self.0.graph()))?)
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &py.detach(|| self.0.stats()).map_err(error)?)?)
    }

    fn live_registers(&self, py: Python) -> PyResult<BTreeMap<u64, Vec<String>>> {
        Ok(py.detach(|| self.0.live_registers()).map_err(error)?.into_iter().collect())
    }

    #[pyo3(signature = (new, *, ignore_registers=false, ignore_control=false, context=3))]
    fn diff<'py>(
        &self,
        py: Python<'py>,
        new: &Function,
        ignore_registers: bool,
        ignore_control: bool,
        context: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        let ignore = Ignore { registers: ignore_registers, control: ignore_control };
        Ok(pythonize(py, &py.detach(|| self.0.diff(&new.0, ignore, context)))?)
    }

    fn __repr__(&self) -> String {
        format!("<Function {:?}>", self.0.name())
    }
}

#[pyclass(frozen, module = "isaloom")]
pub struct Kernel {
    inner: isaloom::Kernel,
    object: Py<CodeObject>,
}

#[pymethods]
impl Kernel {
    #[getter]
    fn name(&self) -> &str {
        &self.inner.name
    }

    #[getter]
    fn code_size(&self) -> u64 {
        self.inner.code_size
    }

    #[getter]
    fn registers(&self) -> Option<u64> {
        self.inner.registers
    }

    #[getter]
    fn scalar_registers(&self) -> Option<u64> {
        self.inner.scalar_registers
    }

    #[getter]
    fn shared_memory(&self) -> u64 {
        self.inner.shared_memory
    }

    #[getter]
    fn scratch_memory(&self) -> u64 {
        self.inner.scratch_memory
    }

    #[getter]
    fn wave_size(&self) -> u32 {
        self.inner.wave_size
    }

    #[getter]
    fn arguments(&self) -> Vec<Argument> {
        let argument = |found: isaloom::Argument| Argument {
            offset: found.offset,
            size: found.size,
            name: found.name,
            kind: found.kind,
        };
        self.inner.arguments.iter().cloned().map(argument).collect()
    }

    #[pyo3(signature = (threads=None, *, shared=0))]
    fn occupancy<'py>(
        &self,
        py: Python<'py>,
        threads: Option<u64>,
        shared: u64,
    ) -> PyResult<Bound<'py, PyAny>> {
        let target = self.object.get().0.target().map_err(error)?;
        Ok(pythonize(py, &self.inner.occupancy(&target, threads, shared))?)
    }

    #[pyo3(signature = (grid, block, *arguments, shared=0, max_steps=Launch::MAX_STEPS, allow=Vec::new()))]
    fn run(
        &self,
        grid: &Bound<PyAny>,
        block: &Bound<PyAny>,
        arguments: Vec<Bound<PyAny>>,
        shared: u64,
        max_steps: u64,
        allow: Vec<String>,
    ) -> PyResult<()> {
        let mut launch = Launch::new(run::size(grid)?, run::size(block)?);
        (launch.shared, launch.max_steps) = (shared, max_steps);
        for kind in allow {
            match &*kind {
                "race" => launch.allow_races = true,
                "unwritten" => launch.allow_unwritten = true,
                _ => return Err(refusal(format!("`{kind}` is neither `race` nor `unwritten`"))),
            }
        }
        let sizes: Vec<u64> = self.inner.given_arguments().map(|argument| argument.size).collect();
        run::run(&self.object.get().0, &self.inner.name, &sizes, &launch, &arguments, grid.py())
    }

    fn __repr__(&self) -> String {
        format!("<Kernel {:?}>", self.inner.name)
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
        severity_name(self.0.severity)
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
