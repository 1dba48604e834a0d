//! Sets up what a driver would: the code in memory, the arguments, and what a kernel may know of its launch.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::access::Spaces;
use super::arguments::{Buffer, Input};
use super::memory::{MOST_REGIONS, Memory, PRIVATE_WINDOW, Region, SHARED_WINDOW, base_of};
use super::planner::Setting;
use super::shared::Shared;
use super::{Code, Launch, Site};
use crate::analysis::LineTable;
use crate::codec::Text;
use crate::container::{CodeSection, Format, IMPORT_SIZE, Image};
use crate::display::printable;
use crate::family::{Decoded, Disassembler, Semantics, Target};

const IMAGE: usize = 3;
/// The region of the first array. The others follow.
pub const FIRST_ARRAY: usize = IMAGE + 1;
/// A constant bank is this large, whatever part of it is used.
const BANK_SIZE: usize = 1 << 16;
const BANKS: u8 = 32;
/// Compilers load whole blocks of the arguments, past their end.
const ARGUMENT_SLACK: usize = 1024;
/// The stack that a kernel gets if its file can't tell how much it needs.
const DYNAMIC_STACK: u64 = 16 << 10;
const MOST_PRIVATE: u64 = 512 << 10;
/// Firmware starts a kernel this far in, once it has preloaded its arguments.
const PRELOAD_SKIP: u64 = 256;

pub struct Loaded<'a> {
    code: &'a Code<'a>,
    pub target: Target,
    pub semantics: Semantics,
    pub memory: Memory,
    figures: FxHashMap<String, u64>,
    image: Image,
    pub lanes: usize,
    pub entry: u64,
    /// Where bare code ends, which is as good as an exit.
    pub end: Option<u64>,
    pub shared_len: u64,
    pub private_len: u64,
    lines: OnceLock<LineTable>,
}

/// The address of a section, if it is loaded.
fn start_of(section: &CodeSection, image: &Image) -> Option<u64> {
    Some(base_of(IMAGE) + (*image.offsets.get(section.index)?)?)
}

impl<'a> Loaded<'a> {
    /// With no arguments and no memory of a launch.
    pub fn new(code: &'a Code<'a>) -> Result<Self, String> {
        let (section, function) = (code.section, code.function);
        let is_wave64 = function.map_or(code.target.is_wave64(), |function| function.wave64)
            || code.target.figure("lanes") == Some(64);
        let target = code.target.with_wave64(is_wave64);
        let semantics = Semantics::of(&target);
        if semantics.is_empty() {
            return Err(format!(
                "the spec of {} does not say what its instructions compute",
                target.name()
            ));
        }
        let image = match code.object {
            Some(object) if matches!(object.format, Format::Amd { .. } | Format::Cubin { .. }) => {
                object.image(base_of(IMAGE), section.index).map_err(|cause| cause.to_string())?
            }
            _ => {
                let offsets =
                    (0..=section.index).map(|index| (index == section.index).then_some(0));
                Image {
                    bytes: section.bytes.to_vec(),
                    offsets: offsets.collect(),
                    ..Image::default()
                }
            }
        };
        let start = start_of(section, &image).ok_or("the kernel's section is not loaded")?;
        let mut memory = Memory::default();
        memory.regions.resize_with(IMAGE, Region::default);
        memory.add(Region::new("the file's code and data", &image.bytes, false)?);
        let figures = [
            ("shared window", base_of(SHARED_WINDOW)),
            ("private window", base_of(PRIVATE_WINDOW)),
        ];
        Ok(Loaded {
            code,
            target,
            semantics,
            memory,
            figures: figures.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            image,
            lanes: if is_wave64 { 64 } else { 32 },
            entry: start + function.map_or(0, |function| function.range.start as u64),
            end: code.object.is_none().then_some(start + section.bytes.len() as u64),
            shared_len: 0,
            private_len: 0,
            lines: OnceLock::new(),
        })
    }

    /// Checks the launch against what the kernel declares, and adds its memory.
    pub fn prepare(&mut self, launch: &Launch, inputs: &[Input]) -> Result<(), String> {
        let kernel = self.code.kernel;
        self.size_memory(launch)?;
        for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
            self.figures.insert(format!("blocks {name}"), launch.grid[axis].into());
            self.figures.insert(format!("threads {name}"), launch.block[axis].into());
        }
        let sizes = [
            ("dynamic shared", launch.shared),
            ("shared size", self.shared_len),
            ("stack", self.private_len),
            ("bare", kernel.is_none().into()),
        ];
        self.figures.extend(sizes.map(|(name, value)| (name.into(), value)));
        let mut addresses = vec![0; inputs.len()];
        for (input, address) in inputs.iter().zip(&mut addresses) {
            if let Input::Array { name, bytes, element } = input {
                let array = Region {
                    element: (*element).clamp(1, 16) as u8,
                    ..Region::new(&printable(name), bytes, false)?
                };
                *address = self.memory.add(array);
            }
            if self.memory.regions.len() + usize::from(BANKS) + 2 > MOST_REGIONS {
                return Err(format!(
                    "there are more than {} arrays, which is the limit",
                    self.memory.regions.len() - FIRST_ARRAY - 1
                ));
            }
        }
        let mut arguments = Buffer::of(kernel, inputs, &addresses)?;
        arguments.fill_hidden(kernel, launch, &self.figures);
        match self.target.property("launch-constants").map(str::to_owned) {
            Some(places) => self.add_banks(&places, &arguments),
            None => self.add_packet(launch, arguments.0),
        }
    }

    fn size_memory(&mut self, launch: &Launch) -> Result<(), String> {
        let kernel = self.code.kernel;
        let (threads, most) =
            (launch.threads(), kernel.and_then(|kernel| kernel.max_threads).unwrap_or(u64::MAX));
        if threads > most {
            return Err(format!(
                "the block has {threads} threads, and the kernel takes at most {most}"
            ));
        }
        if let Some([x, y, z]) =
            kernel.and_then(|kernel| kernel.required_block).filter(|&size| size != launch.block)
        {
            return Err(format!("the kernel requires a block of {x},{y},{z}"));
        }
        let figure = |name| self.target.figure(name);
        let reserved = figure("shared-reserved").unwrap_or(0);
        let (inside, outside) = if self.target.property("shared-has-reserve").is_some() {
            (reserved, 0)
        } else {
            (0, reserved)
        };
        let fixed = kernel.map_or(0, |kernel| kernel.shared_memory).max(inside);
        self.shared_len = fixed.saturating_add(launch.shared);
        let most = figure("shared-per-block")
            .or(figure("shared-per-unit"))
            .unwrap_or(1 << 16)
            .saturating_sub(outside)
            .min(1 << 20);
        if self.shared_len > most {
            return Err(format!(
                "the block needs {} bytes of shared memory, and {} has {most}",
                self.shared_len,
                self.target.name()
            ));
        }
        let (known, is_dynamic) =
            kernel.map_or((0, true), |kernel| (kernel.scratch_memory, kernel.dynamic_stack));
        self.private_len = known.saturating_add(if is_dynamic { DYNAMIC_STACK } else { 0 });
        if self.private_len > MOST_PRIVATE {
            return Err(format!(
                "a thread needs {} bytes of private memory, and the limit is {MOST_PRIVATE}",
                self.private_len
            ));
        }
        Ok(())
    }

    /// `places` says where in bank 0 each figure of the launch goes, as `name:offset`.
    fn add_banks(&mut self, places: &str, arguments: &Buffer) -> Result<(), String> {
        let argument_base = self.code.kernel.and_then(|kernel| kernel.argument_base);
        // Bank 0 comes last, since it holds the addresses of others.
        for number in (0..BANKS).rev() {
            let stored = self
                .image
                .banks
                .iter()
                .rfind(|(own, _)| *own == number)
                .map(|(_, bytes)| bytes.clone());
            let Some(mut bytes) = stored.or((number == 0).then(Vec::new)) else { continue };
            bytes.resize(BANK_SIZE, 0);
            for (name, offset) in
                places.split('/').filter_map(|place| place.split_once(':')).filter(|_| number == 0)
            {
                let (name, offset) = (name.replace('-', " "), offset.parse().unwrap_or(0));
                let figure = self.figures.get(&name).copied().unwrap_or(0).to_le_bytes();
                let width =
                    if name.ends_with("window") || name.starts_with("bank") { 8 } else { 4 };
                let (offset, value) = match &*name {
                    "arguments" => (argument_base.unwrap_or(offset), &arguments.0[..]),
                    _ => (offset, &figure[..width]),
                };
                let room =
                    bytes.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..value.len()));
                room.ok_or("the arguments do not fit constant bank 0")?.copy_from_slice(value);
            }
            let address =
                self.memory.add(Region::new(&format!("constant bank {number}"), &bytes, true)?);
            self.figures.insert(format!("bank {number}"), address);
        }
        Ok(())
    }

    /// The arguments as memory of their own, and the HSA packet that AMD kernels may read.
    fn add_packet(&mut self, launch: &Launch, mut arguments: Vec<u8>) -> Result<(), String> {
        arguments.resize(arguments.len() + ARGUMENT_SLACK, 0);
        let address = self.memory.add(Region::new("the arguments", &arguments, true)?);
        let mut packet = Buffer(vec![0; 64]);
        packet.put(2, 2, launch.dimensions());
        for axis in 0..3 {
            packet.put(4 + 2 * axis, 2, launch.block[axis].into());
            packet.put(
                12 + 4 * axis,
                4,
                u64::from(launch.block[axis]) * u64::from(launch.grid[axis]),
            );
        }
        [(24, 4, self.private_len), (28, 4, self.shared_len), (40, 8, address)]
            .into_iter()
            .for_each(|(at, size, value)| packet.put(at, size, value));
        let packet = self.memory.add(Region::new("the dispatch packet", &packet.0, true)?);
        self.figures.extend([("arguments".into(), address), ("dispatch".into(), packet)]);
        if let Some((descriptor, id)) =
            self.code.kernel.and_then(|kernel| kernel.descriptor.as_ref())
        {
            let directives = descriptor.directives(id).into_iter();
            self.figures.extend(
                directives.map(|(name, value)| (name.trim_start_matches(".amdhsa_").into(), value)),
            );
            self.entry += if descriptor.preloads_arguments(id) { PRELOAD_SKIP } else { 0 };
        }
        Ok(())
    }

    pub fn setting(&self) -> Setting<'_> {
        Setting {
            semantics: &self.semantics,
            memory: &self.memory,
            figures: &self.figures,
            lanes: self.lanes,
        }
    }

    /// What a wave can reach from the instruction at `pc`.
    #[inline]
    pub fn spaces<'s>(
        &'s self,
        shared: &'s mut Shared,
        private: &'s mut [u32],
        wave: usize,
        pc: u64,
    ) -> Spaces<'s> {
        Spaces { memory: &self.memory, shared, private, private_len: self.private_len, wave, pc }
    }

    /// The code section that holds an address, and the address of its start.
    fn section_at(&self, pc: u64) -> Option<(&'a CodeSection<'a>, u64)> {
        let sections = self
            .code
            .object
            .map_or(std::slice::from_ref(self.code.section), |object| &object.sections);
        sections.iter().find_map(|section| {
            let start = start_of(section, &self.image)?;
            (pc.wrapping_sub(start) < section.bytes.len() as u64).then_some((section, start))
        })
    }

    pub fn decode(&self, disassembler: &mut Disassembler, pc: u64) -> Result<Decoded, String> {
        let offset = pc.wrapping_sub(base_of(IMAGE));
        if self.section_at(pc).is_some() {
            return Ok(disassembler.decoded(&self.image.bytes, offset as usize, base_of(IMAGE)));
        }
        let import = offset.wrapping_sub(self.image.bytes.len() as u64) / IMPORT_SIZE;
        Err(match self.image.imports.get(import as usize) {
            Some(name) => format!(
                "`{}` is called, which the driver supplies and which is not modelled",
                printable(name)
            ),
            None => "it has jumped or run to an address that holds no code".into(),
        })
    }

    pub fn register_name(&self, file: usize, number: u32) -> String {
        let file = &self.semantics.files[file];
        if file.count.is_some() { format!("{}{number}", file.name) } else { file.name.to_string() }
    }

    /// An instruction as a listing shows it.
    pub fn site(&self, disassembler: &mut Disassembler, pc: u64) -> Site {
        let Some((section, start)) = self.section_at(pc) else {
            return Site { address: pc, ..Site::default() };
        };
        let (offset, mut text) = ((pc - start) as usize, Text::default());
        let branch = disassembler.print(section.bytes, offset, section.address, &mut text).branch;
        let mut text = text.as_str().to_owned();
        branch.inspect(|branch| {
            text.replace_range(branch.span.clone(), &format!("{:#x}", branch.address))
        });
        let lines = self.lines.get_or_init(|| {
            self.code
                .object
                .and_then(|object| LineTable::read(object.bytes).ok())
                .unwrap_or_default()
        });
        let function = section.functions.iter().rfind(|function| function.range.contains(&offset));
        Site {
            function: function.map(|function| function.name.to_string()).unwrap_or_default(),
            address: section.address + offset as u64,
            text,
            source: lines
                .at(section, offset)
                .map(|(at, _)| (lines.files[at.file].to_string_lossy().into_owned(), at.line)),
        }
    }
}
