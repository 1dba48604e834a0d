//! The 64-byte kernel descriptor, to and from the directives of an `.amdhsa_kernel` block.
//!
//! Directives mean what they do to llvm-mc, and have its defaults. Bits
//! that llvm-mc cannot set have directives of ours, named `.amdhsa_raw_*`, so that any descriptor
//! comes back unchanged.

use super::target::{Setting, TargetId};
use crate::container::bytes::field;
use crate::display::printable;

/// The processors that have a field.
#[derive(Clone, Copy)]
enum On {
    Generations(u8, u8),
    UnifiedRegisters,
    ArchitectedScratch(bool),
    Preload,
    WorkgroupProcessors,
    Gfx125,
}

impl On {
    fn holds(self, target: &TargetId) -> bool {
        match self {
            On::Generations(first, last) => (first..=last).contains(&target.generation()),
            On::UnifiedRegisters => target.has_unified_registers(),
            On::ArchitectedScratch(wanted) => target.has_architected_scratch() == wanted,
            On::Preload => target.has_unified_registers() || target.is_gfx125(),
            On::WorkgroupProcessors => target.generation() >= 10 && !target.is_gfx125(),
            On::Gfx125 => target.is_gfx125(),
        }
    }
}

const ALL: On = On::Generations(0, u8::MAX);
const CDNA2: On = On::UnifiedRegisters;
const MANUAL_SCRATCH: On = On::ArchitectedScratch(false);

const fn from(generation: u8) -> On {
    On::Generations(generation, u8::MAX)
}

/// Some bits of one 32-bit word.
#[derive(Clone, Copy)]
struct Bits {
    word: usize,
    shift: u32,
    width: u32,
}

const fn bits(word: usize, shift: u32, width: u32) -> Bits {
    Bits { word, shift, width }
}

impl Bits {
    fn largest(self) -> u64 {
        (1 << self.width) - 1
    }
}

const RSRC3: usize = 11;
const RSRC1: usize = 12;
const RSRC2: usize = 13;
const PROPERTIES: usize = 14;
/// The two words of the entry offset, which is the assembler's to fill in.
const ENTRY: std::ops::Range<usize> = 4..6;

const GROUP_SEGMENT: Bits = bits(0, 0, 32);
const PRIVATE_SEGMENT: Bits = bits(1, 0, 32);
const KERNARG_SIZE: Bits = bits(2, 0, 32);
const ACCUM_OFFSET: Bits = bits(RSRC3, 0, 6);
const VGPR_BLOCKS: Bits = bits(RSRC1, 0, 6);
const SGPR_BLOCKS: Bits = bits(RSRC1, 6, 4);
const FLAT_SCRATCH_INIT: Bits = bits(PROPERTIES, 5, 1);
const WAVE32: Bits = bits(PROPERTIES, 10, 1);
const DYNAMIC_STACK: Bits = bits(PROPERTIES, 11, 1);
const PRELOAD_LENGTH: Bits = bits(PROPERTIES, 16, 7);

/// The directives that set a field directly: name, place, default and processors.
#[rustfmt::skip]
const FIELDS: &[(&str, Bits, u64, On)] = &[
    (".amdhsa_group_segment_fixed_size",                     GROUP_SEGMENT,           0, ALL),
    (".amdhsa_private_segment_fixed_size",                   PRIVATE_SEGMENT,         0, ALL),
    (ARGUMENT_SIZE,                                          KERNARG_SIZE,            0, ALL),
    (".amdhsa_user_sgpr_private_segment_buffer",             bits(PROPERTIES, 0, 1),  0, MANUAL_SCRATCH),
    (".amdhsa_user_sgpr_dispatch_ptr",                       bits(PROPERTIES, 1, 1),  0, ALL),
    (".amdhsa_user_sgpr_queue_ptr",                          bits(PROPERTIES, 2, 1),  0, ALL),
    (ARGUMENT_POINTER,                                       bits(PROPERTIES, 3, 1),  0, ALL),
    (".amdhsa_user_sgpr_dispatch_id",                        bits(PROPERTIES, 4, 1),  0, ALL),
    (".amdhsa_user_sgpr_flat_scratch_init",                  FLAT_SCRATCH_INIT,       0, MANUAL_SCRATCH),
    (".amdhsa_user_sgpr_kernarg_preload_length",             PRELOAD_LENGTH,          0, On::Preload),
    (".amdhsa_user_sgpr_kernarg_preload_offset",             bits(PROPERTIES, 23, 9), 0, On::Preload),
    (".amdhsa_user_sgpr_private_segment_size",               bits(PROPERTIES, 6, 1),  0, ALL),
    (WAVE_SIZE_32,                                           WAVE32,                  1, from(10)),
    (".amdhsa_uses_dynamic_stack",                           DYNAMIC_STACK,           0, ALL),
    (".amdhsa_system_sgpr_private_segment_wavefront_offset", bits(RSRC2, 0, 1),       0, MANUAL_SCRATCH),
    (".amdhsa_enable_private_segment",                       bits(RSRC2, 0, 1),       0, On::ArchitectedScratch(true)),
    (".amdhsa_system_sgpr_workgroup_id_x",                   bits(RSRC2, 7, 1),       1, ALL),
    (".amdhsa_system_sgpr_workgroup_id_y",                   bits(RSRC2, 8, 1),       0, ALL),
    (".amdhsa_system_sgpr_workgroup_id_z",                   bits(RSRC2, 9, 1),       0, ALL),
    (".amdhsa_system_sgpr_workgroup_info",                   bits(RSRC2, 10, 1),      0, ALL),
    (".amdhsa_system_vgpr_workitem_id",                      bits(RSRC2, 11, 2),      0, ALL),
    (".amdhsa_float_round_mode_32",                          bits(RSRC1, 12, 2),      0, ALL),
    (".amdhsa_float_round_mode_16_64",                       bits(RSRC1, 14, 2),      0, ALL),
    (".amdhsa_float_denorm_mode_32",                         bits(RSRC1, 16, 2),      0, ALL),
    (".amdhsa_float_denorm_mode_16_64",                      bits(RSRC1, 18, 2),      3, ALL),
    (".amdhsa_dx10_clamp",                                   bits(RSRC1, 21, 1),      1, On::Generations(0, 11)),
    (".amdhsa_ieee_mode",                                    bits(RSRC1, 23, 1),      1, On::Generations(0, 11)),
    (".amdhsa_fp16_overflow",                                bits(RSRC1, 26, 1),      0, from(9)),
    (".amdhsa_tg_split",                                     bits(RSRC3, 16, 1),      0, CDNA2),
    (".amdhsa_workgroup_processor_mode",                     bits(RSRC1, 29, 1),      1, On::WorkgroupProcessors),
    (".amdhsa_memory_ordered",                               bits(RSRC1, 30, 1),      1, from(10)),
    (".amdhsa_forward_progress",                             bits(RSRC1, 31, 1),      1, from(10)),
    (".amdhsa_shared_vgpr_count",                            bits(RSRC3, 0, 4),       0, On::Generations(10, 11)),
    (".amdhsa_inst_pref_size",                               bits(RSRC3, 4, 6),       0, On::Generations(11, 11)),
    (".amdhsa_inst_pref_size",                               bits(RSRC3, 4, 8),       0, from(12)),
    (".amdhsa_named_barrier_count",                          bits(RSRC3, 14, 3),      0, On::Gfx125),
    (".amdhsa_round_robin_scheduling",                       bits(RSRC1, 21, 1),      0, from(12)),
    (".amdhsa_exception_fp_ieee_invalid_op",                 bits(RSRC2, 24, 1),      0, ALL),
    (".amdhsa_exception_fp_denorm_src",                      bits(RSRC2, 25, 1),      0, ALL),
    (".amdhsa_exception_fp_ieee_div_zero",                   bits(RSRC2, 26, 1),      0, ALL),
    (".amdhsa_exception_fp_ieee_overflow",                   bits(RSRC2, 27, 1),      0, ALL),
    (".amdhsa_exception_fp_ieee_underflow",                  bits(RSRC2, 28, 1),      0, ALL),
    (".amdhsa_exception_fp_ieee_inexact",                    bits(RSRC2, 29, 1),      0, ALL),
    (".amdhsa_exception_int_div_zero",                       bits(RSRC2, 30, 1),      0, ALL),
];

pub const NEXT_FREE_VGPR: &str = ".amdhsa_next_free_vgpr";
pub const NEXT_FREE_SGPR: &str = ".amdhsa_next_free_sgpr";
pub const FIRST_AGPR: &str = ".amdhsa_accum_offset";
pub const ARGUMENT_SIZE: &str = ".amdhsa_kernarg_size";
pub const ARGUMENT_POINTER: &str = ".amdhsa_user_sgpr_kernarg_segment_ptr";
pub const WAVE_SIZE_32: &str = ".amdhsa_wavefront_size32";
const USER_SGPR_COUNT: &str = ".amdhsa_user_sgpr_count";
const RESERVE_VCC: &str = ".amdhsa_reserve_vcc";
const RESERVE_FLAT_SCRATCH: &str = ".amdhsa_reserve_flat_scratch";
const RESERVE_XNACK_MASK: &str = ".amdhsa_reserve_xnack_mask";
const RAW_SGPR_BLOCKS: &str = ".amdhsa_raw_sgpr_blocks";
const RAW_ACCUM_OFFSET: &str = ".amdhsa_raw_accum_offset";
const RAW_USER_SGPRS: &str = ".amdhsa_raw_user_sgpr_count";
/// Followed by a word's byte offset, this sets the bits of that word that no field has.
const RAW_BITS: &str = ".amdhsa_raw_bits_";

/// The directives from which fields are worked out: name, largest value and processors.
const DERIVED: &[(&str, u64, On)] = &[
    (NEXT_FREE_VGPR, 1024, ALL),
    (NEXT_FREE_SGPR, u32::MAX as u64, ALL),
    (FIRST_AGPR, 256, CDNA2),
    (USER_SGPR_COUNT, 63, ALL),
    (RESERVE_VCC, 1, ALL),
    (RESERVE_FLAT_SCRATCH, 1, MANUAL_SCRATCH),
    (RESERVE_XNACK_MASK, 1, ALL),
    (RAW_SGPR_BLOCKS, 15, ALL),
    (RAW_ACCUM_OFFSET, 63, CDNA2),
    (RAW_USER_SGPRS, 63, ALL),
];

/// The SGPRs that code can name before gfx10, and from then on.
const GCN_SGPRS: u64 = 102;
const RDNA_SGPRS: u64 = 106;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct DirectiveError {
    /// Which of the given directives is at fault, unless it is one that is missing.
    pub index: Option<usize>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor(pub [u8; Descriptor::SIZE]);

impl Descriptor {
    pub const SIZE: usize = 64;
    /// Where the signed 64-bit distance from the descriptor to the kernel's code lies.
    pub const ENTRY_OFFSET_AT: usize = ENTRY.start * 4;

    fn get(&self, bits: Bits) -> u64 {
        field(&self.0, bits.word * 4, 4) >> bits.shift & bits.largest()
    }

    fn set(&mut self, bits: Bits, value: u64) {
        let word = field(&self.0, bits.word * 4, 4) & !(bits.largest() << bits.shift)
            | value << bits.shift;
        self.0[bits.word * 4..][..4].copy_from_slice(&(word as u32).to_le_bytes());
    }

    pub fn entry_offset(&self) -> i64 {
        field(&self.0, Descriptor::ENTRY_OFFSET_AT, 8) as i64
    }

    pub fn group_segment_size(&self) -> u64 {
        self.get(GROUP_SEGMENT)
    }

    pub fn private_segment_size(&self) -> u64 {
        self.get(PRIVATE_SEGMENT)
    }

    pub fn kernarg_size(&self) -> u64 {
        self.get(KERNARG_SIZE)
    }

    pub fn uses_dynamic_stack(&self) -> bool {
        self.get(DYNAMIC_STACK) != 0
    }

    pub fn enables_scratch(&self) -> bool {
        self.get(bits(RSRC2, 0, 1)) != 0
    }

    /// Whether firmware may load arguments into registers, and then start the kernel 256 bytes in.
    pub fn preloads_arguments(&self, target: &TargetId) -> bool {
        target.has_unified_registers() && self.get(PRELOAD_LENGTH) != 0
    }

    pub fn wave64(&self, target: &TargetId) -> bool {
        target.generation() < 10 || self.get(WAVE32) == 0
    }

    fn vgpr_granule(&self, target: &TargetId) -> u64 {
        match (target.is_gfx125(), self.wave64(target)) {
            (true, false) => 16,
            (false, true) if !target.has_unified_registers() => 4,
            _ => 8,
        }
    }

    /// The VGPRs that the kernel is given, with its AGPRs where the two share a file.
    pub fn vgprs(&self, target: &TargetId) -> u64 {
        (self.get(VGPR_BLOCKS) + 1) * self.vgpr_granule(target)
    }

    /// Where the VGPRs end and the AGPRs start, if the two share a file.
    pub fn accum_offset(&self, target: &TargetId) -> Option<u64> {
        target.has_unified_registers().then(|| (self.get(ACCUM_OFFSET) + 1) * 4)
    }

    /// The numbered SGPRs that the kernel is given, which leaves out VCC and its like.
    pub fn sgprs(&self, target: &TargetId) -> u64 {
        if target.generation() >= 10 {
            return RDNA_SGPRS;
        }
        let special = special_sgprs(target, true, self.reserves_flat_scratch());
        ((self.get(SGPR_BLOCKS) + 1) * 8 - special).min(GCN_SGPRS)
    }

    /// The last block is reached only with flat scratch reserved.
    fn reserves_flat_scratch(&self) -> bool {
        self.get(FLAT_SCRATCH_INIT) != 0 || self.get(SGPR_BLOCKS) * 8 >= GCN_SGPRS
    }

    /// The first of the two SGPRs that point to the arguments, if any do.
    pub fn argument_pointer(&self, target: &TargetId) -> Option<u64> {
        (self.get(bits(PROPERTIES, 3, 1)) != 0).then(|| self.enabled_sgprs(target).take(3).sum())
    }

    /// How many user SGPRs each property takes, in the order in which they lie.
    fn enabled_sgprs(&self, target: &TargetId) -> impl Iterator<Item = u64> {
        let manual = u64::from(!target.has_architected_scratch());
        let sizes = [4 * manual, 2, 2, 2, 2, 2 * manual, 1];
        (0..).zip(sizes).map(|(bit, size)| self.get(bits(PROPERTIES, bit, 1)) * size)
    }

    fn implied_user_sgprs(&self, target: &TargetId) -> u64 {
        let enabled = self.enabled_sgprs(target);
        enabled.sum::<u64>() + if On::Preload.holds(target) { self.get(PRELOAD_LENGTH) } else { 0 }
    }

    /// The directives from which [`build`](Self::build) makes this descriptor, but for its entry
    /// offset. A raw one appears only where llvm-mc's cannot do.
    pub fn directives(&self, target: &TargetId) -> Vec<(String, u64)> {
        let mut list =
            vec![(NEXT_FREE_VGPR, self.vgprs(target)), (NEXT_FREE_SGPR, self.sgprs(target))];
        match self.accum_offset(target) {
            Some(offset) if offset <= self.vgprs(target) => list.push((FIRST_AGPR, offset)),
            Some(_) => list.push((RAW_ACCUM_OFFSET, self.get(ACCUM_OFFSET))),
            None => {}
        }
        let flat_scratch = self.reserves_flat_scratch();
        if target.generation() < 10 && !target.has_architected_scratch() {
            list.push((RESERVE_FLAT_SCRATCH, flat_scratch.into()));
        }
        if sgpr_blocks(target, self.sgprs(target), true, flat_scratch) != self.get(SGPR_BLOCKS) {
            list.push((RAW_SGPR_BLOCKS, self.get(SGPR_BLOCKS)));
        }
        let count = self.get(user_sgprs(target));
        let enough = count >= self.implied_user_sgprs(target);
        list.push((if enough { USER_SGPR_COUNT } else { RAW_USER_SGPRS }, count));
        list.extend(fields(target).map(|(name, bits, ..)| (*name, self.get(*bits))));

        let named = list.into_iter().map(|(name, value)| (name.to_owned(), value));
        let spare = spare_bits(target);
        let raw = (0..Descriptor::SIZE / 4).filter_map(|word| {
            let value = self.get(bits(word, 0, 32)) & spare.get(bits(word, 0, 32));
            (value != 0).then(|| (format!("{RAW_BITS}{}", word * 4), value))
        });
        named.chain(raw).collect()
    }

    /// The descriptor that these directives describe, with an entry offset of zero.
    pub fn build(
        target: &TargetId,
        directives: &[(impl AsRef<str>, u64)],
    ) -> Result<Descriptor, DirectiveError> {
        let mut descriptor = Descriptor([0; Descriptor::SIZE]);
        fields(target).for_each(|&(_, bits, default, _)| descriptor.set(bits, default));
        let mut given = Given(Vec::new());
        for (index, (name, value)) in directives.iter().enumerate() {
            let name = name.as_ref().to_ascii_lowercase();
            let result = match given.value(&name) {
                Some(_) => Err(format!("{name} is given twice")),
                None => descriptor.apply(target, &name, *value),
            };
            result.map_err(|message| DirectiveError { index: Some(index), message })?;
            given.0.push((name, *value));
        }
        descriptor.derive_vgprs(target, &given)?;
        descriptor.derive_sgprs(target, &given)?;
        Ok(descriptor)
    }

    /// The rules between fields that llvm-mc has. A descriptor in a binary may break them.
    pub fn verify(&self, target: &TargetId) -> Result<(), String> {
        let field = |name: &str| {
            fields(target).find(|field| field.0 == name).map_or(0, |field| self.get(field.1))
        };
        let preloaded = field(".amdhsa_user_sgpr_kernarg_preload_length");
        let preload_end = 4 * (preloaded + field(".amdhsa_user_sgpr_kernarg_preload_offset"));
        let (most, shared) =
            (if target.is_gfx125() { 32 } else { 16 }, field(".amdhsa_shared_vgpr_count"));
        Err(if preloaded > most {
            format!("at most {most} SGPRs can be preloaded")
        } else if preloaded > 0 && (1..preload_end).contains(&self.kernarg_size()) {
            format!("the preloaded arguments end at byte {preload_end}, past .amdhsa_kernarg_size")
        } else if shared > 0 && !self.wave64(target) {
            "only waves of 64 lanes have shared VGPRs".into()
        } else if shared > 0 && 2 * shared + self.get(VGPR_BLOCKS) > 63 {
            "the shared VGPRs and the wave's own are more than 256".into()
        } else {
            return Ok(());
        })
    }

    /// Checks one directive, and sets its field if it has one to itself.
    fn apply(&mut self, target: &TargetId, name: &str, value: u64) -> Result<(), String> {
        let fits = |largest: u64| match value <= largest {
            true => Ok(()),
            false => Err(format!("{name} takes 0 to {largest}, not {}", value as i64)),
        };
        let offset = name.strip_prefix(RAW_BITS).and_then(|offset| offset.parse::<usize>().ok());
        if let Some(&(_, bits, ..)) = fields(target).find(|field| field.0 == name) {
            fits(bits.largest())?;
            self.set(bits, value);
        } else if let Some(&(_, largest, _)) =
            DERIVED.iter().find(|row| row.0 == name && row.2.holds(target))
        {
            fits(largest)?;
        } else if let Some(offset) =
            offset.filter(|offset| offset % 4 == 0 && *offset < Descriptor::SIZE)
        {
            let word = bits(offset / 4, 0, 32);
            let spare = spare_bits(target).get(word);
            if value & !spare != 0 {
                return Err(format!(
                    "{name} may set only the bits {spare:#x}, which have no directive"
                ));
            }
            self.set(word, self.get(word) | value);
        } else {
            let known = FIELDS.iter().map(|row| row.0).chain(DERIVED.iter().map(|row| row.0));
            return Err(match known.map(|known| (strsim::levenshtein(known, name), known)).min() {
                Some((0, _)) => format!("{} has no {name}", target.name()),
                Some((..4, near)) => {
                    format!("unknown directive {}; did you mean {near}?", printable(name))
                }
                _ => format!("unknown directive {} in a kernel descriptor", printable(name)),
            });
        }
        Ok(())
    }

    fn derive_vgprs(&mut self, target: &TargetId, given: &Given) -> Result<(), DirectiveError> {
        let vgprs = given.required(NEXT_FREE_VGPR)?.max(1);
        let granule = self.vgpr_granule(target);
        if vgprs > 64 * granule {
            return Err(given.fault(NEXT_FREE_VGPR, format!("takes at most {} here", 64 * granule)));
        }
        self.set(VGPR_BLOCKS, vgprs.div_ceil(granule) - 1);
        if let Some(raw) = given.value(RAW_ACCUM_OFFSET) {
            self.set(ACCUM_OFFSET, raw);
        } else if target.has_unified_registers() {
            let (offset, largest) = (given.required(FIRST_AGPR)?, vgprs.next_multiple_of(4));
            if offset == 0 || offset % 4 != 0 || offset > largest {
                let rule =
                    format!("must be a multiple of 4 from 4 to {largest}, given {NEXT_FREE_VGPR}");
                return Err(given.fault(FIRST_AGPR, rule));
            }
            self.set(ACCUM_OFFSET, offset / 4 - 1);
        }
        Ok(())
    }

    fn derive_sgprs(&mut self, target: &TargetId, given: &Given) -> Result<(), DirectiveError> {
        let sgprs = given.required(NEXT_FREE_SGPR)?;
        if target.generation() < 10 && sgprs > GCN_SGPRS {
            return Err(given.fault(NEXT_FREE_SGPR, format!("takes at most {GCN_SGPRS}")));
        }
        if given
            .value(RESERVE_XNACK_MASK)
            .is_some_and(|value| (value != 0) != reserves_xnack(target))
        {
            return Err(
                given.fault(RESERVE_XNACK_MASK, format!("does not match the target {target}"))
            );
        }
        let reserved = |name| given.value(name) != Some(0);
        let blocks =
            sgpr_blocks(target, sgprs, reserved(RESERVE_VCC), reserved(RESERVE_FLAT_SCRATCH));
        self.set(SGPR_BLOCKS, given.value(RAW_SGPR_BLOCKS).unwrap_or(blocks));

        let (implied, place) = (self.implied_user_sgprs(target), user_sgprs(target));
        let count = match (given.value(RAW_USER_SGPRS), given.value(USER_SGPR_COUNT)) {
            (Some(raw), _) if raw <= place.largest() => raw,
            (None, Some(count)) if (implied..=place.largest()).contains(&count) => count,
            (None, None) if implied <= place.largest() => implied,
            _ => {
                return Err(given.fault(
                    USER_SGPR_COUNT,
                    format!(
                        "must hold the {implied} user SGPRs that are enabled, and be at most {}",
                        place.largest()
                    ),
                ));
            }
        };
        self.set(place, count);
        Ok(())
    }
}

/// The directives of one block, in order.
struct Given(Vec<(String, u64)>);

impl Given {
    fn value(&self, name: &str) -> Option<u64> {
        self.0.iter().find(|row| row.0 == name).map(|row| row.1)
    }

    fn required(&self, name: &str) -> Result<u64, DirectiveError> {
        self.value(name).ok_or_else(|| self.fault(name, "is required".into()))
    }

    fn fault(&self, name: &str, problem: String) -> DirectiveError {
        DirectiveError {
            index: self.0.iter().position(|row| row.0 == name),
            message: format!("{name} {problem}"),
        }
    }
}

fn fields(target: &TargetId) -> impl Iterator<Item = &'static (&'static str, Bits, u64, On)> {
    FIELDS.iter().filter(|field| field.3.holds(target))
}

/// A descriptor in which the bits that belong to no field are set.
fn spare_bits(target: &TargetId) -> Descriptor {
    let mut spare = Descriptor([0xff; Descriptor::SIZE]);
    let derived = [VGPR_BLOCKS, SGPR_BLOCKS, user_sgprs(target)]
        .into_iter()
        .chain(target.has_unified_registers().then_some(ACCUM_OFFSET));
    for bits in fields(target)
        .map(|field| field.1)
        .chain(derived)
        .chain(ENTRY.map(|word| bits(word, 0, 32)))
    {
        spare.set(bits, 0);
    }
    spare
}

fn user_sgprs(target: &TargetId) -> Bits {
    bits(RSRC2, 1, if target.is_gfx125() { 6 } else { 5 })
}

fn reserves_xnack(target: &TargetId) -> bool {
    matches!(target.xnack, Setting::Any | Setting::On)
}

/// VCC, the XNACK mask and flat scratch lie above the numbered SGPRs, in that order from the top.
fn special_sgprs(target: &TargetId, vcc: bool, flat_scratch: bool) -> u64 {
    if flat_scratch || target.has_architected_scratch() {
        6
    } else if reserves_xnack(target) {
        4
    } else {
        2 * u64::from(vcc)
    }
}

fn sgpr_blocks(target: &TargetId, sgprs: u64, vcc: bool, flat_scratch: bool) -> u64 {
    match target.generation() {
        10.. => 0,
        // These two set up their SGPRs wrongly unless a wave has just 96.
        _ if matches!(target.name(), "gfx802" | "gfx805") => 11,
        _ => (sgprs + special_sgprs(target, vcc, flat_scratch)).max(1).div_ceil(8) - 1,
    }
}

#[cfg(test)]
mod tests;
