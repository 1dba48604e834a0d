"""Disassembles, assembles and checks the machine code of NVIDIA, AMD and Apple GPUs and Itanium."""

from ._native import (
    Argument,
    CodeObject,
    Error,
    Finding,
    Function,
    Instruction,
    Kernel,
    Operand,
    assemble,
    check,
    disassemble,
    open,
    targets,
)

__all__ = [
    "Argument",
    "CodeObject",
    "Error",
    "Finding",
    "Function",
    "Instruction",
    "Kernel",
    "Operand",
    "assemble",
    "check",
    "disassemble",
    "open",
    "targets",
]
