//! The Python package: a thin layer on the library. `_native.pyi` documents it.

mod editor;
mod errors;
mod instruction;
mod run;
mod target;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use isaloom::{Assembler, Binary, Syntax, Target};
use pyo3::exceptions::PyUserWarning;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use errors::{error, error_in, refusal};
use instruction::{Instruction, InstructionStream, Instructions};
use target::Chosen;
use types::{CodeObject, Finding, Function};

fn syntax_named(name: &str) -> PyResult<Syntax> {
    match name {
        "exact" => Ok(Syntax::Exact),
        "vendor" => Ok(Syntax::Vendor),
        _ => Err(refusal(format!("unknown syntax `{name}`; it is `exact` or `vendor`"))),
    }
}

fn warn(py: Python, message: String) -> PyResult<()> {
    py.import("warnings")?.call_method1("warn", (message, py.get_type::<PyUserWarning>()))?;
    Ok(())
}

/// The code objects of a file. Those for targets that have no spec are skipped with a warning, unless
/// it has no others.
fn known_objects(py: Python, file: &[u8]) -> PyResult<Vec<isaloom::CodeObject>> {
    let objects =
        py.detach(|| Binary::parse(file)?.code_objects(None).collect::<Result<Vec<_>, _>>());
    let (known, unknown): (Vec<_>, Vec<_>) = (objects.map_err(error)?.into_iter())
        .partition(|object| Target::builtin(object.target_name()).is_ok());
    if known.is_empty() {
        return Ok(unknown);
    }
    for target in unknown.iter().map(isaloom::CodeObject::target_name).collect::<BTreeSet<_>>() {
        warn(py, format!("skipped the code for {target}, since there is no spec for it"))?;
    }
    Ok(known)
}

#[pyfunction]
#[pyo3(signature = (code, target=None, *, address=0, syntax="exact", wave64=false))]
fn disassemble(
    py: Python,
    code: PyBackedBytes,
    target: Option<Chosen>,
    address: u64,
    syntax: &str,
    wave64: bool,
) -> PyResult<Vec<Instruction>> {
    let stream = stream(py, code, target, address, syntax, wave64)?;
    Ok(py.detach(|| stream.0.into_inner().into_iter().flatten().collect()))
}

#[pyfunction]
#[pyo3(signature = (code, target=None, *, address=0, syntax="exact", wave64=false))]
fn stream(
    py: Python,
    code: PyBackedBytes,
    target: Option<Chosen>,
    address: u64,
    syntax: &str,
    wave64: bool,
) -> PyResult<InstructionStream> {
    let syntax = syntax_named(syntax)?;
    let instructions = match target {
        Some(target) => Instructions::of_code(&code, address, target.get()?, wave64, syntax),
        None => {
            let objects = known_objects(py, &code)?;
            let each = py.detach(|| objects.iter().map(|object| object.functions()).collect());
            let each: Vec<Vec<_>> = Result::map_err(each, |cause: isaloom::Error| error(cause))?;
            Instructions::of_functions(each.concat(), syntax)
        }
    };
    Ok(InstructionStream(instructions.into()))
}

#[pyfunction]
#[pyo3(signature = (source, target=None, *, raw=None, address=0, include=Vec::new(), files=None, symbols=None, wave64=false, fix=false, check=false, allow=Vec::new()))]
#[allow(clippy::too_many_arguments)]
fn assemble<'py>(
    py: Python<'py>,
    source: &str,
    target: Option<Chosen>,
    raw: Option<bool>,
    address: u64,
    include: Vec<PathBuf>,
    files: Option<BTreeMap<PathBuf, Vec<u8>>>,
    symbols: Option<BTreeMap<String, i64>>,
    wave64: bool,
    fix: bool,
    check: bool,
    allow: Vec<String>,
) -> PyResult<Bound<'py, PyBytes>> {
    let mut assembler = include.into_iter().fold(Assembler::new(), Assembler::include);
    assembler =
        allow.iter().try_fold(assembler, |assembler, kind| assembler.allow(kind)).map_err(error)?;
    assembler = if fix { assembler.fix() } else { assembler };
    assembler = if check { assembler.check() } else { assembler };
    for (name, value) in symbols.unwrap_or_default() {
        assembler = assembler.define(&name, value);
    }
    if raw.unwrap_or(target.is_some()) {
        assembler = assembler.raw(address);
    }
    if let Some(target) = target {
        assembler = assembler.target(target.get()?.with_wave64(wave64));
    }
    if let Some(files) = files {
        assembler = assembler.files(files);
    }
    let made = py.detach(|| assembler.assemble("<source>", source)).map_err(error)?;
    made.warnings.into_iter().try_for_each(|warning| warn(py, warning))?;
    Ok(PyBytes::new(py, &made.bytes))
}

#[pyfunction]
#[pyo3(signature = (path, target=None))]
fn open(py: Python, path: PathBuf, target: Option<&str>) -> PyResult<Vec<CodeObject>> {
    // Python's own reading gives the usual OSError, with the file's name.
    let file: PyBackedBytes =
        path.clone().into_pyobject(py)?.call_method0("read_bytes")?.extract()?;
    py.detach(|| objects_in(&Binary::parse_at(&file, &path)?, target))
        .map_err(|cause| error_in(&format!("{}: ", path.display()), cause))
}

#[pyfunction]
#[pyo3(signature = (file, target=None))]
fn load(py: Python, file: PyBackedBytes, target: Option<&str>) -> PyResult<Vec<CodeObject>> {
    py.detach(|| objects_in(&Binary::parse(&file)?, target)).map_err(error)
}

fn objects_in(file: &Binary, target: Option<&str>) -> Result<Vec<CodeObject>, isaloom::Error> {
    file.code_objects(target).map(|object| object.map(CodeObject)).collect()
}

#[pyfunction]
#[pyo3(signature = (code, target, *, address=0, wave64=false))]
fn function(code: PyBackedBytes, target: Chosen, address: u64, wave64: bool) -> PyResult<Function> {
    target.get()?.with_wave64(wave64).function(&code, address).map(Function).map_err(error)
}

#[pyfunction]
#[pyo3(signature = (code, target, *, address=0, syntax="exact", wave64=false))]
fn explain(
    code: PyBackedBytes,
    target: Chosen,
    address: u64,
    syntax: &str,
    wave64: bool,
) -> PyResult<String> {
    Ok(target.get()?.with_wave64(wave64).explain(&code, address, syntax_named(syntax)?))
}

#[pyfunction]
#[pyo3(signature = (code, target=None, *, wave64=false))]
fn check(
    py: Python,
    code: PyBackedBytes,
    target: Option<Chosen>,
    wave64: bool,
) -> PyResult<Vec<Finding>> {
    let target = target.map(Chosen::get).transpose()?;
    let work = || -> Result<Vec<isaloom::Finding>, isaloom::Error> {
        match target {
            Some(target) => target.with_wave64(wave64).check(&code, 0),
            None => Ok(Binary::parse(&code)?
                .code_objects(None)
                .map(|object| object?.check())
                .collect::<Result<Vec<_>, _>>()?
                .concat()),
        }
    };
    Ok(py.detach(work).map_err(error)?.into_iter().map(Finding).collect())
}

#[pyfunction]
fn replace<'py>(
    py: Python<'py>,
    file: PyBackedBytes,
    old: &CodeObject,
    new: PyBackedBytes,
) -> PyResult<Bound<'py, PyBytes>> {
    let replaced = py.detach(|| Binary::parse(&file)?.replace(&old.0, &new)).map_err(error)?;
    Ok(PyBytes::new(py, &replaced))
}

#[pyfunction]
fn targets() -> Vec<&'static str> {
    Target::builtin_names().flatten().copied().collect()
}

#[pyfunction]
fn run_command(py: Python, arguments: Vec<OsString>) -> u8 {
    let status = py.detach(|| isaloom::cli::run(arguments));
    (0..=2).find(|&code| ExitCode::from(code) == status).unwrap_or(1)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::editor::Editor;
    #[pymodule_export]
    use super::errors::{Diagnostic, Error, FileError, SourceError, TargetError};
    #[pymodule_export]
    use super::instruction::{Control, Instruction, InstructionStream, Operand};
    #[pymodule_export]
    use super::target::{Target, load_spec};
    #[pymodule_export]
    use super::types::{Argument, CodeObject, Finding, Function, Kernel};
    #[pymodule_export]
    use super::{
        assemble, check, disassemble, explain, function, load, open, replace, run_command, stream,
        targets,
    };
}
