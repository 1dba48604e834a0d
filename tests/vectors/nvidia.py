#!/usr/bin/env python3
"""SASS test vectors: one word of each opcode in specs/nvidia/seeds.cu, with nvdisasm's text.

nvidia.py > nvidia.tsv      needs nvcc and nvdisasm; other arguments go to nvcc
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

TARGETS = ["sm_75", "sm_80", "sm_86", "sm_89", "sm_90a", "sm_100a", "sm_120a"]
SEEDS = Path(__file__).parents[2] / "specs/nvidia/seeds.cu"
OPCODE = 0xFFF | 1 << 91


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def vectors(target: str, scratch: Path) -> Iterator[str]:
    run("nvcc", *sys.argv[1:], "-cubin", "-arch", target, "-o", scratch / "cubin", SEEDS)
    listing = run("nvdisasm", "-c", "-hex", scratch / "cubin")
    halves = [int(half, 16) for half in re.findall(r"/\* 0x(\w{16}) \*/", listing)]
    words = [high << 64 | low for low, high in zip(halves[::2], halves[1::2], strict=True)]
    chosen = {word & OPCODE: word.to_bytes(16, "little") for word in words}
    code = [chosen[opcode] for opcode in sorted(chosen)]
    (scratch / "raw").write_bytes(b"".join(code))
    listing = run("nvdisasm", "-b", "SM" + target[3:], "-raw", scratch / "raw")
    for address, text in re.findall(r"/\*(\w+)\*/(.*);", listing):
        at = int(address, 16)
        yield f"{target}\t{at:#x}\t{code[at // 16].hex()}\t{' '.join(text.split())}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in TARGETS:
            print(*vectors(name, Path(folder)), sep="\n")
