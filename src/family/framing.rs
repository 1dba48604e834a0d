//! What surrounds each family's instructions, in its code and in its listings.

use std::ops::Range;

use super::itanium::{BUNDLE_LEN, slot_at_or_after};
use super::{Family, nvidia};

pub struct Framing {
    /// What documents call the family.
    pub title: &'static str,
    /// Whether its instructions are slots of 16-byte bundles.
    pub has_bundles: bool,
    /// Whether each instruction has a control code, which its text starts with.
    pub has_control: bool,
    /// Whether a bit of the framing says that the code is for waves of 64 lanes.
    pub has_wave_sizes: bool,
    /// Whether its tools show code as 32-bit numbers, and not as bytes.
    pub shows_words: bool,
    /// The bits of its first four bytes that nearly always settle an instruction's length.
    pub length_bits: u32,
    /// What ends an instruction's line.
    pub terminator: &'static str,
    /// What fills a gap in code. Without one, zeros do.
    pub no_operation: Option<&'static str>,
    /// The least alignment of a function, in bytes.
    pub function_alignment: u64,
    /// Where a listing's comment starts, unless the text is longer.
    pub comment_column: usize,
    /// Where its live registers start: past the address and bytes of most instructions.
    pub live_column: usize,
}

const PLAIN: Framing = Framing {
    title: "Custom instruction set",
    has_bundles: false,
    has_control: false,
    has_wave_sizes: false,
    shows_words: false,
    length_bits: 0xffff,
    terminator: "",
    no_operation: None,
    function_alignment: 1,
    comment_column: 59,
    live_column: 92,
};

const NVIDIA: Framing = Framing {
    title: "NVIDIA SASS",
    has_control: true,
    terminator: " ;",
    no_operation: Some("NOP"),
    function_alignment: 16,
    comment_column: 79,
    live_column: 124,
    ..PLAIN
};

const AMD: Framing = Framing {
    title: "AMD GCN, CDNA and RDNA",
    has_wave_sizes: true,
    shows_words: true,
    // The encoding and the first source.
    length_bits: 0xff80_00ff,
    no_operation: Some("s_nop 0"),
    function_alignment: 4,
    ..PLAIN
};

const AGX: Framing = Framing { title: "Apple AGX", comment_column: 79, live_column: 124, ..PLAIN };

const ITANIUM: Framing = Framing {
    title: "Itanium",
    has_bundles: true,
    no_operation: Some("[MII] nop.m 0 | nop.i 0 | nop.i 0;;"),
    function_alignment: BUNDLE_LEN as u64,
    live_column: 112,
    ..PLAIN
};

impl Family {
    #[inline(always)]
    pub(crate) const fn framing(self) -> &'static Framing {
        match self {
            Family::Plain => &PLAIN,
            Family::Nvidia => &NVIDIA,
            Family::Amd => &AMD,
            Family::Agx => &AGX,
            Family::Itanium => &ITANIUM,
        }
    }
}

impl Framing {
    /// Code can be cut only at multiples of this many bytes, whatever its spec allows.
    #[inline(always)]
    pub const fn bundle_len(&self) -> usize {
        if self.has_bundles { BUNDLE_LEN } else { 1 }
    }

    /// Where the bundle starts that holds an offset. Without bundles, it is the offset.
    pub const fn bundle_start(&self, offset: usize) -> usize {
        offset - offset % self.bundle_len()
    }

    /// The characters that the control code takes in the default syntax.
    pub const fn control_len(&self) -> usize {
        if self.has_control { nvidia::CONTROL_LEN } else { 0 }
    }

    /// The offsets at which a relocation of an instruction may stand. A slot's is at its bundle's offset plus
    /// its number.
    #[inline]
    pub fn relocation_offsets(&self, offset: usize, len: usize) -> Range<u64> {
        let place = |offset: usize| match self.has_bundles {
            true => (self.bundle_start(offset) + slot_at_or_after(offset % BUNDLE_LEN)) as u64,
            false => offset as u64,
        };
        place(offset)..place(offset + len)
    }
}
