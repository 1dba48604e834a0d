//! AMD's metadata note: MessagePack, to and from the YAML of an `.amdgpu_metadata` block.
//!
//! YAML becomes the bytes that LLVM writes for it: keys sorted, each value in its shortest form.

use std::fmt::Write;

use rmpv::{Value, ValueRef};
use yaml_rust2::parser::{Event, Parser, Tag};
use yaml_rust2::scanner::{Marker, TScalarStyle};

use crate::container::{Result, error};
use crate::display::printable;

pub const NOTE_OWNER: &[u8] = b"AMDGPU";
pub const NOTE_TYPE: u32 = 32;

/// Real metadata is five levels deep.
const DEPTH_LIMIT: usize = 64;

/// The keys whose values are text even where they read as a number or a truth.
const TEXT_KEYS: [&str; 4] = [".name", ".symbol", ".type_name", ".language"];

pub(super) fn read(mut note: &[u8]) -> Result<ValueRef<'_>> {
    rmpv::decode::read_value_ref_with_max_depth(&mut note, 2 * DEPTH_LIMIT)
        .map_err(|cause| error!("its metadata is damaged: {cause}"))
}

/// The note with other numbers, which `figure` gives for a kernel's symbol and a key.
pub fn with_figures(
    mut note: &[u8],
    figure: impl Fn(&str, &str) -> Option<u64>,
) -> Option<Vec<u8>> {
    let Value::Map(mut all) = rmpv::decode::read_value(&mut note).ok()? else { return None };
    let (_, Value::Array(kernels)) =
        all.iter_mut().find(|(key, _)| key.as_str() == Some("amdhsa.kernels"))?
    else {
        return None;
    };
    for kernel in kernels {
        let symbol = kernel[".symbol"].as_str().unwrap_or("").to_owned();
        let Value::Map(fields) = kernel else { continue };
        for (key, value) in fields {
            if let Some(number) = figure(&symbol, key.as_str().unwrap_or("")) {
                *value = number.into();
            }
        }
    }
    Some(packed(&Value::Map(all)))
}

pub fn packed(value: &Value) -> Vec<u8> {
    let mut packed = Vec::new();
    // Writing to memory does not fail.
    let _ = rmpv::encode::write_value(&mut packed, value);
    packed
}

/// The same metadata, with only the kernels whose symbols are `wanted`.
pub fn with_kernels(mut note: &[u8], wanted: impl Fn(&str) -> bool) -> Option<Vec<u8>> {
    let Value::Map(mut all) = rmpv::decode::read_value(&mut note).ok()? else { return None };
    all.retain(|(key, _)| matches!(key.as_str(), Some("amdhsa.kernels" | "amdhsa.version")));
    if let Some((_, Value::Array(kernels))) = all.first_mut() {
        kernels.retain(|kernel| kernel[".symbol"].as_str().is_some_and(&wanted));
    }
    Some(packed(&Value::Map(all)))
}

/// The note as YAML, from `---` to `...`, if [`from_yaml`] makes the same bytes of that.
///
/// Its text holds no line break, `;`, `#`, `//` or `/*`, so an assembler may strip comments first.
pub fn to_yaml(note: &[u8]) -> Option<String> {
    let mut yaml = String::from("---\n");
    write_block(&mut yaml, &read(note).ok()?, 0, true)?;
    yaml.push_str("...\n");
    (from_yaml(&yaml).ok()? == note).then_some(yaml)
}

/// Writes a map or list with an item on each line. If `begun`, the first line is indented already.
fn write_block(yaml: &mut String, value: &ValueRef, indent: usize, mut begun: bool) -> Option<()> {
    let mut start_line = |yaml: &mut String| {
        if !std::mem::take(&mut begun) {
            yaml.extend(std::iter::repeat_n(' ', indent));
        }
    };
    match value {
        ValueRef::Map(pairs) if !is_flat(value) || indent == 0 => {
            for (key, value) in pairs {
                start_line(yaml);
                write_flow(yaml, key, false)?;
                if is_flat(value) {
                    yaml.push_str(": ");
                    write_flow(yaml, value, is_text_key(key))?;
                    yaml.push('\n');
                } else {
                    yaml.push_str(":\n");
                    write_block(yaml, value, indent + 2, false)?;
                }
            }
        }
        ValueRef::Array(items) if !is_flat(value) => {
            for item in items {
                start_line(yaml);
                yaml.push_str("- ");
                write_block(yaml, item, indent + 2, true)?;
            }
        }
        _ => {
            write_flow(yaml, value, false)?;
            yaml.push('\n');
        }
    }
    Some(())
}

/// Whether a value reads well on one line, as a version or an argument does.
fn is_flat(value: &ValueRef) -> bool {
    let is_scalar = |value: &ValueRef| !matches!(value, ValueRef::Map(_) | ValueRef::Array(_));
    match value {
        ValueRef::Map(pairs) => pairs.len() <= 8 && pairs.iter().all(|(_, value)| is_scalar(value)),
        ValueRef::Array(items) => items.iter().all(|item| matches!(item, ValueRef::Integer(_))),
        _ => true,
    }
}

fn is_text_key(key: &ValueRef) -> bool {
    matches!(key, ValueRef::String(key) if key.as_str().is_some_and(|key| TEXT_KEYS.contains(&key)))
}

fn write_flow(yaml: &mut String, value: &ValueRef, is_text: bool) -> Option<()> {
    match value {
        ValueRef::Integer(_) | ValueRef::Boolean(_) if is_text => return None,
        ValueRef::Integer(number) => write!(yaml, "{number}").ok()?,
        ValueRef::Boolean(truth) => write!(yaml, "{truth}").ok()?,
        ValueRef::String(text) => write_text(yaml, text.as_str()?),
        ValueRef::Array(items) => {
            yaml.push('[');
            for (index, item) in items.iter().enumerate() {
                yaml.push_str(if index == 0 { "" } else { ", " });
                write_flow(yaml, item, false)?;
            }
            yaml.push(']');
        }
        ValueRef::Map(pairs) => {
            yaml.push('{');
            for (index, (key, value)) in pairs.iter().enumerate() {
                yaml.push_str(if index == 0 { " " } else { ", " });
                write_flow(yaml, key, false)?;
                yaml.push_str(": ");
                write_flow(yaml, value, is_text_key(key))?;
            }
            yaml.push_str(" }");
        }
        _ => return None,
    }
    Some(())
}

fn write_text(yaml: &mut String, text: &str) {
    // Older versions of LLVM take `yes`, `no` and their kin for truths.
    let is_answer =
        ["y", "n", "yes", "no", "on", "off", "true", "false"].contains(&&*text.to_lowercase());
    if infer(text).is_some() || is_answer {
        yaml.push_str("!str ");
    }
    let is_word = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte));
    if is_word && !text.is_empty() && !text.starts_with("..") && !text.starts_with(".end") {
        return yaml.push_str(text);
    }
    yaml.push('"');
    for c in text.chars() {
        if c == ' ' || c.is_ascii_graphic() && !"\"\\;#/".contains(c) {
            yaml.push(c);
        } else if c.is_ascii() {
            yaml.push_str(&format!("\\x{:02x}", c as u32));
        } else {
            yaml.push_str(&format!("\\U{:08x}", c as u32));
        }
    }
    yaml.push('"');
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct YamlError {
    /// Counts from 0 in the text given.
    pub line: usize,
    /// In characters, from 0.
    pub column: usize,
    pub message: String,
}

fn fault(at: Marker, message: impl Into<String>) -> YamlError {
    YamlError { line: at.line().saturating_sub(1), column: at.col(), message: message.into() }
}

/// The contents of the note for this YAML document.
pub fn from_yaml(yaml: &str) -> Result<Vec<u8>, YamlError> {
    let mut reader = Reader(Parser::new_from_str(yaml));
    let mut document = None;
    loop {
        match reader.next()? {
            (Event::StreamStart | Event::DocumentStart | Event::DocumentEnd, _) => {}
            (Event::StreamEnd, at) => {
                return document.ok_or_else(|| fault(at, "the metadata is empty"));
            }
            (event @ Event::MappingStart(..), at) if document.is_none() => {
                document = Some(packed(&reader.value(event, at, false, 0)?));
            }
            (_, at) => return Err(fault(at, "the metadata must be one map of keys and values")),
        }
    }
}

struct Reader<'a>(Parser<std::str::Chars<'a>>);

impl Reader<'_> {
    fn next(&mut self) -> Result<(Event, Marker), YamlError> {
        self.0.next_token().map_err(|cause| fault(*cause.marker(), printable(cause.info())))
    }

    fn value(
        &mut self,
        event: Event,
        at: Marker,
        is_text: bool,
        depth: usize,
    ) -> Result<Value, YamlError> {
        if depth > DEPTH_LIMIT {
            return Err(fault(at, format!("the metadata is nested more than {DEPTH_LIMIT} deep")));
        }
        match event {
            // As for LLVM, a blank is an empty list.
            Event::Scalar(text, TScalarStyle::Plain, _, None) if text.is_empty() => {
                Ok(Value::Array(Vec::new()))
            }
            Event::Scalar(text, _, _, tag) => {
                scalar(text, tag, is_text).map_err(|message| fault(at, message))
            }
            Event::SequenceStart(..) => {
                let mut items = Vec::new();
                loop {
                    match self.next()? {
                        (Event::SequenceEnd, _) => return Ok(Value::Array(items)),
                        (event, at) => items.push(self.value(event, at, false, depth + 1)?),
                    }
                }
            }
            Event::MappingStart(..) => self.map(depth),
            _ => Err(fault(at, "metadata cannot use aliases")),
        }
    }

    fn map(&mut self, depth: usize) -> Result<Value, YamlError> {
        let mut pairs = Vec::new();
        loop {
            let (key, at) = match self.next()? {
                (Event::MappingEnd, _) => break,
                (Event::Scalar(key, _, _, tag), at) => {
                    (scalar(key, tag, false).map_err(|message| fault(at, message))?, at)
                }
                (_, at) => return Err(fault(at, "a key must be a word or a string")),
            };
            let (event, value_at) = self.next()?;
            let is_text = key.as_str().is_some_and(|key| TEXT_KEYS.contains(&key));
            pairs.push((key, at, self.value(event, value_at, is_text, depth + 1)?));
        }
        // LLVM puts numbers before truths, and those before text.
        pairs.sort_by_cached_key(|(key, ..)| {
            (key.as_str().map(String::from), key.is_f32(), key.as_bool(), key.as_i64())
        });
        if let Some([_, (key, at, _)]) = pairs.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let key = key.as_str().map_or(key.to_string().into(), printable);
            return Err(fault(*at, format!("the key {key} is given twice")));
        }
        Ok(Value::Map(pairs.into_iter().map(|(key, _, value)| (key, value)).collect()))
    }
}

fn scalar(text: String, tag: Option<Tag>, is_text: bool) -> Result<Value, String> {
    match (tag.as_ref().map(|tag| tag.suffix.as_str()), infer(&text)) {
        (None, Some(value)) if !is_text => Ok(value),
        (None | Some("str"), _) => Ok(text.into()),
        (Some("int"), Some(value @ Value::Integer(_)))
        | (Some("bool"), Some(value @ Value::Boolean(_))) => Ok(value),
        (Some(tag), _) => {
            Err(format!("`{}` cannot have the tag !{}", printable(&text), printable(tag)))
        }
    }
}

/// What LLVM takes a scalar for, quoted or not, if not for text.
fn infer(text: &str) -> Option<Value> {
    if let Ok(truth) = text.parse::<bool>() {
        return Some(truth.into());
    }
    let magnitude = text.strip_prefix('-').unwrap_or(text);
    let float = || match text.parse::<f64>().ok()? {
        number if (number as f32).is_normal() => Some(Value::F32(number as f32)),
        number => Some(Value::F64(number)),
    };
    if !magnitude.starts_with(|c: char| c.is_ascii_digit()) {
        return float();
    }
    let prefixes = [("0x", 16), ("0X", 16), ("0b", 2), ("0B", 2), ("0o", 8)];
    let (digits, radix) = (prefixes
        .iter()
        .find_map(|&(prefix, radix)| Some((magnitude.strip_prefix(prefix)?, radix))))
    .unwrap_or((magnitude, if magnitude.starts_with('0') { 8 } else { 10 }));
    match u64::from_str_radix(digits, radix) {
        Ok(number) if magnitude.len() == text.len() => Some(number.into()),
        Ok(number) => 0i64.checked_sub_unsigned(number).map(Value::from),
        Err(_) => float(),
    }
}

#[cfg(test)]
mod tests;
