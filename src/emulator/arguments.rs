//! A kernel's arguments: checked against what it declares, and laid out as it expects them.

use rustc_hash::FxHashMap;

use super::Launch;
use crate::container::{Argument, Kernel};

const MOST_BYTES: u64 = 1 << 16;

/// An argument for a kernel.
#[derive(Debug)]
pub enum Input<'a> {
    /// A number or a struct, as its little-endian bytes.
    Bytes(Vec<u8>),
    /// A pointer to an array, which the kernel may change.
    Array {
        /// What messages call it.
        name: String,
        /// Its contents.
        bytes: &'a mut [u8],
        /// The size of one element.
        element: usize,
    },
    /// A second pointer to the array at this earlier place among the arguments.
    Again(usize),
}

impl<'a> Input<'a> {
    /// A number.
    pub fn value<T: bytemuck::Pod>(value: T) -> Self {
        Input::Bytes(bytemuck::bytes_of(&value).to_vec())
    }

    /// A pointer to these numbers.
    pub fn array<T: bytemuck::Pod>(name: &str, items: &'a mut [T]) -> Self {
        Input::Array {
            name: name.into(),
            element: align_of::<T>(),
            bytes: bytemuck::cast_slice_mut(items),
        }
    }
}

pub struct Buffer(pub Vec<u8>);

impl Buffer {
    /// `addresses` has a place for each argument. Without declarations, each argument is aligned to its size.
    pub fn of(
        kernel: Option<&Kernel>,
        inputs: &[Input],
        addresses: &[u64],
    ) -> Result<Buffer, String> {
        // An AMD file without metadata says nothing of its arguments.
        let is_declared = |kernel: &&Kernel| {
            kernel.descriptor.is_none()
                || kernel.stated.is_some()
                    && !(kernel.arguments.is_empty() && kernel.argument_size > 0)
        };
        let declared: Option<Vec<&Argument>> =
            kernel.filter(is_declared).map(|kernel| kernel.given_arguments().collect());
        if let Some(declared) = declared.as_ref().filter(|declared| declared.len() != inputs.len())
        {
            let sizes: Vec<String> =
                declared.iter().map(|argument| argument.size.to_string()).collect();
            let sizes = if sizes.is_empty() {
                String::new()
            } else {
                format!(", of {} bytes", sizes.join(", "))
            };
            return Err(format!(
                "the kernel takes {} arguments{sizes}, and was given {}",
                declared.len(),
                inputs.len()
            ));
        }
        let (mut buffer, mut end) = (Buffer(Vec::new()), 0u64);
        buffer.reach(kernel.map_or(0, |kernel| kernel.argument_size))?;
        for (index, input) in inputs.iter().enumerate() {
            let bytes = match input {
                Input::Bytes(bytes) => bytes.clone(),
                Input::Array { .. } => addresses[index].to_le_bytes().into(),
                &Input::Again(earlier) => match inputs[..index].get(earlier) {
                    Some(Input::Array { .. }) => addresses[earlier].to_le_bytes().into(),
                    _ => {
                        return Err(format!(
                            "argument {} repeats one that is no earlier array",
                            index + 1
                        ));
                    }
                },
            };
            let size = bytes.len() as u64;
            let offset = match declared.as_ref().map(|declared| declared[index]) {
                Some(argument) if argument.size != size => {
                    let given = if let Input::Bytes(_) = input {
                        size.to_string()
                    } else {
                        "an array, whose pointer has 8".into()
                    };
                    return Err(format!(
                        "argument {} has {} bytes, and was given {given}",
                        index + 1,
                        argument.size
                    ));
                }
                Some(argument) => argument.offset,
                None => end.next_multiple_of(1 << (size | 8).trailing_zeros()),
            };
            end = offset.saturating_add(size);
            buffer.reach(end)?;
            buffer.0[offset as usize..end as usize].copy_from_slice(&bytes);
        }
        Ok(buffer)
    }

    fn reach(&mut self, end: u64) -> Result<(), String> {
        if end > MOST_BYTES {
            return Err(format!("the arguments take {end} bytes, and the limit is {MOST_BYTES}"));
        }
        self.0.resize(self.0.len().max(end as usize), 0);
        Ok(())
    }

    pub fn put(&mut self, offset: usize, size: usize, value: u64) {
        self.0
            .iter_mut()
            .skip(offset)
            .take(size)
            .zip(value.to_le_bytes())
            .for_each(|(byte, new)| *byte = new);
    }

    /// Fills in the arguments that AMD's runtime adds. Those for services that are not modelled stay zero.
    pub fn fill_hidden(
        &mut self,
        kernel: Option<&Kernel>,
        launch: &Launch,
        figures: &FxHashMap<String, u64>,
    ) {
        for argument in kernel.iter().flat_map(|kernel| &kernel.arguments) {
            let name = argument.kind.as_deref().and_then(|kind| kind.strip_prefix("hidden_"));
            let value = match name.unwrap_or("") {
                name if let Some(axis) = name.strip_prefix("block_count_") => {
                    figures.get(&format!("blocks {axis}")).copied()
                }
                name if let Some(axis) = name.strip_prefix("group_size_") => {
                    figures.get(&format!("threads {axis}")).copied()
                }
                "grid_dims" => Some(launch.dimensions()),
                "dynamic_lds_size" => Some(launch.shared),
                "shared_base" => figures.get("shared window").map(|address| address >> 32),
                "private_base" => figures.get("private window").map(|address| address >> 32),
                _ => None,
            };
            value.inspect(|&value| {
                self.put(argument.offset as usize, argument.size as usize, value)
            });
        }
    }
}
