//! What a kernel needs in order to run, in terms that suit both AMD and NVIDIA.

use serde::Serialize;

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
