//! What a kernel needs in order to run, in terms that suit both AMD and NVIDIA.

use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Kernel {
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
    pub granted: Vec<(&'static str, u64)>,
    /// Bytes of static shared memory (LDS) for each block.
    pub shared_memory: u64,
    /// Bytes of stack and local memory for each thread, as far as they are known.
    pub scratch_memory: u64,
    /// Whether the stack may grow beyond `scratch_memory`.
    pub dynamic_stack: bool,
    pub wave_size: u32,
    /// The most threads that a block may have, if the kernel says.
    pub max_threads: Option<u64>,
    pub argument_size: u64,
    /// Ordered by offset.
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Argument {
    pub offset: u64,
    pub size: u64,
    pub name: Option<String>,
    /// AMD's value kind, such as `global_buffer` or `hidden_block_count_x`.
    pub kind: Option<String>,
    pub type_name: Option<String>,
}
