"""Counts the registers that bare code reads: `reads.py TARGET FILE`. For `x86`, Capstone does it."""

import sys
from pathlib import Path


def with_isaloom(target: str, code: bytes) -> int:
    import isaloom

    return sum(len(found.reads) for found in isaloom.stream(code, target))


def with_capstone(code: bytes) -> int:
    import capstone  # type: ignore[import-not-found, import-untyped, unused-ignore]

    decoder = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    decoder.detail = True
    return sum(len(found.regs_access()[0]) for found in decoder.disasm(code, 0))


if __name__ == "__main__":
    name, contents = sys.argv[1], Path(sys.argv[2]).read_bytes()
    print(with_capstone(contents) if name == "x86" else with_isaloom(name, contents))
