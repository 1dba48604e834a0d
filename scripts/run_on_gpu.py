#!/usr/bin/env python3
"""Runs original, edited, rescheduled and handmade sm_90a kernels on a GPU and in the emulator.

Every run of a kernel must give what the emulator gives for the original. It needs the isaloom
package, NumPy, and an H100 or H200 with its driver.
"""

import argparse
import ctypes
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import isaloom
import numpy as np
import numpy.typing as npt

SAMPLES = Path(__file__).resolve().parent.parent / "tests/samples"
CONTROL = r"\[B[-0-9]{6}:R.:W.:.:S\d\d\] "

Array = npt.NDArray[Any]


class Launch(NamedTuple):
    kernel: str
    grid: tuple[int, int]
    block: tuple[int, int]
    arguments: list[Array | np.generic]
    tolerance: float = 0
    """For a kernel with instructions that the hardware only approximates."""


def launches() -> dict[str, list[Launch]]:
    """By sample."""
    rng = np.random.default_rng(1)

    def whole(kind: type[np.integer[Any]], count: int) -> Array:
        return np.frombuffer(rng.bytes(count * np.dtype(kind).itemsize), kind).copy()

    def floats(count: int) -> Array:
        return rng.uniform(-2, 2, count).astype(np.float32)

    def line(kernel: str, *arguments: Array | np.generic) -> Launch:
        return Launch(kernel, (2, 1), (256, 1), list(arguments))

    n, u32, u64 = np.int32, np.uint32, np.uint64
    converted = [np.zeros(512, kind) for kind in (np.uint16, np.float32, np.float64, np.int64)]
    # Operation 6 is an atomic, whose result depends on the order of the threads.
    operations = rng.choice([0, 1, 2, 3, 4, 5, 7, 8], 128).astype(np.int32)
    return {
        "kernels.fatbin": [
            Launch("sgemm", (6, 6), (16, 16), [n(96), *(floats(96 * 96) for _ in range(3))]),
            line("saxpy", n(3000), np.float32(1.5), floats(3000), floats(3000)),
            line("integers", whole(u64, 512), whole(u64, 512), np.zeros(8 * 512, u64)),
            line("collatz", np.zeros(512, u32)),
            line("reduce", whole(u32, 512), np.zeros(1, u32)),
            line("scan", whole(u32, 512)),
            line("histogram", n(5000), whole(np.uint8, 5000), np.zeros(256, u32)),
            line("convert", floats(512), *converted),
            line("divide", floats(512), rng.uniform(-2, 2, 512)),
            line("sort_each", n(40), whole(np.int16, 40 * 512)),
            line("interpret", n(30), whole(np.uint8, 300), whole(u32, 512)),
        ],
        "saxpy.sm_90a.cubin": [
            Launch("_ZN4demo5applyEPKiPf", (1, 1), (128, 1), [operations, floats(131)], 1e-4)
        ],
        "handmade.s": [Launch("axpy", (1, 1), (256, 1), [np.float32(3), floats(256), floats(256)])],
    }


def variants(sample: Path) -> Iterator[tuple[str, bytes]]:
    """The first is the one that the others must agree with."""
    if sample.suffix == ".s":
        yield "handmade", isaloom.assemble(sample.read_text())
        return
    [code] = isaloom.open(sample, "sm_90a")
    yield "original", code.bytes
    # A reuse flag promises an operand to the very next instruction, with the same timing.
    source = code.source().replace(".reuse", "")
    # This moves every branch, jump table and return address.
    yield "edited", isaloom.assemble(re.sub(rf"(?m)^(?=\S*\t{CONTROL})", "\tNOP ;\n", source))
    yield "rescheduled", isaloom.assemble(re.sub(CONTROL, "", source))


def emulate(cubin: bytes, launch: Launch) -> list[Array]:
    arguments = [value.copy() for value in launch.arguments]
    isaloom.load(cubin)[0].kernel(launch.kernel).run(launch.grid, launch.block, *arguments)
    return [value for value in arguments if isinstance(value, np.ndarray)]


class Gpu:
    """The first GPU, through the driver API."""

    def __init__(self) -> None:
        try:
            self.driver = ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            sys.exit(f"cannot load the CUDA driver: {error}")
        device, context = ctypes.c_int(), ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDeviceGet", ctypes.byref(device), 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
        self.call("cuCtxSetCurrent", context)

    def call(self, function: str, *arguments: object) -> None:
        status = getattr(self.driver, function)(*arguments)
        if status != 0:
            name = ctypes.c_char_p()
            self.driver.cuGetErrorName(status, ctypes.byref(name))
            sys.exit(f"{function} failed: {(name.value or b'unknown error').decode()}")

    def upload(self, array: Array) -> ctypes.c_uint64:
        pointer, size = ctypes.c_uint64(), ctypes.c_size_t(array.nbytes)
        self.call("cuMemAlloc_v2", ctypes.byref(pointer), size)
        self.call("cuMemcpyHtoD_v2", pointer, array.tobytes(), size)
        return pointer

    def download(self, pointer: object, like: Array) -> Array:
        array = np.empty_like(like)
        self.call("cuMemcpyDtoH_v2", array.ctypes, pointer, ctypes.c_size_t(array.nbytes))
        self.call("cuMemFree_v2", pointer)
        return array

    def run(self, cubin: bytes, launch: Launch) -> list[Array]:
        module, function = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("cuModuleLoadData", ctypes.byref(module), cubin)
        self.call("cuModuleGetFunction", ctypes.byref(function), module, launch.kernel.encode())
        cells = [
            self.upload(value)
            if isinstance(value, np.ndarray)
            else ctypes.create_string_buffer(value.tobytes())
            for value in launch.arguments
        ]
        pointers = (ctypes.c_void_p * len(cells))(*map(ctypes.addressof, cells))
        sizes = (*launch.grid, 1, *launch.block, 1)
        self.call("cuLaunchKernel", function, *sizes, 0, None, pointers, None)
        self.call("cuCtxSynchronize")
        self.call("cuModuleUnload", module)
        pairs = zip(cells, launch.arguments, strict=True)
        return [self.download(cell, old) for cell, old in pairs if isinstance(old, np.ndarray)]


def agree(got: Array, wanted: Array, tolerance: float) -> bool:
    if tolerance:
        return np.allclose(got, wanted, tolerance, tolerance)
    return got.tobytes() == wanted.tobytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-gpu", action="store_true", help="use the emulator alone")
    machines: dict[str, Callable[[bytes, Launch], list[Array]]] = {"emulator": emulate}
    if not parser.parse_args().no_gpu:
        machines["GPU"] = Gpu().run
    faults = 0
    for sample, cases in launches().items():
        cubins = list(variants(SAMPLES / sample))
        for variant, cubin in cubins:
            if findings := isaloom.check(cubin):
                sys.exit(f"{variant} {sample} does not pass `check`: {findings[0].message}")
        for launch in cases:
            wanted = emulate(cubins[0][1], launch)
            for variant, cubin in cubins:
                for machine, run in machines.items():
                    pairs = zip(run(cubin, launch), wanted, strict=True)
                    same = all(agree(got, want, launch.tolerance) for got, want in pairs)
                    print(f"{launch.kernel}, {variant}, {machine}: {'same' if same else 'DIFFERS'}")
                    faults += not same
    sys.exit(faults > 0)


if __name__ == "__main__":
    main()
