//! What a kernel needs in order to run, in terms that suit both AMD and NVIDIA.

use serde::Serialize;

use super::amd::{Descriptor, TargetId};

/// What a kernel needs in order to run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Kernel {
    /// Its symbol, which may be mangled.
    pub name: String,
    /// Bytes of machine code.
    pub code_size: u64,
    /// Registers of each thread: NVIDIA's R registers, or AMD's VGPRs and AGPRs together.
    pub registers: Option<u64>,
    /// AMD's SGPRs.
    pub scalar_registers: Option<u64>,
    /// AMD's AGPRs.
    pub accumulation_registers: Option<u64>,
    /// The VGPRs and SGPRs that AMD's compiler says it spilled.
    pub spilled_registers: Option<u64>,
    /// How many registers of each file the hardware gives it, by the file's name in the spec.
    #[serde(skip)]
    pub(crate) granted: Vec<(&'static str, u64)>,
    /// The one size of block that it may be launched with, if it says.
    #[serde(skip)]
    pub(crate) required_block: Option<[u32; 3]>,
    /// Where a cubin's arguments start in constant bank 0.
    #[serde(skip)]
    pub(crate) argument_base: Option<u64>,
    /// The named barriers that a cubin declares.
    #[serde(skip)]
    pub(crate) barriers: Option<u64>,
    #[serde(skip)]
    pub(crate) descriptor: Option<(Descriptor, TargetId)>,
    #[serde(skip)]
    pub(crate) descriptor_address: u64,
    /// What AMD's metadata says of the figures that the descriptor has too.
    #[serde(skip)]
    pub(crate) stated: Option<Stated>,
    /// Whether the file has metadata, but none for this kernel.
    #[serde(skip)]
    pub(crate) is_left_out: bool,
    /// For a file's first kernel: the symbols that the metadata describes and the file lacks.
    #[serde(skip)]
    pub(crate) strays: Vec<String>,
    /// Bytes of static shared memory (LDS) for each block.
    pub shared_memory: u64,
    /// Bytes of stack and local memory for each thread, as far as they are known.
    pub scratch_memory: u64,
    /// Whether the stack may grow beyond `scratch_memory`.
    pub dynamic_stack: bool,
    /// The threads in a warp or wave.
    pub wave_size: u32,
    /// The most threads that a block may have, if the kernel says.
    pub max_threads: Option<u64>,
    /// Bytes of all its arguments.
    pub argument_size: u64,
    /// Ordered by offset.
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stated {
    pub shared_memory: Option<u64>,
    pub scratch_memory: Option<u64>,
    pub wave_size: Option<u64>,
}

/// One figure of what a kernel is given.
pub struct Resource {
    pub name: String,
    pub value: u64,
    pub counts_registers: bool,
}

impl Kernel {
    /// The arguments that a launch gives, without those that the runtime adds.
    pub fn given_arguments(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| {
            !argument.kind.as_ref().is_some_and(|kind| kind.starts_with("hidden_"))
        })
    }

    /// Every figure that decides how it is launched.
    pub(crate) fn resources(&self) -> Vec<Resource> {
        let figures = [
            ("registers", self.registers),
            ("scalar registers", self.scalar_registers),
            ("accumulation registers", self.accumulation_registers),
            ("bytes of shared memory", Some(self.shared_memory)),
            ("bytes of scratch memory", Some(self.scratch_memory)),
            ("barriers", self.barriers),
            ("threads in a wave", Some(self.wave_size.into())),
            ("threads at most", self.max_threads),
            ("bytes of arguments", Some(self.argument_size)),
            ("dynamic stack", Some(self.dynamic_stack.into())),
        ];
        let figures =
            figures.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
        let arguments = self.arguments.iter().map(|argument| {
            (format!("bytes in the argument at {}", argument.offset), argument.size)
        });
        let directives =
            self.descriptor.iter().flat_map(|(fields, target)| fields.directives(target));
        // The figures above have the sizes of the segments.
        let directives = directives.filter(|(name, _)| !name.ends_with("_segment_fixed_size"));
        let counts_registers = |name: &str| {
            name.ends_with("registers")
                || name.contains("next_free")
                || name.ends_with("accum_offset")
        };
        (figures.chain(arguments).chain(directives))
            .map(|(name, value)| Resource {
                counts_registers: counts_registers(&name),
                name,
                value,
            })
            .collect()
    }
}

/// One of a kernel's arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Argument {
    /// In bytes, from the first argument.
    pub offset: u64,
    /// In bytes.
    pub size: u64,
    /// Its name, if the file has it.
    pub name: Option<String>,
    /// AMD's value kind, such as `global_buffer` or `hidden_block_count_x`.
    pub kind: Option<String>,
    /// Its type in the source language, if the file has it.
    pub type_name: Option<String>,
}
