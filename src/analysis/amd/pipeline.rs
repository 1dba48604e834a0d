//! Sorts AMD instructions into the classes that the wait-state rules speak of.

use smallvec::SmallVec;

use crate::analysis::amd::registers as amd;
use crate::analysis::facts::{Access, mnemonic_id};
use crate::analysis::registers::Span;
use crate::family::{Decoded, RegisterRun};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Unit {
    Scalar,
    Vector,
    Matrix,
    /// Buffer, image, flat, global and scratch instructions.
    Memory,
    /// LDS and export instructions.
    Share,
    ScalarMemory,
    /// Branches, waits and the like.
    Program,
    #[default]
    Other,
}

/// The `hazard` tag.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Class {
    #[default]
    Ordinary,
    Trans,
    /// With a number for its mnemonic.
    Dot(u64),
    DivFmas,
    /// Its last operand is a lane mask.
    CarryIn,
    /// It reaches the lane that its third operand selects.
    Lane,
    FirstLane,
    SwapLanes,
    /// With the number of the hardware register.
    GetReg(u8),
    SetReg(u8),
    /// Matrix instructions on F32, on F64, and on narrower types.
    Sgemm,
    Dgemm,
    Xdl,
    Wmma,
    AccRead,
    AccWrite,
    Rfe,
    Fma64,
    Shift64,
    Permlane,
    DenormMode,
    FloatAtomic,
    VectorNop,
    SharedNop,
    ScalarNop,
    /// With how many instructions it holds together.
    Clause(u8),
    /// With its 16 bits of counts.
    WaitAlu(u16),
    /// It loads from LDS beside the vector unit. It waits until this many vector results are pending, and
    /// perhaps for memory instructions to read their sources.
    Direct(u8, bool),
}

/// The counters of `s_wait_alu`, each with its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dependency {
    ScalarResult = 0x0001,
    VectorVcc = 0x0002,
    MemorySource = 0x001c,
    VectorScalarResult = 0x0e00,
    VectorResult = 0xf000,
}

impl Dependency {
    pub fn name(self) -> &'static str {
        match self {
            Dependency::ScalarResult => "sa_sdst",
            Dependency::VectorVcc => "va_vcc",
            Dependency::MemorySource => "vm_vsrc",
            Dependency::VectorScalarResult => "va_sdst",
            Dependency::VectorResult => "va_vdst",
        }
    }
}

#[derive(Default)]
pub struct Traits {
    pub unit: Unit,
    pub class: Class,
    /// The wait states that it fills beyond the usual one.
    pub extra_states: u8,
    pub passes: u8,
    pub is_dpp: bool,
    /// The place of its last operand.
    pub last_operand: Option<u8>,
    /// Whether it puts its result in a part of a register that it selects.
    pub selects_part: bool,
    /// Whether it is packed math, which LLVM takes to do that too.
    pub is_packed: bool,
    /// The registers that a matrix or dot instruction adds to its product.
    pub addend: Option<Span>,
    /// Data that a store goes on reading after it has issued.
    pub late_data: Option<Span>,
    /// The family of encodings that it is in, where rules tell them apart.
    pub group: Group,
    /// How many different values a vector instruction takes over the constant bus.
    pub scalar_sources: u8,
    /// Whether gfx10 may mistake its length or its offset: a long image address, or a buffer offset with bit 1 or 2.
    pub upsets_fetch: bool,
    /// Whether it makes the numbers of later operands stand for registers past v255.
    pub banks_registers: bool,
    /// The rule of the spec that its operands break.
    pub illegal: Option<Box<str>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Group {
    Buffer,
    Image,
    /// Flat, global and scratch.
    Flat,
    Export,
    /// LDS, and not GDS.
    Local,
    /// Two operations in one instruction.
    Dual,
    #[default]
    Other,
}

impl Traits {
    pub fn is_vector(&self) -> bool {
        matches!(self.unit, Unit::Vector | Unit::Matrix)
    }

    pub fn is_addend(&self, access: &Access) -> bool {
        Some(access.span) == self.addend && matches!(access.operand, Some(0 | 3))
    }

    pub fn waits_for(&self, dependency: Dependency) -> bool {
        matches!(self.class, Class::WaitAlu(counts) if counts & dependency as u16 == 0)
    }

    pub fn of(instruction: &Decoded, accesses: &[Access]) -> Traits {
        let (tag, encoding) = (instruction.tag("hazard"), instruction.tag("encoding"));
        let hardware_register = instruction.word.get(0, 6) as u8;
        let class = match tag.unwrap_or_default() {
            "trans" => Class::Trans,
            "dot" => Class::Dot(mnemonic_id(instruction)),
            "div-fmas" => Class::DivFmas,
            "carry-in" => Class::CarryIn,
            "lane" => Class::Lane,
            "first-lane" => Class::FirstLane,
            "swap-lanes" => Class::SwapLanes,
            "getreg" => Class::GetReg(hardware_register),
            "setreg" => Class::SetReg(hardware_register),
            "sgemm" => Class::Sgemm,
            "dgemm" => Class::Dgemm,
            "xdl" => Class::Xdl,
            "wmma" => Class::Wmma,
            "acc-read" => Class::AccRead,
            "acc-write" => Class::AccWrite,
            "rfe" => Class::Rfe,
            "fma64" => Class::Fma64,
            "shift64" => Class::Shift64,
            "permlane" => Class::Permlane,
            "denorm-mode" => Class::DenormMode,
            "float-atomic" => Class::FloatAtomic,
            "v-nop" => Class::VectorNop,
            "ds-nop" => Class::SharedNop,
            "nop" => Class::ScalarNop,
            "clause" => Class::Clause(instruction.word.get(0, 6) as u8 + 1),
            "wait-alu" => Class::WaitAlu(instruction.word.get(0, 16) as u16),
            _ if encoding == Some("ldsdir") => {
                let waits = instruction
                    .modifier("wait_vm_vsrc")
                    .is_some_and(|wait| wait.number() == Some(0));
                Class::Direct(instruction.word.get(16, 4) as u8, waits)
            }
            _ => Class::Ordinary,
        };
        let encoding = encoding.unwrap_or_default();
        let group = match encoding {
            "mubuf" | "mtbuf" | "vbuffer" => Group::Buffer,
            "mimg" | "vimage" | "vsample" => Group::Image,
            "flat" | "global" | "scratch" => Group::Flat,
            "exp" => Group::Export,
            "ds" if !instruction.has("gds") => Group::Local,
            "vopd" => Group::Dual,
            _ => Group::Other,
        };
        let unit = match encoding {
            _ if matches!(class, Class::Sgemm | Class::Dgemm | Class::Xdl) => Unit::Matrix,
            "sop1" | "sop2" | "sopk" | "sopc" => Unit::Scalar,
            "sopp" => Unit::Program,
            "smem" => Unit::ScalarMemory,
            "dpp" | "sdwa" | "vintrp" | "vinterp" => Unit::Vector,
            _ if encoding.starts_with("vop") => Unit::Vector,
            _ if matches!(group, Group::Buffer | Group::Image | Group::Flat) => Unit::Memory,
            "ds" | "exp" => Unit::Share,
            _ => Unit::Other,
        };
        let operand = |index: u8| accesses.iter().find(|access| access.operand == Some(index));
        // An accumulating instruction has no separate addend.
        let addend = operand(0).filter(|result| result.reads()).or(operand(3));
        let selection = || instruction.modifier("dst_sel")?.value.as_deref();
        let selects_part = match encoding {
            "sdwa" => selection().is_some_and(|part| part != "DWORD"),
            "vop3" => {
                (instruction.word.bit(14) || tag == Some("byte-result") && instruction.word.bit(13))
                    && instruction.has("op_sel")
            }
            _ => false,
        };
        let stores = || matches!(instruction.tag("kind"), Some("store" | "atomic"));
        let is_late = match encoding {
            "flat" | "global" | "scratch" => stores(),
            "mubuf" | "mtbuf" => stores() && operand(3).is_none(),
            _ => false,
        };
        let wide = |access: &&Access| {
            access.reads() && access.span.overlaps(amd::VECTOR) && access.span.len() > 2
        };
        let idles = (class == Class::ScalarNop).then(|| instruction.immediate()).flatten();
        let plain_size = match encoding {
            _ if instruction.tag("no-literal").is_some() => usize::MAX,
            "vop1" | "vop2" | "vopc" => 4,
            "vop3" | "vop3p" | "vopd" if unit == Unit::Vector => 8,
            _ => usize::MAX,
        };
        let offset =
            || instruction.modifier("offset").and_then(|offset| offset.number()).unwrap_or(0);
        Traits {
            group,
            scalar_sources: match unit {
                Unit::Vector => {
                    u8::from(instruction.size() > plain_size) + scalar_registers(instruction, class)
                }
                _ => 0,
            },
            upsets_fetch: group == Group::Image && instruction.size() >= 16
                || group == Group::Buffer && offset() & 6 != 0,
            banks_registers: instruction.tag("banks-registers").is_some()
                && instruction.word.get(0, 8) != 0,
            illegal: instruction.tag("illegal").map(|rule| rule.replace('_', " ").into()),
            unit,
            class,
            extra_states: idles.map_or(0, |count| count as u8 & 15),
            passes: instruction.tag("passes").and_then(|tag| tag.parse().ok()).unwrap_or(0).min(32),
            is_dpp: encoding == "dpp",
            last_operand: instruction.operand_count().checked_sub(1),
            selects_part,
            is_packed: encoding == "vop3p"
                && instruction.word.bit(59)
                && !matches!(class, Class::AccRead | Class::AccWrite),
            addend: addend.map(|access| access.span),
            late_data: accesses.iter().find(wide).filter(|_| is_late).map(|access| access.span),
        }
    }
}

/// How many different scalar registers and values of the hardware an instruction reads. A pair and its half are two.
fn scalar_registers(instruction: &Decoded, class: Class) -> u8 {
    /// An operand's first registers, and how many runs it has: `vcc` has two.
    type Source<'a> = (&'a RegisterRun, u8);
    // Such as `src_vccz`, which is another source than the register that it depends on.
    let mut values = instruction.tagged_sources("value");
    let mut sources = SmallVec::<[Source; 4]>::new();
    let (mut implied, mut last) = ([None::<Source>; 2], None);
    instruction.for_each_touch(|touch, operand| {
        match (&*touch.run.file, operand, sources.last_mut()) {
            ("v" | "a", ..) => {}
            _ if !touch.reads() || values.iter().any(|&(place, _)| Some(place) == operand) => {}
            // A lane's number in m0 takes another way.
            ("m0", Some(2), _) if class == Class::Lane => {}
            (_, Some(_), Some((_, runs))) if operand == last => *runs += 1,
            (_, Some(_), _) => {
                sources.push((&touch.run, 1));
                last = operand;
            }
            (file @ ("vcc_lo" | "vcc_hi" | "m0"), None, _) => {
                implied[usize::from(file == "m0")].get_or_insert((&touch.run, 0)).1 += 1
            }
            // The mask of active lanes is no source.
            (_, None, _) => {}
        }
    });
    let named = (0..sources.len()).filter(|&at| !sources[..at].contains(&sources[at]));
    let is_named =
        |(first, runs): &Source| sources.iter().any(|own| own.0 == *first && own.1 >= *runs);
    // The data of `lds_direct` takes another way too.
    values.retain(|&(_, name)| name != "lds");
    values.sort_unstable_by_key(|&(_, name)| name);
    values.dedup_by_key(|&mut (_, name)| name);
    (named.count() + implied.iter().flatten().filter(|own| !is_named(own)).count() + values.len())
        as u8
}
