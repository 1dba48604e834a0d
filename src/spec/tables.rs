//! A compiled target: flat arrays in one blob, read in place.
//!
//! A [`Node`] is a class with its arguments filled in, so every bit number here is absolute. Its
//! alternatives are [`Rule`]s, whose templates are runs of [`Item`]s. The forms are the first rules.

use bytemuck::{Pod, Zeroable};

use super::word::{Cube, Word};

/// A slice of one of the arrays.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Run {
    pub start: u32,
    pub len: u32,
}

impl Run {
    #[inline]
    pub fn of<T>(self, array: &[T]) -> &[T] {
        &array[self.start as usize..self.start as usize + self.len as usize]
    }

    #[inline]
    pub fn ids(self) -> std::ops::Range<u32> {
        self.start..self.start + self.len
    }
}

/// A [`Cube`], as two indices into `words`, of which the first is zero.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct CubeRef {
    pub mask: u32,
    pub value: u32,
}

impl CubeRef {
    /// Whether every word is in it.
    #[inline(always)]
    pub fn is_any(self) -> bool {
        self.mask == 0
    }
}

/// Which of the two spellings to print.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Syntax {
    /// The vendor's text, plus whatever that text would lose.
    #[default]
    Exact = 1,
    /// The reference tool's text.
    Vendor = 2,
}

/// The bits of [`Rule::flags`]. The lowest two are the syntaxes that print the rule.
pub mod flag {
    pub const PRINTED: u8 = 3;
    pub const ALIAS: u8 = 4;
    pub const INVALID: u8 = 8;
    /// Its text can hold a label, or another number that depends on the address.
    pub const LABEL: u8 = 16;
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Rule {
    /// The characters that its text can start with; see [`start`].
    pub starts: u64,
    /// If it can start with a number, the sizes that this can have; see [`start::size`].
    pub sizes: u64,
    pub fixed: CubeRef,
    /// Bits declared ignored, with their defaults.
    pub ignored: CubeRef,
    /// In `guards`: further tests, each passed by any one of its cubes.
    pub guards: Run,
    pub items: Run,
    /// The same, with the classes written out that only pass their items on. It is quicker to walk where no
    /// parts are wanted.
    pub flat: Run,
    /// In `ids`: the overlapping rules that beat this one, strongest first.
    pub rivals: Run,
    pub facts: u32,
    /// The least length of an instruction that uses this rule.
    pub bits: u8,
    /// For a form, the length that it declares.
    pub form_bits: u8,
    /// For the long form of a `len={..}` pair, the length of the short one, which is the rule before it.
    pub short_bits: u8,
    pub flags: u8,
}

impl Rule {
    #[inline]
    pub fn prints_in(&self, syntax: Syntax) -> bool {
        self.flags & syntax as u8 != 0
    }

    #[inline]
    pub fn is(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }
}

/// Sets of first characters, which let the parser skip rules unread.
pub mod start {
    pub const EMPTY: u64 = 1 << 63;
    pub const NUMBER: u64 = 1 << 62;
    /// The size of a number that has a point or an exponent.
    pub const FRACTION: u64 = 1 << 63;

    /// A bit for each length of integer, and one for the negative and the huge.
    #[inline]
    pub fn size(number: i64) -> u64 {
        1 << (64 - number.leading_zeros()).min(62)
    }

    #[inline]
    pub fn of(byte: u8) -> u64 {
        1 << (byte.to_ascii_uppercase().wrapping_sub(b'!') % 62)
    }
}

/// A text's skeleton lets the parser skip most forms of a mnemonic unread. Its lowest byte has a bit for
/// the number of commas, and each other byte a bit for the first letter or digit after a comma.
pub mod skeleton {
    pub const MAX_COMMAS: u32 = 7;

    #[inline]
    pub fn class(byte: u8) -> u8 {
        if byte.is_ascii_alphabetic() { 1 << (byte.to_ascii_uppercase() % 7) } else { 1 << 7 }
    }
}

/// What a rule says beyond bits and text.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Facts {
    /// In `items`: operands that are not printed.
    pub implicit: Run,
    pub registers: Run,
    /// In `pairs`: names and values.
    pub tags: Run,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct RegisterRef {
    pub file: Run,
    /// In `values`; [`NONE`] for a register that has only a name.
    pub index: u32,
    pub count: u32,
}

pub const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Node {
    /// The class's name; empty for a choice written in place.
    pub name: Run,
    /// In source order, which is the order of parsing.
    pub rules: Run,
    /// In `ids`: the printed rules, strongest first.
    pub order: Run,
    /// In `words`: every bit that it can depend on.
    pub bits: u32,
    /// The [`flag::LABEL`] of its rules.
    pub flags: u32,
}

macro_rules! byte_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident $text:literal),* $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum $name { $($(#[$doc])* $variant),* }

        impl $name {
            const ALL: &[($name, &str)] = &[$(($name::$variant, $text)),*];

            pub(crate) fn named(name: &str) -> Option<$name> {
                Self::ALL.iter().find(|(_, text)| *text == name).map(|(variant, _)| *variant)
            }

            pub(crate) fn name(self) -> &'static str {
                Self::ALL[self as usize].1
            }
        }
    };
}

byte_enum! {
    /// What an item is to its instruction.
    Role { Modifier "", Read "read", Write "write", Update "update", Guard "guard" }
}

byte_enum! {
    /// How a number is spelled. The codec holds each one's printer and parser.
    Format {
        Dec "dec", Dec2 "dec2", Hex "hex", Hex64 "hex64", HexUp "hexup", HexBare "hexbare", Bin "bin", Digits "digits",
        F16 "f16", Bf16 "bf16", F32 "f32", F64 "f64", Point16 "point16", PointBf16 "pointbf16", Point32 "point32", Point64 "point64",
    }
}

byte_enum! {
    /// An instruction set family: the framing that surrounds its instructions.
    Family {
        /// Instructions that simply follow each other.
        Plain "plain",
        /// NVIDIA SASS.
        Nvidia "nvidia",
        /// AMD GCN, CDNA and RDNA.
        Amd "amd",
        /// Apple AGX.
        Agx "agx",
        /// Intel Itanium.
        Itanium "itanium",
    }
}

/// One piece of a template, packed; [`Item::kind`] unpacks it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Item {
    tag: u16,
    role: u16,
    payload: Run,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Text(Run),
    Number {
        value: u32,
        format: Format,
    },
    Choice {
        node: u32,
    },
    /// A code address, and the node that prints it where it has no label.
    Label {
        value: u32,
        node: u32,
    },
    /// In `items`: members that may be written in any order.
    Any(Run),
}

impl Item {
    pub fn new(kind: Kind, role: Role) -> Item {
        let (tag, start, len) = match kind {
            Kind::Text(run) => (0, run.start, run.len),
            Kind::Number { value, format } => (1, value, format as u32),
            Kind::Choice { node } => (2, node, 0),
            Kind::Label { value, node } => (3, value, node),
            Kind::Any(run) => (4, run.start, run.len),
        };
        Item { tag, role: role as u16, payload: Run { start, len } }
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        let Run { start, len } = self.payload;
        match self.tag {
            0 => Kind::Text(self.payload),
            1 => Kind::Number { value: start, format: Format::ALL[len as usize].0 },
            2 => Kind::Choice { node: start },
            3 => Kind::Label { value: start, node: len },
            _ => Kind::Any(self.payload),
        }
    }

    pub fn role(&self) -> Role {
        Role::ALL[self.role as usize].0
    }
}

/// Adjacent bits of one limb, and where they go in a field.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Piece {
    pub low: u8,
    pub width: u8,
    pub to: u8,
}

/// A number in an instruction: `field * scale + bias`, plus the address if `relative`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Value {
    /// Applied to the gathered pieces: inverted bits and constant ones.
    pub xor: u64,
    pub scale: i64,
    pub bias: i64,
    pub pieces: Run,
    /// In `constants`: if not empty, the field only chooses among these.
    pub picks: Run,
    /// In `words`: the bits of the pieces.
    pub bits: u32,
    pub width: u8,
    pub signed: u8,
    pub relative: u8,
    pub padding: u8,
}

/// A step of the search for a form: a field that indexes `ids`, or with no `mask`, the forms left.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Fork {
    pub ids: Run,
    pub mask: u16,
    pub low: u8,
    pub padding: u8,
}

/// The forms whose text can start with a word.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Mnemonic {
    pub name: Run,
    /// In `ids`, in source order.
    pub forms: Run,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    pub given: Word,
    /// The given bits that the exact text can depend on, and those that the vendor's can.
    pub tested_given: [Word; 2],
    /// Those of them that matter only if one of the `triggers` is set.
    pub dormant: Word,
    pub triggers: Word,
    pub forms: u32,
    pub root_fork: u32,
    /// In `ids`: a hash table of indices into `mnemonics`, probed linearly from [`mnemonic_hash`].
    pub mnemonic_slots: Run,
    /// In `pairs`: mnemonics and their descriptions.
    pub abouts: Run,
    /// In `pairs`: see [`Tables::notes`].
    pub notes: Run,
    /// The most bytes that an instruction can have.
    pub longest: u64,
    pub granule: u32,
    pub family: u32,
}

#[inline]
pub fn mnemonic_hash(name: &[u8]) -> usize {
    let (limbs, rest) = name.as_chunks();
    let last = rest.iter().fold(0, |limb, &byte| limb << 8 | u64::from(byte));
    let limbs = limbs.iter().map(|&limb| u64::from_le_bytes(limb)).chain([last]);
    let mix = |hash: u64, limb: u64| {
        (hash.rotate_left(23) ^ (limb | 0x2020_2020_2020_2020)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    };
    (limbs.fold(0, mix) >> 40) as usize
}

/// Whether a byte can be part of a mnemonic, a register's name or a number.
#[inline]
pub fn is_word_byte(byte: u8) -> bool {
    static WORD_BYTES: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    WORD_BYTES[usize::from(byte)]
}

macro_rules! arrays {
    ($($name:ident: $element:ty),* $(,)?) => {
        /// The arrays of a blob.
        #[derive(Clone, Copy)]
        pub struct Tables<'t> {
            pub header: &'t Header,
            $(pub $name: &'t [$element]),*
        }

        /// The arrays while they are being built.
        #[derive(Default)]
        pub struct Arrays { $(pub $name: Vec<$element>),* }

        impl Arrays {
            /// The blob: the header, then each array after its size in bytes.
            pub fn pack(&self, header: &Header) -> Vec<u64> {
                let mut blob = bytemuck::pod_collect_to_vec(bytemuck::bytes_of(header));
                for bytes in [$(bytemuck::cast_slice::<_, u8>(&self.$name)),*] {
                    blob.push(bytes.len() as u64);
                    blob.extend(bytemuck::pod_collect_to_vec::<u8, u64>(bytes));
                }
                blob
            }
        }

        impl<'t> Tables<'t> {
            /// Reads a blob that [`Arrays::pack`] made.
            pub fn view(blob: &'t [u64]) -> Tables<'t> {
                let (header, mut rest) = blob.split_at(size_of::<Header>() / 8);
                let mut next = || {
                    let size = rest[0] as usize;
                    let (array, after) = rest[1..].split_at(size.div_ceil(8));
                    rest = after;
                    &bytemuck::cast_slice::<_, u8>(array)[..size]
                };
                Tables { header: bytemuck::from_bytes(bytemuck::cast_slice(header)), $($name: bytemuck::cast_slice(next())),* }
            }
        }
    };
}

arrays! {
    forks: Fork,
    ids: u32,
    rules: Rule,
    nodes: Node,
    items: Item,
    values: Value,
    pieces: Piece,
    words: Word,
    guards: Run,
    cubes: CubeRef,
    text: u8,
    mnemonics: Mnemonic,
    facts: Facts,
    registers: RegisterRef,
    pairs: [Run; 2],
    constants: i64,
    skeletons: u64,
    form_skeletons: Run,
}

impl<'t> Tables<'t> {
    pub fn family(&self) -> Family {
        Family::ALL[self.header.family as usize].0
    }

    pub fn str(&self, run: Run) -> &'t str {
        std::str::from_utf8(run.of(self.text)).unwrap_or_default()
    }

    #[inline]
    pub fn rule(&self, id: u32) -> &'t Rule {
        &self.rules[id as usize]
    }

    #[inline]
    pub fn node(&self, id: u32) -> &'t Node {
        &self.nodes[id as usize]
    }

    #[inline]
    pub fn value(&self, id: u32) -> &'t Value {
        &self.values[id as usize]
    }

    #[inline]
    pub fn word(&self, id: u32) -> Word {
        self.words[id as usize]
    }

    #[inline]
    pub fn cube(&self, cube: CubeRef) -> Cube {
        Cube { mask: self.word(cube.mask), value: self.word(cube.value) }
    }

    /// The cubes that each pass a guard.
    #[inline]
    pub fn guard(&self, guard: Run) -> impl Iterator<Item = Cube> {
        guard.of(self.cubes).iter().map(|&cube| self.cube(cube))
    }

    pub fn facts(&self, rule: &Rule) -> &'t Facts {
        &self.facts[rule.facts as usize]
    }

    /// A run of `pairs`, as text.
    pub fn pairs(&self, run: Run) -> impl Iterator<Item = (&'t str, &'t str)> {
        run.of(self.pairs).iter().map(|&[name, value]| (self.str(name), self.str(value)))
    }

    /// What the declarations with this keyword say, each under its name, in the spec's order.
    pub fn notes(&self, keyword: &str) -> impl Iterator<Item = (&'t str, &'t str)> {
        self.header.notes.of(self.pairs).iter().filter_map(move |&[key, text]| {
            let name = key.of(self.text).strip_prefix(keyword.as_bytes())?.strip_prefix(b" ")?;
            Some((str::from_utf8(name).ok()?, self.str(text)))
        })
    }

    /// The greatest number that a value can be, at address 0.
    pub fn greatest(&self, value: &Value) -> i64 {
        let picks = value.picks.of(self.constants).iter().copied();
        let varying = self.raw(value, &Word::ONES) ^ value.xor;
        let ends = [value.xor & !varying, value.xor | varying].map(u64::cast_signed);
        let raw = picks.clone().chain(ends.into_iter().filter(|_| picks.len() == 0));
        raw.map(|raw| raw.saturating_mul(value.scale).saturating_add(value.bias)).max().unwrap_or(0)
    }

    /// The bits of a value's field, before any arithmetic.
    #[inline(always)]
    pub fn raw(&self, value: &Value, word: &Word) -> u64 {
        value.pieces.of(self.pieces).iter().fold(value.xor, |raw, piece| {
            raw ^ (word.0[usize::from(piece.low / 64)] >> (piece.low % 64)
                & u64::MAX.wrapping_shr(64 - u32::from(piece.width)))
                << piece.to
        })
    }
}
