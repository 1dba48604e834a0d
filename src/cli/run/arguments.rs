//! A kernel's arguments, as the command line spells them.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use crate::Input;
use crate::api::{Array, integer};
use crate::cli::Usage;

const SIZE_LIMIT: u64 = 4 << 30;

pub enum Argument {
    Bytes(Vec<u8>),
    Array(PathBuf, Array),
    /// The array at this place among the arguments, once more.
    Again(usize),
}

pub fn read_array(path: &Path) -> Result<Array> {
    let read = || {
        let mut file = std::fs::File::open(path)?;
        let (size, mut bytes) = (file.metadata()?.len(), Vec::new());
        if size > SIZE_LIMIT || bytes.try_reserve_exact(size as usize + 1).is_err() {
            bail!("its {size} bytes are past the limit of 4 GiB, or more than there is memory for");
        }
        file.by_ref().take(SIZE_LIMIT).read_to_end(&mut bytes)?;
        Array::parse(bytes).map_err(anyhow::Error::msg)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn number(kind: &str, text: &str) -> Option<Vec<u8>> {
    let float = || text.parse::<f64>().ok();
    Some(match kind {
        "f16" => half::f16::from_f64(float()?).to_le_bytes().into(),
        "bf16" => half::bf16::from_f64(float()?).to_le_bytes().into(),
        "f32" => text.parse::<f32>().ok()?.to_le_bytes().into(),
        "f64" => float()?.to_le_bytes().into(),
        _ => {
            let bits: u32 = kind
                .strip_prefix(['i', 'u'])?
                .parse()
                .ok()
                .filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?;
            let in_hex = || {
                integer(text.as_bytes()).filter(|&(_, len)| len == text.len()).map(|(value, _)| {
                    if text.starts_with('-') { value.into() } else { value.cast_unsigned().into() }
                })
            };
            let value: i128 = text.parse().ok().or_else(in_hex)?;
            let least = if kind.starts_with('i') { -1 << (bits - 1) } else { 0 };
            (least..least + (1 << bits))
                .contains(&value)
                .then(|| value.to_le_bytes()[..bits as usize / 8].to_vec())?
        }
    })
}

pub fn parse(words: &[String]) -> Result<Vec<Argument>> {
    let mut arguments: Vec<Argument> = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let (path, lower) = (Path::new(word), word.trim().to_ascii_lowercase());
        let earlier = |is_it: &dyn Fn(&Path) -> bool| {
            arguments
                .iter()
                .position(|other| matches!(other, Argument::Array(own, _) if is_it(own)))
        };
        let argument = match lower.split_once(':') {
            _ if lower.ends_with(".npy") => {
                match earlier(&|own| same_file::is_same_file(own, path).unwrap_or(false)) {
                    Some(at) => Some(Argument::Again(at)),
                    None if earlier(&|own| own.file_name() == path.file_name()).is_some() => {
                        bail!(Usage(format!(
                            "two arrays are called {}, and one's result would replace the other's",
                            path.file_name().unwrap_or_default().display()
                        )))
                    }
                    None => Some(Argument::Array(path.into(), read_array(path)?)),
                }
            }
            Some(("hex", digits)) => {
                hex::decode(digits.replace(char::is_whitespace, "")).ok().map(Argument::Bytes)
            }
            Some((kind, text)) => number(kind, text).map(Argument::Bytes),
            None => None,
        };
        arguments.push(argument.ok_or_else(|| {
            anyhow!(Usage(format!(
                "argument {}, `{}`, is not NAME.npy, hex: and whole bytes, or a type and a number that fits it, such as i32:5 or f32:1.5",
                index + 1,
                word.escape_debug()
            )))
        })?);
    }
    Ok(arguments)
}

impl Argument {
    /// An array's path, and the bytes of its file as they are now.
    pub fn file(&self) -> Option<(&Path, &[u8])> {
        let Argument::Array(path, array) = self else { return None };
        Some((path, &array.file))
    }

    pub fn input(&mut self) -> Input<'_> {
        match self {
            Argument::Bytes(bytes) => Input::Bytes(bytes.clone()),
            &mut Argument::Again(index) => Input::Again(index),
            Argument::Array(path, array) => Input::Array {
                name: path.display().to_string(),
                element: array.alignment,
                bytes: array.data(),
            },
        }
    }
}
