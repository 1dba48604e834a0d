//! The attribute records of `.nv.info` sections, and which of their words are instruction offsets.
//!
//! Names and layouts are what cuobjdump shows for our own and open-source kernels. `.nv.compat`
//! has the same framing, but its ids mean other things.

use std::borrow::Cow;

use crate::container::bytes::{self, field};
use crate::container::{JumpTable, Result, error};

/// The section type of `.nv.info`, and of `.nv.info.NAME`, whose `sh_info` is the code's section.
pub const INFO_SECTION: u32 = 0x7000_0000;
pub const COMPAT_SECTION: u32 = 0x7000_0086;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attribute<'a> {
    pub id: u8,
    pub value: Value<'a>,
}

/// The first three keep the record's whole 16-bit field, so that any record can be written back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    /// `EIFMT_NVAL`
    Flag(u16),
    /// `EIFMT_BVAL`
    Byte(u16),
    /// `EIFMT_HVAL`
    Half(u16),
    /// `EIFMT_SVAL`
    Data(Cow<'a, [u8]>),
}

/// Where an attribute holds offsets of instructions in its function's section.
#[derive(Clone, Copy)]
enum Offsets {
    None,
    /// In the first word of each record of this many words.
    Every(usize),
    /// In records of a branch, a word, a count, and that many targets.
    JumpTables,
    /// In records of kind 1 and an offset. Other kinds have not been seen.
    Annotations,
}

macro_rules! attributes {
    ($($id:literal $name:ident $offsets:expr;)*) => {
        /// The ids of the known attributes.
        #[allow(dead_code, reason = "every id is named, whether Rust reads it or not")]
        pub mod id { $(pub const $name: u8 = $id;)* }
        const KNOWN: &[(u8, &str, Offsets)] = {
            use Offsets::*;
            &[$(($id, concat!("EIATTR_", stringify!($name)), $offsets)),*]
        };
    };
}

attributes! {
    0x04 CTAIDZ_USED                  None;
    0x05 MAX_THREADS                  None;
    0x0a PARAM_CBANK                  None;
    0x0f EXTERNS                      None;
    0x10 REQNTID                      None;
    0x11 FRAME_SIZE                   None;
    0x12 MIN_STACK_SIZE               None;
    0x15 BINDLESS_TEXTURE_BANK        None;
    0x16 BINDLESS_SURFACE_BANK        None;
    0x17 KPARAM_INFO                  None;
    0x19 CBANK_PARAM_SIZE             None;
    0x1b MAXREG_COUNT                 None;
    0x1c EXIT_INSTR_OFFSETS           Every(1);
    0x1e CRS_STACK_SIZE               None;
    0x23 MAX_STACK_SIZE               None;
    0x28 COOP_GROUP_INSTR_OFFSETS     Every(1);
    0x29 COOP_GROUP_MASK_REGIDS       None;
    0x2e ATOM16_EMUL_INSTR_REG_MAP    Every(2);
    0x2f REGCOUNT                     None;
    0x31 INT_WARP_WIDE_INSTR_OFFSETS  Every(1);
    0x34 INDIRECT_BRANCH_TARGETS      JumpTables;
    0x36 SW_WAR                       None;
    0x37 CUDA_API_VERSION             None;
    0x38 NUM_MBARRIERS                None;
    0x39 MBARRIER_INSTR_OFFSETS       Every(4);
    0x3d CTA_PER_CLUSTER              None;
    0x3e EXPLICIT_CLUSTER             None;
    0x3f MAX_CLUSTER_RANK             None;
    0x41 RESERVED_SMEM_USED           None;
    0x44 UNUSED_LOAD_BYTE_OFFSET      Every(2);
    0x45 KPARAM_INFO_V2               None;
    0x46 SYSCALL_OFFSETS              Every(1);
    0x4a VRC_CTA_INIT_COUNT           None;
    0x4c NUM_BARRIERS                 None;
    0x4f AT_ENTRY_FRAGMENTS           None;
    0x50 SPARSE_MMA_MASK              None;
    0x51 TCGEN05_1CTA_USED            None;
    0x52 TCGEN05_2CTA_USED            None;
    0x54 REG_RECONFIG                 None;
    0x55 ANNOTATIONS                  Annotations;
    0x66 LANGUAGE                     None;
    0x6b NVSAL_SW_WAR                 None;
    0x6d PREEXIT_USED                 None;
}

impl<'a> Attribute<'a> {
    /// Reads a whole section, and loses none of its bits.
    pub fn parse_all(section: &'a [u8]) -> Result<Vec<Attribute<'a>>> {
        let mut attributes = Vec::new();
        let mut at = 0;
        while at < section.len() as u64 {
            let header = bytes::slice(section, at, 4, "an attribute")?;
            let number = field(header, 2, 2) as u16;
            let value = match header[0] {
                1 => Value::Flag(number),
                2 => Value::Byte(number),
                3 => Value::Half(number),
                4 => Value::Data(
                    bytes::slice(section, at + 4, number.into(), "an attribute")?.into(),
                ),
                format => {
                    return Err(error!(
                        "damaged: the attribute at offset {at:#x} has format {format}"
                    ));
                }
            };
            let attribute = Attribute { id: header[1], value };
            at += 4 + attribute.data().len() as u64;
            attributes.push(attribute);
        }
        Ok(attributes)
    }

    /// Such as `EIATTR_REGCOUNT`.
    pub fn name(&self) -> Option<&'static str> {
        KNOWN.iter().find(|row| row.0 == self.id).map(|row| row.1)
    }

    pub fn id_of(name: &str) -> Option<u8> {
        KNOWN.iter().find(|row| row.1.eq_ignore_ascii_case(name)).map(|row| row.0)
    }

    /// The bytes after the record's header.
    pub fn data(&self) -> &[u8] {
        match &self.value {
            Value::Data(data) => data,
            _ => &[],
        }
    }

    /// The whole 32-bit words of [`data`](Self::data).
    pub fn words(&self) -> Vec<u32> {
        self.data().chunks_exact(4).map(|word| field(word, 0, 4) as u32).collect()
    }

    /// The indices of the [`words`](Self::words) that are instruction offsets, or `None` if the
    /// attribute is not understood, so that its code must not move.
    ///
    /// An attribute without data holds none, known or not: ptxas writes offsets as 32-bit words.
    pub fn offset_words(&self) -> Option<Vec<usize>> {
        if self.data().is_empty() {
            return Some(Vec::new());
        }
        let words = self.words();
        let whole = |stride: usize| self.data().len().is_multiple_of(4 * stride);
        match KNOWN.iter().find(|row| row.0 == self.id)?.2 {
            Offsets::None => Some(Vec::new()),
            Offsets::Every(stride) => {
                whole(stride).then(|| (0..words.len()).step_by(stride).collect())
            }
            Offsets::Annotations => (whole(2) && words.iter().step_by(2).all(|&kind| kind == 1))
                .then(|| (1..words.len()).step_by(2).collect()),
            Offsets::JumpTables => {
                let mut indices = Vec::new();
                let mut at = 0;
                for table in self.jump_tables().filter(|_| whole(1))? {
                    indices.push(at);
                    indices.extend(at + 3..at + 3 + table.targets.len());
                    at += 3 + table.targets.len();
                }
                Some(indices)
            }
        }
    }

    /// The tables of a well-formed `EIATTR_INDIRECT_BRANCH_TARGETS`.
    pub fn jump_tables(&self) -> Option<Vec<JumpTable>> {
        let words = (self.id == id::INDIRECT_BRANCH_TARGETS).then(|| self.words())?;
        let mut rest = &words[..];
        let mut tables = Vec::new();
        while let [branch, _, count, after @ ..] = rest {
            let (targets, next) = after.split_at_checked(*count as usize)?;
            tables.push(JumpTable {
                branch: (*branch).into(),
                targets: targets.iter().map(|&t| t.into()).collect(),
            });
            rest = next;
        }
        rest.is_empty().then_some(tables)
    }
}
