//! Runs a kernel on NumPy arrays, through the array interface, so that NumPy itself is not needed to build.

use isaloom::{Input, Launch};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFloat, PyInt};

use crate::refusal;

/// One number, or a sequence of up to three.
pub fn size(given: &Bound<PyAny>) -> PyResult<[u32; 3]> {
    let sides: Vec<u32> = given.extract().map(|side| vec![side]).or_else(|_| given.extract())?;
    if !(1..=3).contains(&sides.len()) {
        return Err(refusal("a grid or a block has one to three sides"));
    }
    Ok(std::array::from_fn(|axis| sides.get(axis).copied().unwrap_or(1)))
}

/// An argument, while no slice of it exists yet.
enum Given {
    Bytes(Vec<u8>),
    Array { start: usize, len: usize, element: usize, is_writable: bool },
}

/// A plain number takes the size that the kernel declares.
fn given(value: &Bound<PyAny>, declared: Option<u64>) -> PyResult<Given> {
    if let Ok(bytes) = value.cast::<PyBytes>() {
        return Ok(Given::Bytes(bytes.as_bytes().into()));
    }
    let Ok(interface) = value.getattr("__array_interface__") else {
        let size = declared.unwrap_or(4);
        let bytes = match size {
            _ if value.is_instance_of::<PyInt>() => {
                let (number, limit) = (value.extract::<i128>()?, 1i128 << (8 * size.min(15)));
                let fits = size <= 8 && (-limit / 2..limit).contains(&number);
                fits.then(|| number.to_le_bytes()[..size as usize].to_vec())
            }
            4 if value.is_instance_of::<PyFloat>() => {
                Some(value.extract::<f32>()?.to_le_bytes().into())
            }
            8 if value.is_instance_of::<PyFloat>() => {
                Some(value.extract::<f64>()?.to_le_bytes().into())
            }
            _ => None,
        };
        return bytes.map(Given::Bytes).ok_or_else(|| {
            refusal(format!(
                "it is no NumPy array or scalar, and no number or bytes that fit {size} bytes"
            ))
        });
    };
    let kind: String = interface.get_item("typestr")?.extract()?;
    if kind.starts_with('>') || value.getattr("dtype")?.getattr("hasobject")?.extract()? {
        return Err(refusal("it is big-endian, or holds Python objects"));
    }
    if interface.get_item("shape")?.len()? == 0 {
        return Ok(Given::Bytes(value.call_method0("tobytes")?.extract()?));
    }
    if !value.getattr("flags")?.getattr("forc")?.extract()? {
        return Err(refusal("its elements do not lie side by side"));
    }
    let (start, is_constant): (usize, bool) = interface.get_item("data")?.extract()?;
    let (len, element) = (
        value.getattr("nbytes")?.extract()?,
        value.getattr("dtype")?.getattr("alignment")?.extract()?,
    );
    Ok(Given::Array { start, len, element, is_writable: !is_constant })
}

pub fn run(
    object: &isaloom::CodeObject,
    name: &str,
    sizes: &[u64],
    launch: &Launch,
    arguments: &[Bound<PyAny>],
    py: Python,
) -> PyResult<()> {
    let about = |index: usize, cause: &dyn std::fmt::Display| {
        refusal(format!("argument {}: {cause}", index + 1))
    };
    let each = arguments.iter().enumerate().map(|(index, value)| {
        given(value, sizes.get(index).copied()).map_err(|cause| about(index, cause.value(py)))
    });
    let all: Vec<Given> = each.collect::<PyResult<_>>()?;
    let mut copies: Vec<Vec<u8>> = vec![Vec::new(); all.len()];
    let mut inputs = Vec::new();
    for ((index, own), copy) in all.iter().enumerate().zip(&mut copies) {
        let &Given::Array { start, len, element, is_writable } = own else {
            inputs.extend(if let Given::Bytes(bytes) = own {
                Some(Input::Bytes(bytes.clone()))
            } else {
                None
            });
            continue;
        };
        let overlaps = |other: &Given| matches!(*other, Given::Array { start: from, len: size, .. } if from < start + len && start < from + size);
        let bytes = match all[..index].iter().position(overlaps) {
            Some(at) if matches!(all[at], Given::Array { start: from, len: size, .. } if (from, size) == (start, len)) =>
            {
                inputs.push(Input::Again(at));
                continue;
            }
            Some(at) => {
                return Err(about(index, &format!("it overlaps argument {} in part", at + 1)));
            }
            None if !is_writable || len == 0 => {
                *copy = arguments[index].call_method1("tobytes", ("A",))?.extract()?;
                &mut copy[..]
            }
            // SAFETY: NumPy says that these bytes are there and can be written, `arguments` keeps the array alive,
            // and no other argument overlaps it.
            None => unsafe { std::slice::from_raw_parts_mut(start as *mut u8, len) },
        };
        inputs.push(Input::Array { name: format!("argument {}", index + 1), bytes, element });
    }
    let report = py.detach(|| object.run(name, launch, &mut inputs)).map_err(refusal)?;
    let arrays =
        inputs.iter().enumerate().filter(|(_, input)| matches!(input, Input::Array { .. }));
    let lost = arrays.zip(report.changed).find(|((index, _), changed)| {
        *changed && matches!(all[*index], Given::Array { is_writable: false, .. })
    });
    lost.map_or(Ok(()), |((index, _), _)| {
        Err(about(index, &"the kernel writes to it, and it is read-only"))
    })
}
