//! The records of an ELF file as named fields, in both classes and byte orders.
//!
//! One table per record serves reading a file, printing a directive, parsing it and writing the
//! file, so the four cannot disagree.

#[derive(Clone, Copy)]
pub struct Encoding {
    pub wide: bool,
    pub big_endian: bool,
}

impl Encoding {
    pub fn word(self) -> usize {
        if self.wide { 8 } else { 4 }
    }

    pub fn read(self, bytes: &[u8]) -> u64 {
        let push = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
        if self.big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rfold(0, push) }
    }

    pub fn write(self, value: u64, bytes: &mut [u8]) {
        bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
        if self.big_endian {
            bytes.reverse();
        }
    }

    pub fn push(self, value: u64, width: usize, bytes: &mut Vec<u8>) {
        let start = bytes.len();
        bytes.resize(start + width, 0);
        self.write(value, &mut bytes[start..]);
    }
}

pub type Names = &'static [(&'static str, u64)];

#[derive(Clone, Copy)]
pub enum Spelling {
    Decimal,
    Hex,
    Name(Names),
    /// Names of bits, joined by `|`.
    Flags(Names),
}

impl Spelling {
    pub fn names(self) -> Names {
        match self {
            Spelling::Name(names) | Spelling::Flags(names) => names,
            _ => &[],
        }
    }

    pub fn spell(self, value: u64) -> String {
        match self {
            Spelling::Decimal => value.to_string(),
            Spelling::Hex => format!("{value:#x}"),
            Spelling::Name(names) => match names.iter().find(|(_, known)| *known == value) {
                Some((name, _)) => (*name).to_owned(),
                None if value < 0xff00 => value.to_string(),
                None => format!("{value:#x}"),
            },
            Spelling::Flags(names) => {
                let set = names.iter().filter(|(_, bit)| value & bit != 0);
                let rest = set.clone().fold(value, |rest, (_, bit)| rest & !bit);
                let rest = (rest != 0 || value == 0).then(|| format!("{rest:#x}"));
                set.map(|(name, _)| *name).chain(rest.as_deref()).collect::<Vec<_>>().join("|")
            }
        }
    }
}

pub struct Field {
    pub name: &'static str,
    /// The offset and size in bytes in ELF32, and in ELF64.
    places: [(usize, usize); 2],
    /// The first bit and number of bits, for a field that shares its byte.
    bits: Option<(u32, u32)>,
    pub spelling: Spelling,
}

impl Field {
    pub fn place(&self, encoding: Encoding) -> std::ops::Range<usize> {
        let (offset, size) = self.places[usize::from(encoding.wide)];
        offset..offset + size
    }

    /// The lowest bit, and the largest value.
    fn window(&self, encoding: Encoding) -> (u32, u64) {
        let (shift, count) = self.bits.unwrap_or((0, self.place(encoding).len() as u32 * 8));
        (shift, u64::MAX >> (64 - count))
    }

    #[inline]
    fn read(&self, record: &[u8], encoding: Encoding) -> u64 {
        let (shift, mask) = self.window(encoding);
        encoding.read(&record[self.place(encoding)]) >> shift & mask
    }

    pub fn holds(&self, value: u64, encoding: Encoding) -> bool {
        value <= self.window(encoding).1
    }
}

pub trait Record: Default + Copy {
    const FIELDS: &'static [Field];
    const SIZES: [usize; 2];

    fn field(&mut self, index: usize) -> &mut u64;

    fn position(name: &str) -> Option<usize> {
        Self::FIELDS.iter().position(|field| field.name.eq_ignore_ascii_case(name))
    }

    fn size(encoding: Encoding) -> usize {
        Self::SIZES[usize::from(encoding.wide)]
    }

    fn read(bytes: &[u8], encoding: Encoding) -> Option<Self>;

    /// Those of a table. Bytes at its end that make no whole record are left out.
    fn read_all(table: &[u8], encoding: Encoding) -> impl Iterator<Item = Self> {
        table.chunks(Self::size(encoding)).map_while(move |bytes| Self::read(bytes, encoding))
    }

    fn append_to(mut self, bytes: &mut Vec<u8>, encoding: Encoding) {
        let start = bytes.len();
        bytes.resize(start + Self::size(encoding), 0);
        for (index, field) in Self::FIELDS.iter().enumerate() {
            let (shift, mask) = field.window(encoding);
            let place = &mut bytes[start..][field.place(encoding)];
            encoding.write(encoding.read(place) | (*self.field(index) & mask) << shift, place);
        }
    }

    /// `name=value` for each field that is not zero.
    fn spell(mut self) -> Vec<String> {
        let spell = |(index, field): (usize, &Field)| {
            let value = *self.field(index);
            (value != 0).then(|| format!("{}={}", field.name, field.spelling.spell(value)))
        };
        Self::FIELDS.iter().enumerate().filter_map(spell).collect()
    }
}

pub fn table_bytes<R: Record>(records: impl IntoIterator<Item = R>, encoding: Encoding) -> Vec<u8> {
    let mut bytes = Vec::new();
    records.into_iter().for_each(|record| record.append_to(&mut bytes, encoding));
    bytes
}

macro_rules! record {
    ($record:ident $sizes:tt { $($field:ident $name:literal $narrow:tt $wide:tt $spelling:expr $(, bits $bits:expr)?;)* }) => {
        #[derive(Clone, Copy, Default, PartialEq)]
        pub struct $record {
            $(pub $field: u64,)*
        }

        impl Record for $record {
            const SIZES: [usize; 2] = $sizes;
            const FIELDS: &'static [Field] = &[$(Field {
                name: $name,
                places: [$narrow, $wide],
                bits: [$(Some($bits),)? None][0],
                spelling: $spelling,
            },)*];

            fn read(bytes: &[u8], encoding: Encoding) -> Option<Self> {
                let (bytes, mut fields) = (bytes.get(..Self::size(encoding))?, Self::FIELDS.iter());
                Some(Self { $($field: fields.next()?.read(bytes, encoding),)* })
            }

            fn field(&mut self, index: usize) -> &mut u64 {
                [$(&mut self.$field),*].into_iter().nth(index).expect("an index into FIELDS")
            }
        }
    };
}

use Spelling::{Decimal, Flags, Hex, Name};

record!(FileHeader [52, 64] {
    class          "class"          (4, 1)  (4, 1)  Name(&[("ELF32", 1), ("ELF64", 2)]);
    byte_order     "byte_order"     (5, 1)  (5, 1)  Name(&[("LITTLE", 1), ("BIG", 2)]);
    ident_version  "ident_version"  (6, 1)  (6, 1)  Decimal;
    os_abi         "os_abi"         (7, 1)  (7, 1)  Decimal;
    abi_version    "abi_version"    (8, 1)  (8, 1)  Decimal;
    padding        "padding"        (9, 7)  (9, 7)  Hex;
    kind           "type"           (16, 2) (16, 2) Name(&[("REL", 1), ("EXEC", 2), ("DYN", 3)]);
    machine        "machine"        (18, 2) (18, 2) Name(&[("IA_64", 50), ("CUDA", 190), ("AMDGPU", 224)]);
    version        "version"        (20, 4) (20, 4) Decimal;
    entry          "entry"          (24, 4) (24, 8) Hex;
    flags          "flags"          (36, 4) (48, 4) Hex;
    header_size    "header_size"    (40, 2) (52, 2) Decimal;
    segments_at    "segments_at"    (28, 4) (32, 8) Hex;
    segment_size   "segment_size"   (42, 2) (54, 2) Decimal;
    segment_count  "segment_count"  (44, 2) (56, 2) Decimal;
    sections_at    "sections_at"    (32, 4) (40, 8) Hex;
    section_size   "section_size"   (46, 2) (58, 2) Decimal;
    section_count  "section_count"  (48, 2) (60, 2) Decimal;
    section_names  "section_names"  (50, 2) (62, 2) Decimal;
});

record!(Segment [32, 56] {
    kind              "type"              (0, 4)  (0, 4)  Name(SEGMENT_TYPES);
    flags             "flags"             (24, 4) (4, 4)  Flags(&[("R", 4), ("W", 2), ("X", 1)]);
    offset            "offset"            (4, 4)  (8, 8)  Hex;
    file_size         "file_size"         (16, 4) (32, 8) Hex;
    address           "address"           (8, 4)  (16, 8) Hex;
    physical_address  "physical_address"  (12, 4) (24, 8) Hex;
    memory_size       "memory_size"       (20, 4) (40, 8) Hex;
    align             "align"             (28, 4) (48, 8) Decimal;
});

record!(SectionHeader [40, 64] {
    kind        "type"        (4, 4)  (4, 4)  Name(SECTION_TYPES);
    flags       "flags"       (8, 4)  (8, 8)  Flags(SECTION_FLAGS);
    address     "address"     (12, 4) (16, 8) Hex;
    offset      "offset"      (16, 4) (24, 8) Hex;
    size        "size"        (20, 4) (32, 8) Hex;
    align       "align"       (32, 4) (48, 8) Decimal;
    link        "link"        (24, 4) (40, 4) Decimal;
    info        "info"        (28, 4) (44, 4) Decimal;
    entry_size  "entry_size"  (36, 4) (56, 8) Decimal;
    name_at     "name_at"     (0, 4)  (0, 4)  Hex;
});

record!(SymbolEntry [16, 24] {
    kind     "type"     (12, 1) (4, 1)  Name(SYMBOL_TYPES), bits (0, 4);
    binding  "bind"     (12, 1) (4, 1)  Name(&[("GLOBAL", 1), ("WEAK", 2)]), bits (4, 4);
    other    "other"    (13, 1) (5, 1)  Name(&[("HIDDEN", 2), ("PROTECTED", 3)]);
    section  "section"  (14, 2) (6, 2)  Name(&[("ABS", 0xfff1), ("COMMON", 0xfff2)]);
    value    "value"    (4, 4)  (8, 8)  Hex;
    size     "size"     (8, 4)  (16, 8) Decimal;
    name_at  "name_at"  (0, 4)  (0, 4)  Hex;
});

impl FileHeader {
    pub fn to_bytes(self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.append_to(&mut bytes, self.encoding());
        bytes[..4].copy_from_slice(&object::elf::ELFMAG);
        bytes
    }

    pub fn encoding(&self) -> Encoding {
        Encoding { wide: self.class != 1, big_endian: self.byte_order == 2 }
    }
}

impl SectionHeader {
    pub fn is(&self, kind: u32) -> bool {
        self.kind == u64::from(kind)
    }

    pub fn has(&self, flag: u32) -> bool {
        self.flags & u64::from(flag) != 0
    }
}

#[rustfmt::skip]
const SEGMENT_TYPES: Names = &[
    ("LOAD", 1), ("DYNAMIC", 2), ("INTERP", 3), ("NOTE", 4), ("PHDR", 6), ("TLS", 7),
    ("GNU_STACK", 0x6474_e551), ("GNU_RELRO", 0x6474_e552),
];

#[rustfmt::skip]
const SECTION_TYPES: Names = &[
    ("PROGBITS", 1), ("SYMTAB", 2), ("STRTAB", 3), ("RELA", 4), ("HASH", 5), ("DYNAMIC", 6),
    ("NOTE", 7), ("NOBITS", 8), ("REL", 9), ("DYNSYM", 11), ("INIT_ARRAY", 14), ("FINI_ARRAY", 15),
    ("GNU_HASH", 0x6fff_fff6),
];

#[rustfmt::skip]
const SECTION_FLAGS: Names = &[
    ("WRITE", 1), ("ALLOC", 2), ("EXEC", 4), ("MERGE", 0x10), ("STRINGS", 0x20),
    ("INFO_LINK", 0x40), ("LINK_ORDER", 0x80),
];

const SYMBOL_TYPES: Names = &[("OBJECT", 1), ("FUNC", 2), ("SECTION", 3), ("FILE", 4)];

#[rustfmt::skip]
pub const DYNAMIC_TAGS: Spelling = Name(&[
    ("NULL", 0), ("NEEDED", 1), ("PLTRELSZ", 2), ("PLTGOT", 3), ("HASH", 4), ("STRTAB", 5),
    ("SYMTAB", 6), ("RELA", 7), ("RELASZ", 8), ("RELAENT", 9), ("STRSZ", 10), ("SYMENT", 11),
    ("INIT", 12), ("FINI", 13), ("SONAME", 14), ("SYMBOLIC", 16), ("PLTREL", 20), ("DEBUG", 21),
    ("TEXTREL", 22), ("JMPREL", 23), ("INIT_ARRAY", 25), ("FINI_ARRAY", 26), ("INIT_ARRAYSZ", 27),
    ("FINI_ARRAYSZ", 28), ("FLAGS", 30), ("GNU_HASH", 0x6fff_fef5), ("RELACOUNT", 0x6fff_fff9),
    ("FLAGS_1", 0x6fff_fffb),
]);
