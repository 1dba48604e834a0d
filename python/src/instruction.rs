//! Instructions, which make Python objects only of what is asked for.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use isaloom::{
    Decoded, DecodedOperand, Decoder, OperandKind, RegisterRun, Syntax, Target, TermValue,
};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

/// The names of these registers, each once.
fn names<'py, 'r>(
    py: Python<'py>,
    runs: impl Iterator<Item = &'r RegisterRun> + Clone,
) -> PyResult<Bound<'py, PyList>> {
    let (list, mut name) = (PyList::empty(py), String::with_capacity(16));
    for (file, index) in RegisterRun::each_register(runs) {
        name.clear();
        name += file;
        if let Some(index) = index {
            name += itoa::Buffer::new().format(index);
        }
        list.append(PyString::new(py, &name))?;
    }
    Ok(list)
}

/// Some code: a function's, or bare.
struct Stretch {
    function: Option<String>,
    address: u64,
    code: Vec<u8>,
    target: Target,
    wave64: bool,
}

#[pyclass(frozen, module = "isaloom")]
pub struct Instruction {
    decoded: Decoded,
    #[pyo3(get)]
    text: String,
    stretch: Arc<Stretch>,
}

#[pymethods]
impl Instruction {
    #[getter]
    fn address(&self) -> u64 {
        self.decoded.address()
    }

    #[getter]
    fn bytes(&self) -> &[u8] {
        let offset = self.decoded.address().wrapping_sub(self.stretch.address) as usize;
        &self.stretch.code[offset..][..self.decoded.size()]
    }

    #[getter]
    fn mnemonic(&self) -> Option<&str> {
        self.decoded.mnemonic()
    }

    #[getter]
    fn guard(&self) -> Option<Operand> {
        self.decoded.guard().cloned().map(Operand)
    }

    #[getter]
    fn modifiers<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let all = PyDict::new(py);
        self.decoded
            .modifiers()
            .try_for_each(|found| all.set_item(&*found.name, found.value.as_deref()))?;
        Ok(all)
    }

    #[getter]
    fn operands(&self) -> Vec<Operand> {
        self.decoded.operands().cloned().map(Operand).collect()
    }

    #[getter]
    fn reads<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        names(py, self.decoded.reads())
    }

    #[getter]
    fn writes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        names(py, self.decoded.writes())
    }

    #[getter]
    fn branch(&self) -> Option<u64> {
        self.decoded.branch()
    }

    #[getter]
    fn control(&self) -> Option<Control> {
        self.decoded.control().map(Control::from)
    }

    #[getter]
    fn tags(&self) -> BTreeMap<&str, &str> {
        self.decoded.tags().into_iter().collect()
    }

    #[getter]
    fn function(&self) -> Option<&str> {
        self.stretch.function.as_deref()
    }

    fn __str__(&self) -> &str {
        &self.text
    }

    fn __repr__(&self) -> String {
        format!("<Instruction {:#x}: {}>", self.decoded.address(), self.text)
    }
}

#[pyclass(frozen, get_all, module = "isaloom")]
pub struct Control {
    stall: u8,
    yields: bool,
    write: Option<u8>,
    read: Option<u8>,
    wait: u8,
}

impl From<isaloom::Control> for Control {
    fn from(isaloom::Control { stall, yields, write, read, wait }: isaloom::Control) -> Control {
        Control { stall, yields, write, read, wait }
    }
}

#[pyclass(frozen, module = "isaloom")]
pub struct Operand(DecodedOperand);

#[pymethods]
impl Operand {
    #[getter]
    fn text(&self) -> &str {
        &self.0.text
    }

    #[getter]
    fn access(&self) -> &str {
        self.0.access.name()
    }

    #[getter]
    fn kind(&self) -> &str {
        self.0.kind.name()
    }

    #[getter]
    fn value(&self, py: Python) -> PyResult<Py<PyAny>> {
        match (self.0.kind, self.0.value()) {
            (OperandKind::Label, Some(TermValue::Number(at))) => at.cast_unsigned().into_py_any(py),
            (_, Some(TermValue::Number(number))) => number.into_py_any(py),
            (_, Some(TermValue::Float(number, _))) => number.into_py_any(py),
            (_, Some(TermValue::Name(name))) => (**name).into_py_any(py),
            _ => Ok(py.None()),
        }
    }

    #[getter]
    fn registers<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        names(py, self.0.registers.iter())
    }

    fn __str__(&self) -> &str {
        &self.0.text
    }

    fn __repr__(&self) -> String {
        format!("<Operand {} ({})>", self.0.text, self.access())
    }
}

/// Decodes stretches of code in turn.
pub struct Instructions {
    syntax: Syntax,
    stretches: std::vec::IntoIter<Stretch>,
    current: Option<(Arc<Stretch>, Decoder)>,
    offset: usize,
}

impl Instructions {
    fn new(stretches: Vec<Stretch>, syntax: Syntax) -> Instructions {
        Instructions { syntax, stretches: stretches.into_iter(), current: None, offset: 0 }
    }

    pub fn of_code(
        code: &[u8],
        address: u64,
        target: Target,
        wave64: bool,
        syntax: Syntax,
    ) -> Instructions {
        Instructions::new(
            vec![Stretch { function: None, address, code: code.into(), target, wave64 }],
            syntax,
        )
    }

    pub fn of_functions(functions: Vec<isaloom::Function>, syntax: Syntax) -> Instructions {
        let stretch = |function: isaloom::Function| Stretch {
            function: Some(function.name().into()),
            address: function.address(),
            code: function.code().into(),
            target: function.target().clone(),
            wave64: function.is_wave64(),
        };
        Instructions::new(functions.into_iter().map(stretch).collect(), syntax)
    }
}

impl Iterator for Instructions {
    type Item = Instruction;

    fn next(&mut self) -> Option<Instruction> {
        loop {
            if let Some((stretch, decoder)) = &mut self.current
                && let Some((found, text)) =
                    decoder.decode_with_text(&stretch.code, self.offset, stretch.address)
            {
                self.offset += found.size();
                return Some(Instruction {
                    decoded: found.clone(),
                    text: text.into(),
                    stretch: stretch.clone(),
                });
            }
            let next = self.stretches.next()?;
            let kept =
                self.current.take().filter(|(last, _)| last.target.name() == next.target.name());
            let mut decoder =
                kept.map_or_else(|| next.target.decoder(self.syntax), |(_, decoder)| decoder);
            decoder.set_wave64(next.wave64);
            (self.current, self.offset) = (Some((Arc::new(next), decoder)), 0);
        }
    }
}

#[pyclass(frozen, module = "isaloom")]
pub struct InstructionStream(pub Mutex<Instructions>);

#[pymethods]
impl InstructionStream {
    fn __iter__(stream: PyRef<Self>) -> PyRef<Self> {
        stream
    }

    fn __next__(&self) -> Option<Instruction> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).next()
    }
}
