//! AMD target ids, such as `gfx942:xnack-`, and the ELF flags that stand for them.

use crate::container::elf::records::FileHeader;
use std::fmt;

use crate::container::{Result, error};
use crate::display::printable;

/// Which of the two optional features a processor has.
const PLAIN: u8 = 0;
const XNACK: u8 = 1;
const BOTH: u8 = 2;

/// The low byte of `e_flags`, name and features of every processor, with a spec or without.
#[rustfmt::skip]
const PROCESSORS: &[(u8, &str, u8)] = &[
    (0x20, "gfx600", PLAIN), (0x21, "gfx601", PLAIN), (0x3a, "gfx602", PLAIN),
    (0x22, "gfx700", PLAIN), (0x23, "gfx701", PLAIN), (0x24, "gfx702", PLAIN),
    (0x25, "gfx703", PLAIN), (0x26, "gfx704", PLAIN), (0x3b, "gfx705", PLAIN),
    (0x28, "gfx801", XNACK), (0x29, "gfx802", PLAIN), (0x2a, "gfx803", PLAIN),
    (0x3c, "gfx805", PLAIN), (0x2b, "gfx810", XNACK),
    (0x2c, "gfx900", XNACK), (0x2d, "gfx902", XNACK), (0x2e, "gfx904", XNACK),
    (0x2f, "gfx906", BOTH), (0x30, "gfx908", BOTH), (0x31, "gfx909", XNACK),
    (0x3f, "gfx90a", BOTH), (0x32, "gfx90c", XNACK),
    (0x40, "gfx940", BOTH), (0x4b, "gfx941", BOTH), (0x4c, "gfx942", BOTH), (0x4f, "gfx950", BOTH),
    (0x33, "gfx1010", XNACK), (0x34, "gfx1011", XNACK), (0x35, "gfx1012", XNACK),
    (0x42, "gfx1013", XNACK),
    (0x36, "gfx1030", PLAIN), (0x37, "gfx1031", PLAIN), (0x38, "gfx1032", PLAIN),
    (0x39, "gfx1033", PLAIN), (0x3e, "gfx1034", PLAIN), (0x3d, "gfx1035", PLAIN),
    (0x45, "gfx1036", PLAIN),
    (0x41, "gfx1100", PLAIN), (0x46, "gfx1101", PLAIN), (0x47, "gfx1102", PLAIN),
    (0x44, "gfx1103", PLAIN), (0x43, "gfx1150", PLAIN), (0x4a, "gfx1151", PLAIN),
    (0x55, "gfx1152", PLAIN), (0x58, "gfx1153", PLAIN),
    (0x48, "gfx1200", PLAIN), (0x4e, "gfx1201", PLAIN),
    (0x49, "gfx1250", BOTH), (0x5a, "gfx1251", BOTH),
    (0x51, "gfx9-generic", XNACK), (0x5f, "gfx9-4-generic", BOTH),
    (0x52, "gfx10-1-generic", XNACK), (0x53, "gfx10-3-generic", PLAIN),
    (0x54, "gfx11-generic", PLAIN), (0x59, "gfx12-generic", PLAIN),
];

/// What code assumes about a feature, numbered as in `e_flags`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Unsupported,
    Any,
    Off,
    On,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TargetId {
    machine: u8,
    name: &'static str,
    pub xnack: Setting,
    pub sramecc: Setting,
}

impl TargetId {
    /// From an ELF header's `e_flags` and ABI version, unless the processor is unknown.
    pub fn from_elf(flags: u32, abi_version: u8) -> Option<TargetId> {
        let &(machine, name, _) = PROCESSORS.iter().find(|row| row.0 == flags as u8)?;
        let setting = |bits: u32| {
            [Setting::Unsupported, Setting::Any, Setting::Off, Setting::On][bits as usize & 3]
        };
        // Before code object v4, each feature had one bit.
        let bits = match abi_version {
            ..2 => [flags >> 8, flags >> 9].map(|bit| (bit & 1) * 3),
            _ => [flags >> 8, flags >> 10],
        };
        Some(TargetId { machine, name, xnack: setting(bits[0]), sramecc: setting(bits[1]) })
    }

    pub(crate) fn of_file(header: &FileHeader) -> Option<TargetId> {
        TargetId::from_elf(header.flags as u32, header.abi_version as u8)
    }

    /// Reads `gfx942:sramecc+:xnack-`, with or without `amdgcn-amd-amdhsa--` before it.
    pub fn parse(text: &str) -> Result<TargetId> {
        let text = text.to_ascii_lowercase();
        let mut parts = text[text.find("gfx").unwrap_or(0)..].split(':');
        let wanted = parts.next().unwrap_or_default();
        let &(machine, name, features) = (PROCESSORS.iter().find(|row| row.1 == wanted))
            .ok_or_else(|| error!("`{}` is not an AMD processor", printable(wanted)))?;
        let default = |has: bool| if has { Setting::Any } else { Setting::Unsupported };
        let mut id = TargetId {
            machine,
            name,
            xnack: default(features != PLAIN),
            sramecc: default(features == BOTH),
        };
        for part in parts {
            let setting = match part {
                "xnack+" | "xnack-" => &mut id.xnack,
                "sramecc+" | "sramecc-" => &mut id.sramecc,
                _ => {
                    return Err(error!(
                        "`{}` is not xnack+, xnack-, sramecc+ or sramecc-",
                        printable(part)
                    ));
                }
            };
            if *setting == Setting::Unsupported {
                return Err(error!("{name} has no {} feature", &part[..part.len() - 1]));
            }
            *setting = if part.ends_with('+') { Setting::On } else { Setting::Off };
        }
        Ok(id)
    }

    /// The `e_flags` of a code object of version 4 or later.
    pub fn elf_flags(&self) -> u32 {
        let generic_version = u32::from(self.name.ends_with("generic"));
        u32::from(self.machine)
            | (self.xnack as u32) << 8
            | (self.sramecc as u32) << 10
            | generic_version << 24
    }

    /// The processor, such as `gfx942`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Such as `:sramecc+:xnack-`, or empty.
    pub fn features(&self) -> String {
        let spell = |name: &str, setting| match setting {
            Setting::On => format!(":{name}+"),
            Setting::Off => format!(":{name}-"),
            _ => String::new(),
        };
        spell("sramecc", self.sramecc) + &spell("xnack", self.xnack)
    }

    /// 9 for gfx942, 11 for gfx1100.
    pub fn generation(&self) -> u8 {
        match self.name.as_bytes()[3..] {
            [b'1', ones, ..] => 10 + (ones - b'0'),
            _ => self.name.as_bytes()[3] - b'0',
        }
    }

    pub fn is_gfx125(&self) -> bool {
        self.name.starts_with("gfx125")
    }

    /// Whether VGPRs and AGPRs share one file, as they do from gfx90a on in CDNA.
    pub fn has_unified_registers(&self) -> bool {
        self.name == "gfx90a" || self.generation() == 9 && self.has_architected_scratch()
    }

    /// Whether the hardware sets up scratch memory by itself.
    pub fn has_architected_scratch(&self) -> bool {
        self.generation() >= 11
            || ["gfx94", "gfx95", "gfx9-4"].iter().any(|start| self.name.starts_with(start))
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.name, self.features())
    }
}
