//! AMD's directives and built-in symbols, as LLVM spells them, and the code object that they make.

mod dialect;
mod frames;
mod growth;
mod kernel;
mod link;
mod loader;
mod metadata;
mod object;
mod spelling;

use rustc_hash::FxHashMap;

pub use self::dialect::Amd;
pub use self::kernel::{ENTRY_ALIGN, Kernel, RAW_ENTRY_OFFSET};
pub use self::link::output_name;
pub use self::metadata::metadata_note;
use super::control::Block;
use super::cursor::Cursor;
use super::diagnostic::{Origin, Outcome, Problem};
use super::expression::Space;
use super::section::SectionId;
use super::symbols::{Definition, SymbolId};
use super::value::Value;
use super::{Assembler, Format};
use crate::codec::Syntax;
use crate::container::amd::TargetId;
use crate::container::elf::records::FileHeader;
use crate::family::{Disassembler, Family};

const OSABI_AMDGPU_HSA: u64 = 64;
const NEXT_FREE: [(&str, &str); 2] =
    [("v", ".amdgcn.next_free_vgpr"), ("s", ".amdgcn.next_free_sgpr")];

#[derive(Default)]
pub struct State {
    pub id: Option<TargetId>,
    /// The code object version, if the source states one.
    version: Option<u64>,
    has_metadata: bool,
    /// The blocks that add to a described file's metadata.
    later_metadata: Vec<(Vec<u8>, Origin)>,
    /// Each kernel's symbol, its descriptor's symbol and its block.
    kernels: Vec<(SymbolId, SymbolId, Origin)>,
    /// How much of each section `.amdgcn.next_free_*` has counted.
    counted: FxHashMap<SectionId, usize>,
    /// Each line that only the other wave size could encode: its place, and whether that is 64.
    wave_changes: Vec<(Value, bool, Origin)>,
    frames: frames::Frames,
}

impl State {
    pub fn has_two_wave_sizes(&self) -> bool {
        self.id.is_some_and(|id| id.generation() >= 10)
    }

    /// LLVM's `totalnumvgprs`.
    pub fn total_vgprs(&self, agprs: i64, vgprs: i64) -> i64 {
        if agprs > 0 && self.id.is_some_and(|id| id.has_unified_registers()) {
            (vgprs.wrapping_add(3) & !3).wrapping_add(agprs)
        } else {
            vgprs.max(agprs)
        }
    }

    /// LLVM's `extrasgprs`: the special registers that lie above the numbered ones.
    pub fn extra_sgprs(&self, vcc: bool, flat_scratch: bool, xnack: bool) -> i64 {
        match self.id.filter(|id| id.generation() < 10) {
            Some(id) if flat_scratch || id.has_architected_scratch() => 6,
            Some(_) if xnack => 4,
            _ => 2 * i64::from(vcc),
        }
    }

    /// LLVM's `instprefsize`: the cache lines that this much code takes, as far as the field counts.
    pub fn prefetch_size(&self, code_bytes: i64) -> i64 {
        let most = if self.id.is_some_and(|id| id.generation() >= 12) { 255 } else { 63 };
        code_bytes.cast_unsigned().div_ceil(128).min(most).cast_signed()
    }
}

/// The field that `sym@MODIFIER` stands for, given the symbol's address and the field's own.
pub fn apply_modifier(modifier: &str, address: i64, field: i64) -> Result<i64, String> {
    let distance = address.wrapping_sub(field);
    Ok(match modifier {
        "rel32@lo" => distance & 0xffff_ffff,
        "rel32@hi" => (distance >> 32) & 0xffff_ffff,
        "rel32" | "rel64" => distance,
        "abs32@lo" => address & 0xffff_ffff,
        "abs32@hi" => (address >> 32) & 0xffff_ffff,
        "abs64" => address,
        _ if modifier.starts_with("gotpcrel") => {
            return Err(format!("`@{modifier}` needs a table that only a new code object has"));
        }
        _ => return Err(format!("unknown relocation `@{modifier}`")),
    })
}

impl Assembler<'_> {
    /// Defines the symbols that LLVM defines for the target.
    pub(super) fn prepare_amd(&mut self) {
        let name = self.target().map_or("", |target| target.name());
        self.amd.id = TargetId::parse(&format!("{name}{}", self.options.features)).ok();
        self.amd.id.take_if(|_| self.family != Family::Amd);
        let Some(id) = self.amd.id else { return };
        let digit = |from_end| id.name().chars().nth_back(from_end).and_then(|c| c.to_digit(16));
        let (minor, stepping) =
            if id.name().ends_with("generic") { (None, None) } else { (digit(1), digit(0)) };
        let versions =
            [("number", Some(id.generation().into())), ("minor", minor), ("stepping", stepping)];
        for (name, number) in versions {
            self.predefine(&format!(".amdgcn.gfx_generation_{name}"), number.unwrap_or(0).into());
        }
        NEXT_FREE.iter().for_each(|(_, name)| self.predefine(name, 0));
    }

    fn predefine(&mut self, name: &str, number: i64) {
        let assigned = self.symbols.assign(name, Definition::Number(number));
        self.check(assigned);
    }

    /// Brings `.amdgcn.next_free_vgpr` and `_sgpr` up to date if `text` mentions them.
    pub(super) fn count_registers_for(&mut self, text: &str) -> Outcome {
        if self.amd.id.is_none()
            || memchr::memchr(b'.', text.as_bytes()).is_none()
            || !text.contains(".amdgcn.next_free_")
        {
            return Ok(());
        }
        let mut visited = self.sections.take_visited();
        visited.retain(|&id| self.sections[id].is_code());
        for id in visited {
            let end = self.sections[id].bytes.len();
            let start = self.amd.counted.insert(id, end).unwrap_or(0);
            if start == end {
                continue;
            }
            let mut disassembler = Disassembler::new(self.machine()?.target(), Syntax::Vendor);
            let (mut counts, mut offset) = ([0; NEXT_FREE.len()], start);
            while offset < end {
                let decoded = disassembler.decode(&self.sections[id].bytes, offset, 0);
                for run in decoded.reads().chain(decoded.writes()) {
                    if let Some((file, first)) =
                        NEXT_FREE.iter().position(|(file, _)| **file == *run.file).zip(run.first)
                    {
                        counts[file] = counts[file].max(first + run.count);
                    }
                }
                offset += decoded.size();
            }
            for (count, (_, name)) in counts.into_iter().zip(NEXT_FREE) {
                let symbol = self.symbols.intern(Space::Labels, name);
                let so_far = self.symbol_value(symbol, 0).map_or(0, |value| value.offset);
                self.predefine(name, so_far.max(count.into()));
            }
        }
        Ok(())
    }

    /// Goes on at the wave size that the current line has turned out to need.
    pub(super) fn change_wave_size(&mut self, wave64: bool) {
        self.instructions.machine.iter_mut().for_each(|machine| machine.wave64 = wave64);
        self.amd.wave_changes.push((self.sections.here(), wave64, self.input.origin()));
        self.instructions.cache.clear();
    }

    fn amd_header(&self) -> Outcome<FileHeader> {
        Ok(FileHeader {
            os_abi: OSABI_AMDGPU_HSA,
            abi_version: self.amd.version.unwrap_or(6) - 2,
            machine: ::object::elf::EM_AMDGPU.into(),
            flags: self.target_id()?.elf_flags().into(),
            ..FileHeader::default()
        })
    }

    fn target_id(&self) -> Outcome<TargetId> {
        self.machine()?;
        self.amd.id.ok_or_else(|| Problem::new("this needs an AMD target").fatal())
    }

    /// Runs one of AMD's directives. Returns whether `name` is one.
    pub(super) fn amd_directive(
        &mut self,
        name: &str,
        operands: &mut Cursor,
        block: &mut Block,
    ) -> Outcome<bool> {
        match name {
            ".amdgcn_target" => {
                let place = operands.rest();
                let id = TargetId::parse(&operands.text()?);
                let id = id.map_err(|error| Problem::at(place, error.to_string()).fatal())?;
                if let Some(set) =
                    self.amd.id.filter(|&set| set != id && !self.options.features.is_empty())
                {
                    return Err(Problem::at(place, format!("the target is already {set}")).fatal());
                }
                if self.amd.id.is_none_or(|set| set.name() != id.name()) {
                    self.select_target(id.name())?;
                }
                self.amd.id = Some(id);
            }
            ".amdhsa_code_object_version" => match self.count(operands)? {
                version @ 4..=6 => self.amd.version = Some(version),
                _ => return Err(Problem::new("the code object version is 4, 5 or 6")),
            },
            ".wavefront_size" => {
                let (size, _) = (self.count(operands)?, self.target_id()?);
                let machine =
                    self.instructions.machine.as_mut().filter(|_| matches!(size, 32 | 64));
                let machine =
                    machine.ok_or_else(|| Problem::new("a wavefront has 32 or 64 lanes"))?;
                (machine.wave64, machine.wave_size_stated) = (size == 64, true);
                self.instructions.cache.clear();
            }
            ".amdhsa_kernel" => self.kernel(operands, block)?,
            ".param" if self.format == Format::Described && self.family == Family::Amd => {
                let parameter = self.parameter(operands)?;
                self.parameters.push(parameter);
            }
            ".amdgpu_metadata" => self.metadata(block)?,
            _ if name.starts_with(".amdhsa_") || name == ".end_amdhsa_kernel" => {
                return Err(Problem::new("this belongs in an `.amdhsa_kernel` block"));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
