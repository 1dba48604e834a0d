#!/usr/bin/env python3
"""Compiles random kernels for the host and for GPUs, and compares `isaloom run` with the host.

It needs NumPy and g++, and nvcc for an SM or clang for an AMD target.
"""

import argparse
import ctypes
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import numpy.typing as npt
from random_kernels import BLOCKS, INPUTS, OUTPUTS, THREADS, source

HEADERS = Path(__file__).resolve().parent.parent / "tests/samples/run"
BATCH = 50
Arrays = list[npt.NDArray[np.uint64] | npt.NDArray[np.uint32]]


def build(file: Path, target: str, clang: str, flags: list[str]) -> Path:
    if target.startswith("sm_"):
        command = ["nvcc", "-cubin", f"-arch={target}", "-fmad=false"]
    else:
        command = [clang, "-x", "hip", "--cuda-device-only", "--no-gpu-bundle-output", "-O2"]
        command += ["-nogpulib", "-nogpuinc", "-ffp-contract=off", f"--offload-arch={target}"]
    out = file.with_suffix(f".{target}")
    subprocess.run([*command, *flags, "-w", f"-I{HEADERS}", file, "-o", out], check=True)
    return out


def build_for_host(file: Path, seeds: range) -> ctypes.CDLL:
    text = f'#include "{file}"\n' + "".join(f"EXPORT(k{seed})\n" for seed in seeds)
    out = file.with_suffix(".so")
    command = ["g++", "-x", "c++", "-w", "-march=native", "-ffp-contract=off", "-DREVERSED=0"]
    command += ["-shared", "-fPIC", f"-I{HEADERS}", "-", "-o", str(out)]
    subprocess.run(command, input=text, text=True, check=True)
    return ctypes.CDLL(str(out))


def arrays(seed: int) -> Arrays:
    rng = np.random.default_rng(seed)
    words = rng.integers(0, 2**64, INPUTS * THREADS, np.uint64)
    # Small numbers and their negatives reach other paths than random ones do.
    words = np.where(words % 3 == 0, (words.view(np.int64) >> 56).view(np.uint64), words)
    return [words, np.zeros(OUTPUTS * THREADS * BLOCKS, np.uint64), np.zeros(4, np.uint32)]


def on_host(library: ctypes.CDLL, seed: int) -> Arrays:
    own = arrays(seed)
    pointers = np.array([array.ctypes.data for array in own], np.uint64)
    cells = np.array([pointers.ctypes.data + 8 * n for n in range(len(own))], np.uint64)
    sizes = np.array([BLOCKS, 1, 1, THREADS, 1, 1], np.int32)
    getattr(library, f"run_k{seed}")(sizes.ctypes, cells.ctypes)
    return own


def difference(isaloom: str, binary: Path, seed: int, wanted: Arrays) -> str | None:
    with tempfile.TemporaryDirectory() as name:
        paths = [Path(name, f"{n}.npy") for n in range(len(wanted))]
        for path, array in zip(paths, arrays(seed), strict=True):
            np.save(path, array)
        launch = ["-k", f"k{seed}", "--grid", str(BLOCKS), "--block", str(THREADS), "-j", "1"]
        command = [isaloom, "run", str(binary), *launch, *map(str, paths), "-o", f"{name}/out"]
        if error := subprocess.run(command, capture_output=True, text=True, check=False).stderr:
            return error.strip()
        for path, want in zip(paths, wanted, strict=True):
            changed = Path(name, "out", path.name)
            got = np.load(changed if changed.exists() else path)
            for at in np.flatnonzero(got != want)[:1]:
                return f"{path.name}[{at}] is {got[at]:#x}, and {want[at]:#x} on the host"
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="+")
    parser.add_argument("--isaloom", default="isaloom", help="the program to test")
    parser.add_argument("--clang", default="clang-22")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000, help="kernels for each target")
    parser.add_argument("--flag", action="append", default=[], help="for the GPU's compiler")
    parser.add_argument("--keep", type=Path, help="a folder for the sources and binaries")
    args = parser.parse_args()
    differences, end = dict.fromkeys(args.targets, 0), args.first + args.count
    with tempfile.TemporaryDirectory() as scratch:
        for start in range(args.first, end, BATCH):
            seeds = range(start, min(start + BATCH, end))
            file = (args.keep or Path(scratch)).absolute() / f"from{start}.cu"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(source(seeds))
            library = build_for_host(file, seeds)
            wanted = {seed: on_host(library, seed) for seed in seeds}
            for target in args.targets:
                binary = build(file, target, args.clang, args.flag)
                for seed in seeds:
                    if found := difference(args.isaloom, binary, seed, wanted[seed]):
                        print(f"{target} k{seed}: {found}", flush=True)
                        differences[target] += 1
    for target, count in differences.items():
        print(f"{target}: {args.count - count} of {args.count} kernels agree")
    sys.exit(any(differences.values()))


if __name__ == "__main__":
    main()
