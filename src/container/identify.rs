//! Says what a file is, for the messages about files that hold no machine code of ours.

use super::bytes::field;
use super::elf::{self, records::FileHeader};
use super::{EntryKind, Error, bundle, error, kpack, metal, nvidia::fatbin, package};

pub const ONLY_AIR: &str = "this Metal library holds only AIR, Apple's intermediate code, and no machine code; \
    to get machine code, add its pipelines to an MTLBinaryArchive on a Mac and serialize that";

pub const ARCHIVE: &[u8] = b"!<arch>\n";
const BITCODE: &[u8] = b"BC\xc0\xde";
const SPIR_V: &[u8] = b"\x03\x02\x23\x07";

/// Magic number, description and advice.
const SIGNATURES: &[(&[u8], &str, &str)] = &[
    (fatbin::MAGIC, "a fatbin", ""),
    (bundle::MAGIC, "an offload bundle", ""),
    (bundle::COMPRESSED_MAGIC, "a compressed offload bundle", ""),
    (package::MAGIC, "an offload package", ""),
    (kpack::MAGIC, "a kpack archive", ""),
    (ARCHIVE, "a static archive", ""),
    (b"!<thin>\n", "a thin archive", "; open the files that it names"),
    (b"MTLB", "a Metal library", ""),
    (b"\xfd7zXZ\0", "an xz archive", "; unpack it first"),
    (b"\x1f\x8b", "a gzip archive", "; unpack it first"),
    (b"\x28\xb5\x2f\xfd", "a zstd archive", "; unpack it first"),
    (b"BZh", "a bzip2 archive", "; unpack it first"),
    (b"PK\x03\x04", "a zip archive or Python wheel", "; unpack it first"),
    (b"7z\xbc\xaf", "a 7z archive", "; unpack it first"),
    (b"\xed\xab\xee\xdb", "an RPM package", "; unpack it first"),
    (BITCODE, "LLVM bitcode", "; compile it to a code object first"),
    (SPIR_V, "SPIR-V", "; compile it to a code object first"),
    (b"DXBC", "a DirectX shader", ""),
    (b"\xca\xfe\xba\xbe", "a universal Mach-O or Java class file", ""),
    (b"%PDF", "a PDF document", ""),
    (b"\x89PNG", "a PNG image", ""),
    (b"version https://git-lfs", "a Git LFS pointer", "; fetch the file with `git lfs pull`"),
];

pub fn describe(bytes: &[u8]) -> String {
    recognise(bytes).0
}

/// The error for a file that was expected to be, or to hold, a code object.
pub fn foreign(bytes: &[u8]) -> Error {
    if bytes.starts_with(b"MTLB") {
        return error!("{ONLY_AIR}");
    }
    let (description, advice) = recognise(bytes);
    error!("this is {description}, not a code object{advice}")
}

fn recognise(bytes: &[u8]) -> (String, &'static str) {
    if bytes.starts_with(b"!<arch>\ndebian-binary") {
        return ("a Debian package".into(), "; unpack it first");
    }
    if let Some((_, name, advice)) = SIGNATURES.iter().find(|(magic, ..)| bytes.starts_with(magic))
    {
        return ((*name).into(), advice);
    }
    if let Ok(header) = FileHeader::parse(bytes) {
        return (describe_elf(&header, bytes), "");
    }
    if let Some(machine) = windows_machine(bytes) {
        let processor = match machine {
            0x200 => "an Itanium",
            0x8664 => "an x86-64",
            0x14c => "an x86",
            0xaa64 => "an AArch64",
            _ => "a",
        };
        return (
            format!(
                "{processor} {}",
                if bytes.starts_with(b"MZ") { "PE file" } else { "COFF object" }
            ),
            "",
        );
    }
    let head = &bytes[..bytes.len().min(4096)];
    let has = |word: &str| memchr::memmem::find(head, word.as_bytes()).is_some();
    let (name, advice) = match () {
        _ if bytes.is_empty() => ("an empty file", ""),
        _ if bytes.starts_with(elf::MAGIC) => ("a cut or damaged ELF file", ""),
        _ if bytes.starts_with(b"MZ") => ("a DOS program or a cut PE file", ""),
        _ if metal::is_fat(bytes) => ("a Metal binary archive", ""),
        _ if bytes.starts_with(metal::MACH_O) => ("a Mach-O file", ""),
        _ if bytes.get(257..262) == Some(b"ustar") => ("a tar archive", "; unpack it first"),
        _ if !is_text(head) => {
            ("data in no known format", "; for bare machine code, use `dis --raw -t TARGET`")
        }
        _ if has(".version") && has(".target") => ("PTX text", "; ptxas compiles it to a cubin"),
        _ => ("text", "; `asm` reads assembly source and `decode` reads hex"),
    };
    (name.into(), advice)
}

fn is_text(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace())
}

fn describe_elf(header: &FileHeader, bytes: &[u8]) -> String {
    use object::elf::*;
    let processor = match header.machine as u16 {
        EM_AMDGPU => return "an AMD code object".into(),
        EM_CUDA => return "a cubin".into(),
        EM_IA_64 => "an Itanium".into(),
        EM_X86_64 => "an x86-64".into(),
        EM_386 => "an x86".into(),
        EM_AARCH64 => "an AArch64".into(),
        EM_ARM => "an ARM".into(),
        EM_PPC | EM_PPC64 => "a PowerPC".into(),
        EM_RISCV => "a RISC-V".into(),
        other => format!("a machine-{other}"),
    };
    // A position-independent program has a library's type, but names an interpreter.
    let interpreted = || elf::Elf::parse(bytes).is_ok_and(|file| file.section(".interp").is_some());
    let kind = match header.kind as u16 {
        ET_REL => "object",
        ET_EXEC => "program",
        ET_DYN if interpreted() => "program",
        ET_DYN => "shared library",
        ET_CORE => "core dump",
        _ => "file",
    };
    format!("{processor} ELF {kind}")
}

/// The machine of a PE file or COFF object.
pub fn windows_machine(bytes: &[u8]) -> Option<u16> {
    if bytes.starts_with(b"MZ") {
        let header = bytes.get(field(bytes.get(..64)?, 60, 4) as usize..)?.get(..6)?;
        return header.starts_with(b"PE\0\0").then(|| field(header, 4, 2) as u16);
    }
    // An object has no magic number: only a machine, some sections and no optional header.
    let header = bytes.get(..20)?;
    let machine = field(header, 0, 2) as u16;
    let sections = field(header, 2, 2);
    let plausible =
        sections > 0 && 20 + sections * 40 <= bytes.len() as u64 && field(header, 16, 2) == 0;
    (plausible && matches!(machine, 0x200 | 0x8664 | 0xaa64)).then_some(machine)
}

/// The kind of intermediate code that starts with these bytes.
pub fn intermediate(bytes: &[u8]) -> Option<EntryKind> {
    let kinds = [(BITCODE, EntryKind::Bitcode), (SPIR_V, EntryKind::SpirV)];
    kinds.into_iter().find(|(magic, _)| bytes.starts_with(magic)).map(|(_, kind)| kind)
}

/// Whether `head` could be the start of `size` bytes of `kind`, as opposed to a compression bomb.
pub fn could_be(kind: EntryKind, head: &[u8], size: u64) -> bool {
    match kind {
        // Linkers write the section table after the sections.
        EntryKind::Code => {
            intermediate(head).is_some()
                || FileHeader::parse(head).is_ok_and(|header| {
                    (size / 2..=size).contains(&header.tables_end()) || header.section_count == 0
                })
        }
        EntryKind::Ptx => is_text(&head[..head.len().min(4096)]),
        _ => head.iter().any(|&byte| byte != head[0]),
    }
}
