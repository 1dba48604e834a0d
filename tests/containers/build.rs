//! Builds small containers byte by byte, for the formats and faults that no sample has.

use std::io::Write;

/// Little-endian fields, each a value and a width.
pub fn fields(fields: &[(usize, usize)]) -> Vec<u8> {
    fields
        .iter()
        .flat_map(|&(value, width)| (value as u64).to_le_bytes()[..width].to_vec())
        .collect()
}

fn padded(text: &str, width: usize) -> Vec<u8> {
    format!("{text:\0<width$}").into_bytes()
}

/// A fatbin with one sm_90 cubin that is stored as `payload` and claims `size` bytes.
pub fn fatbin(flags: usize, payload: &[u8], size: usize) -> Vec<u8> {
    let stored = payload.len().next_multiple_of(8);
    let mut bytes = fields(&[(0xba55_ed50, 4), (1, 2), (16, 2), (64 + stored, 8)]);
    bytes.extend(fields(&[
        (2, 2),
        (0x101, 2),
        (64, 4),
        (stored, 8),
        (payload.len(), 4),
        (0, 8),
        (90, 4),
    ]));
    bytes.extend(fields(&[(0, 8), (0x11 | flags, 8), (0, 8), (size, 8)]));
    bytes.extend(payload);
    bytes.resize(80 + stored, 0);
    bytes
}

pub fn bundle(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &fields(&[(entries.len(), 8)])].concat();
    let mut offset = 32 + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();
    for (id, contents) in entries {
        bytes.extend(fields(&[(offset, 8), (contents.len(), 8), (id.len(), 8)]));
        bytes.extend(id.bytes());
        offset += contents.len();
    }
    bytes.extend(entries.iter().flat_map(|(_, contents)| *contents));
    bytes
}

/// A version 2 compressed bundle that uses zlib.
pub fn compressed_bundle(plain: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(plain).unwrap();
    let packed = encoder.finish().unwrap();
    let header = fields(&[(2, 2), (0, 2), (24 + packed.len(), 4), (plain.len(), 4), (0, 8)]);
    [&b"CCOB"[..], &header, &packed].concat()
}

/// A zstd frame that gives `start` and then `blocks` times 128 KiB of zeros.
pub fn zstd_bomb(start: &[u8], blocks: usize) -> Vec<u8> {
    let mut bytes = fields(&[(0xfd2f_b528, 4), (0, 1), (0x38, 1), (start.len() << 3, 3)]);
    bytes.extend(start);
    for block in 1..=blocks {
        bytes.extend(fields(&[(128 << 13 | 2 | usize::from(block == blocks), 3), (0, 1)]));
    }
    bytes
}

pub fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = b"!<arch>\n".to_vec();
    for (name, contents) in members {
        bytes.extend(format!("{:<48}{:<10}`\n", format!("{name}/"), contents.len()).bytes());
        bytes.extend(*contents);
        bytes.resize(bytes.len().next_multiple_of(2), b'\n');
    }
    bytes
}

/// An x86-64 COFF object with one section of data.
pub fn coff(section: &str, contents: &[u8]) -> Vec<u8> {
    let header = fields(&[(0x8664, 2), (1, 2), (0, 8), (0, 8)]);
    let extent = fields(&[(0, 8), (contents.len(), 4), (60, 4), (0, 8), (0, 4), (0x4000_0040, 4)]);
    [&header, &padded(section, 8), &extent, contents].concat()
}

/// A big-endian ELF32 program for Itanium, as HP-UX has them, with the dynamic function `main`.
pub fn hpux_program(code: &[u8]) -> Vec<u8> {
    let words = |words: &[usize]| -> Vec<u8> {
        words.iter().flat_map(|&w| (w as u32).to_be_bytes()).collect()
    };
    let strings = b"\0.text\0main\0";
    let symbols = words(&[0, 0, 0, 0, 7, 0x4000, code.len(), 0x1200_0001]);
    let mut bytes = padded("\x7fELF\x01\x02\x01\x01", 16);
    bytes.extend(words(&[2 << 16 | 50, 1, 0x4000, 0, 52, 0, 52 << 16, 40, 4 << 16 | 2]));
    bytes.extend(words(&[0; 10]));
    bytes.extend(words(&[1, 1, 6, 0x4000, 256, code.len(), 0, 0, 16, 0]));
    bytes.extend(words(&[0, 3, 2, 0, 212, strings.len(), 0, 0, 1, 0]));
    bytes.extend(words(&[0, 11, 2, 0, 224, symbols.len(), 2, 1, 4, 16]));
    [&bytes, &strings[..], &symbols, code].concat()
}

pub const APPLE_GPU: usize = 0x100_0013;
pub const AIR: usize = 0x100_0017;

/// A Mach-O with one section in `__TEXT`, and symbols at offsets in that.
pub fn mach_o(
    processor: usize,
    section: &str,
    contents: &[u8],
    symbols: &[(&str, usize)],
) -> Vec<u8> {
    let (start, size) = (32 + 152 + 24, contents.len());
    let (mut table, mut strings) = (Vec::new(), vec![0]);
    for (name, offset) in symbols {
        table.extend(fields(&[(strings.len(), 4), (0xf, 1), (1, 1), (0, 2), (*offset, 8)]));
        strings.extend(padded(name, name.len() + 1));
    }
    [
        &fields(&[(0xfeed_facf, 4), (processor, 4), (0, 4), (13, 4), (2, 4), (176, 4), (0, 8)]),
        &fields(&[(0x19, 4), (152, 4)]),
        &padded("__TEXT", 16),
        &fields(&[(0, 8), (size, 8), (start, 8), (size, 8), (0, 8), (1, 4), (0, 4)]),
        &padded(section, 16),
        &padded("__TEXT", 16),
        &fields(&[(0, 8), (size, 8), (start, 4), (0, 4), (0, 8), (0, 8), (0, 8)]),
        &fields(&[(2, 4), (24, 4), (start + size, 4), (symbols.len(), 4)]),
        &fields(&[(start + size + table.len(), 4), (strings.len(), 4)]),
        contents,
        &table,
        &strings,
    ]
    .concat()
}

pub fn metal_archive(slices: &[(usize, &[u8])]) -> Vec<u8> {
    let mut words = vec![0xcbfe_babe, slices.len()];
    let mut offset = 8 + 20 * slices.len();
    for &(processor, contents) in slices {
        words.extend([processor, 0, offset, contents.len(), 0]);
        offset += contents.len();
    }
    let header = words.into_iter().flat_map(|word| (word as u32).to_be_bytes());
    header.chain(slices.iter().flat_map(|(_, contents)| contents.to_vec())).collect()
}

/// An LLVM offload package that holds one object.
pub fn package(target: &str, contents: &[u8]) -> Vec<u8> {
    let header = fields(&[(0xad10_ff10, 4), (1, 4), (128 + contents.len(), 8), (32, 8), (40, 8)]);
    let entry = fields(&[
        (1, 2),
        (1, 2),
        (0, 4),
        (72, 8),
        (1, 8),
        (128, 8),
        (contents.len(), 8),
        (88, 8),
        (96, 8),
    ]);
    [&header, &entry, &padded("arch", 8), &padded(target, 32), contents].concat()
}

/// A version 2 offload package, whose entries are for these targets.
pub fn package_of_several(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let (mut records, mut rest) = (Vec::new(), Vec::new());
    for (target, contents) in entries {
        let at = 32 + 40 * entries.len() + rest.len();
        records.extend(fields(&[
            (1, 2),
            (1, 2),
            (0, 4),
            (at, 8),
            (1, 8),
            (at + 64, 8),
            (contents.len(), 8),
        ]));
        rest.extend(fields(&[(at + 24, 8), (at + 32, 8), (target.len(), 8)]));
        rest.extend([&padded("arch", 8), &padded(target, 32), *contents].concat());
    }
    let size = 32 + records.len() + rest.len();
    [fields(&[(0xad10_ff10, 4), (2, 4), (size, 8), (32, 8), (entries.len(), 8)]), records, rest]
        .concat()
}

/// A compressed kpack archive of one library.
pub fn kpack(library: &str, entries: &[(&str, &[u8])]) -> Vec<u8> {
    let map = |pairs: Vec<(&str, rmpv::Value)>| {
        rmpv::Value::Map(pairs.into_iter().map(|(key, value)| (key.into(), value)).collect())
    };
    let (mut frames, mut targets) = (fields(&[(entries.len(), 4)]), Vec::new());
    for (ordinal, (target, contents)) in entries.iter().enumerate() {
        let frame = zstd::bulk::compress(contents, 3).unwrap();
        frames.extend([fields(&[(frame.len(), 4)]), frame].concat());
        targets.push((
            *target,
            map(vec![("ordinal", ordinal.into()), ("original_size", contents.len().into())]),
        ));
    }
    let index = map(vec![
        ("compression_scheme", "zstd-per-kernel".into()),
        ("zstd_offset", 16.into()),
        ("zstd_size", frames.len().into()),
        ("toc", map(vec![(library, map(targets))])),
    ]);
    let mut file = [b"KPAK".to_vec(), fields(&[(1, 4), (16 + frames.len(), 8)]), frames].concat();
    rmpv::encode::write_value(&mut file, &index).unwrap();
    file
}
