//! ROCm's `.kpack` archives, which hold the code objects of several libraries, and a library's reference to them.
//!
//! The layout is that of ROCm/rocm-kpack: a header, the blobs, and a MessagePack index.

use std::ops::Range;

use rmpv::Value;

use super::bytes::{self, field, set_field, shown};
use super::compression::{Compression, Effort, compress};
use super::elf::Elf;
use super::entry::{Storage, Wrapper, WrapperKind};
use super::{Entry, EntryKind, Result, error};

pub const MAGIC: &[u8] = b"KPAK";
const HEADER_SIZE: usize = 16;
/// Real indexes are four deep.
const DEEPEST: usize = 32;

/// What a library says of where its GPU code is.
pub struct Reference {
    /// The library's name in the archives.
    pub library: String,
    /// From the library's folder. [`Reference::ANY_TARGET`] in one stands for a target's name.
    pub archives: Vec<String>,
}

impl Reference {
    pub const ANY_TARGET: &str = "@GFXARCH@";

    /// Nothing unless the file is a library whose code has been moved out.
    pub fn of(file: &[u8]) -> Result<Option<Reference>> {
        let Ok(elf) = Elf::parse(file) else { return Ok(None) };
        let Some(section) = elf.section(".rocm_kpack_ref") else { return Ok(None) };
        let marker = unpack(elf.data(section)?, "the section .rocm_kpack_ref")?;
        let paths = marker["kpack_search_paths"].as_array().into_iter().flatten();
        let archives = paths.filter_map(|path| path.as_str().map(Into::into)).collect();
        let library = marker["kernel_name"].as_str();
        let library =
            library.ok_or_else(|| error!("damaged: .rocm_kpack_ref has no `kernel_name`"))?;
        Ok(Some(Reference { library: library.into(), archives }))
    }
}

fn unpack(mut bytes: &[u8], what: &str) -> Result<Value> {
    rmpv::decode::read_value_with_max_depth(&mut bytes, DEEPEST)
        .map_err(|cause| error!("cut or damaged: {what} is not MessagePack: {cause}"))
}

fn number(map: &Value, key: &str) -> Result<u64> {
    map[key].as_u64().ok_or_else(|| error!("damaged: the archive's index lacks a `{key}`"))
}

fn members(map: &Value) -> impl Iterator<Item = (&str, &Value)> {
    map.as_map().into_iter().flatten().filter_map(|(key, value)| Some((key.as_str()?, value)))
}

fn values_mut(map: &mut Value) -> impl Iterator<Item = (&str, &mut Value)> {
    let pairs = if let Value::Map(pairs) = map { &mut pairs[..] } else { &mut [] };
    pairs.iter_mut().map(|(key, value)| (key.as_str().unwrap_or(""), value))
}

fn member_mut<'v>(map: &'v mut Value, key: &str) -> Option<&'v mut Value> {
    values_mut(map).find(|(name, _)| *name == key).map(|(_, value)| value)
}

fn set(map: &mut Value, key: &str, number: usize) {
    if let Some(value) = member_mut(map, key) {
        *value = number.into();
    }
}

struct Archive {
    index: Value,
    is_compressed: bool,
    /// By ordinal.
    blobs: Vec<Range<usize>>,
}

impl Archive {
    fn parse(archive: &[u8]) -> Result<Archive> {
        let header = bytes::slice(archive, 0, HEADER_SIZE as u64, "the archive's header")?;
        let version = field(header, 4, 4);
        if version != 1 {
            return Err(error!("the kpack archive has version {version}; only version 1 is known"));
        }
        let start =
            bytes::claim(archive.len(), field(header, 8, 8), 1, "the archive's index")?.start;
        let index = unpack(&archive[start..], "the archive's index")?;
        let scheme = index["compression_scheme"].as_str().unwrap_or("none");
        let claim = |blob: &Value| {
            bytes::claim(start, number(blob, "offset")?, number(blob, "size")?, "a code object")
        };
        let blobs = match scheme {
            "none" => {
                index["blobs"].as_array().into_iter().flatten().map(claim).collect::<Result<_>>()?
            }
            "zstd-per-kernel" => frames(&archive[..start], number(&index, "zstd_offset")?)?,
            other => {
                return Err(error!(
                    "the archive's compression, `{}`, is not known",
                    shown(other.as_bytes())
                ));
            }
        };
        Ok(Archive { is_compressed: scheme != "none", index, blobs })
    }
}

/// A count, and then each frame after its size.
fn frames(archive: &[u8], offset: u64) -> Result<Vec<Range<usize>>> {
    let word = |at: u64| {
        Ok::<_, super::Error>(field(bytes::slice(archive, at, 4, "the list of frames")?, 0, 4))
    };
    let (mut frames, count) = (Vec::new(), word(offset)?);
    let mut at = offset + 4;
    for _ in 0..count {
        let frame = bytes::claim(archive.len(), at + 4, word(at)?, "a frame")?;
        at = frame.end as u64;
        frames.push(frame);
    }
    Ok(frames)
}

/// The entries of the archive that is `range` of `file`: all, or those of one library.
pub fn entries(file: &[u8], range: Range<usize>, only: Option<&str>) -> Result<Vec<Entry>> {
    let archive = Archive::parse(&file[range.clone()])?;
    // A library with several bundles has a name for each, with `#` and a number after its own.
    let is_wanted = |name: &str| {
        only.is_none_or(|only| {
            name == only || name.rsplit_once('#').is_some_and(|(name, _)| name == only)
        })
    };
    let mut entries = Vec::new();
    for (library, targets) in members(&archive.index["toc"]).filter(|(name, _)| is_wanted(name)) {
        for (id, record) in members(targets) {
            let index = usize::try_from(number(record, "ordinal")?).unwrap_or(usize::MAX);
            let blob = archive
                .blobs
                .get(index)
                .ok_or_else(|| error!("damaged: the archive has no blob {index}"))?;
            let stored = range.start + blob.start..range.start + blob.end;
            let mut entry = Entry::with_id(EntryKind::Code, &shown(id.as_bytes()), stored.clone());
            entry.place = shown(library.as_bytes());
            let (kind, grows) = (WrapperKind::Kpack, range.len() == file.len());
            entry.wrapper =
                Some(Wrapper { kind, range: range.clone(), padding_end: range.end, grows, index });
            if archive.is_compressed {
                let framed =
                    zstd::zstd_safe::get_frame_content_size(&file[stored.clone()]).ok().flatten();
                entry.size = framed.map_or_else(|| number(record, "original_size"), Ok)?;
                entry.compression = Some(Compression::Zstd);
                entry.storage = Storage::Compressed(Compression::Zstd, stored);
            }
            entries.push(entry);
        }
    }
    Ok(entries)
}

/// The archive with `new` in place of the blobs that have these ordinals.
pub fn rebuild(stored: &[u8], chosen: &[usize], new: &[u8], effort: Effort) -> Result<Vec<u8>> {
    let Archive { mut index, is_compressed, blobs } = Archive::parse(stored)?;
    let packed =
        if is_compressed { compress(Compression::Zstd, new, effort)? } else { new.to_vec() };
    let first = blobs
        .iter()
        .map(|blob| blob.start)
        .min()
        .unwrap_or(HEADER_SIZE)
        .max(HEADER_SIZE + 4 * usize::from(is_compressed));
    let mut bytes = stored[..first - 4 * usize::from(is_compressed)].to_vec();
    for (ordinal, blob) in blobs.into_iter().enumerate() {
        let contents = if chosen.contains(&ordinal) { &packed } else { &stored[blob] };
        if is_compressed {
            bytes.extend((contents.len() as u32).to_le_bytes());
        } else if let Some(Value::Array(list)) = member_mut(&mut index, "blobs") {
            set(&mut list[ordinal], "offset", bytes.len());
            set(&mut list[ordinal], "size", contents.len());
        }
        bytes.extend(contents);
    }
    if is_compressed {
        let size = bytes.len().saturating_sub(number(&index, "zstd_offset")? as usize);
        set(&mut index, "zstd_size", size);
    }
    let libraries = member_mut(&mut index, "toc").into_iter().flat_map(values_mut);
    for (_, record) in libraries.flat_map(|(_, targets)| values_mut(targets)) {
        if number(record, "ordinal").is_ok_and(|ordinal| chosen.contains(&(ordinal as usize))) {
            set(record, "original_size", new.len());
        }
    }
    let end = bytes.len() as u64;
    set_field(&mut bytes, 8, 8, end)?;
    rmpv::encode::write_value(&mut bytes, &index)
        .map_err(|cause| error!("cannot write the index: {cause}"))?;
    Ok(bytes)
}
