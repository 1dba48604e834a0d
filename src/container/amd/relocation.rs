//! The types of AMD's relocations.

pub const ABS64: u32 = 3;
pub const REL32: u32 = 4;
pub const REL64: u32 = 5;
pub const ABS32: u32 = 6;
const GOTPCREL: u32 = 7;
const REL32_HI: u32 = 11;
pub const RELATIVE64: u32 = 13;
pub const REL16: u32 = 14;

/// Type, name, and the suffix that LLVM's assembler puts on the symbol.
pub const TYPES: &[(u32, &str, &str)] = &[
    (0, "R_AMDGPU_NONE", ""),
    (1, "R_AMDGPU_ABS32_LO", "@abs32@lo"),
    (2, "R_AMDGPU_ABS32_HI", "@abs32@hi"),
    (ABS64, "R_AMDGPU_ABS64", ""),
    (REL32, "R_AMDGPU_REL32", ""),
    (REL64, "R_AMDGPU_REL64", "@rel64"),
    (ABS32, "R_AMDGPU_ABS32", ""),
    (GOTPCREL, "R_AMDGPU_GOTPCREL", "@gotpcrel"),
    (8, "R_AMDGPU_GOTPCREL32_LO", "@gotpcrel32@lo"),
    (9, "R_AMDGPU_GOTPCREL32_HI", "@gotpcrel32@hi"),
    (10, "R_AMDGPU_REL32_LO", "@rel32@lo"),
    (REL32_HI, "R_AMDGPU_REL32_HI", "@rel32@hi"),
    (RELATIVE64, "R_AMDGPU_RELATIVE64", ""),
    (REL16, "R_AMDGPU_REL16", ""),
];

/// The type that `symbol@MODIFIER` asks for.
pub fn asked_by(modifier: &str) -> Option<u32> {
    match modifier {
        // LLVM takes these, but prints a bare symbol for them.
        "abs64" => Some(ABS64),
        "rel32" => Some(REL32),
        _ => TYPES.iter().find(|row| row.2.strip_prefix('@') == Some(modifier)).map(|row| row.0),
    }
}

/// Whether a modifier asks for a distance from its own place: to the symbol, or to its entry in the GOT.
pub fn is_relative(modifier: &str) -> bool {
    matches!(asked_by(modifier), Some(REL32 | REL64 | GOTPCREL..=REL32_HI))
}
