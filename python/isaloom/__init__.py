"""Disassembles, assembles and checks the machine code of NVIDIA, AMD and Apple GPUs and Itanium."""

from ._native import (
    Argument,
    CodeObject,
    Control,
    Error,
    Finding,
    Function,
    Instruction,
    InstructionStream,
    Kernel,
    Operand,
    assemble,
    check,
    disassemble,
    open,
    stream,
    targets,
)

__all__ = [
    "Argument",
    "CodeObject",
    "Control",
    "Error",
    "Finding",
    "Function",
    "Instruction",
    "InstructionStream",
    "Kernel",
    "Operand",
    "assemble",
    "check",
    "disassemble",
    "open",
    "stream",
    "targets",
]
