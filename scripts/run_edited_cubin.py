#!/usr/bin/env python3
"""Edits the sample sm_90a cubin, loads it through the CUDA driver and checks what it computes.

The edit puts a NOP before every instruction of both kernels, which moves every branch, the jump
table and a return address, and makes `saxpy` subtract where it added. The original is run too, so
that a fault in this script can be told from a fault in the edit. It needs an H100 or H200.
"""

import argparse
import ctypes
import math
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

SAMPLE = Path(__file__).resolve().parent.parent / "tests/samples/saxpy.sm_90a.cubin"
THREADS = 128

Argument = ctypes.c_int | ctypes.c_float | ctypes.c_uint64


def edited_cubin(isaloom: str, folder: Path) -> bytes:
    """The sample, disassembled, edited and assembled again."""
    source, cubin = folder / "edited.s", folder / "edited.cubin"
    subprocess.run([isaloom, "dis", "--format", "source", SAMPLE, "-o", source], check=True)
    text, changes = re.subn(r"(FFMA R11, R2, UR5, )R11", r"\1-R11", source.read_text())
    # A reuse flag promises an operand to the very next instruction, which is now a NOP.
    text = text.replace(".reuse", "")
    text, insertions = re.subn(r"^(?=\S*\t\[B)", "\tNOP ;\n", text, flags=re.MULTILINE)
    if changes != 1 or insertions == 0:
        sys.exit(f"{SAMPLE} is not the sample that this script edits")
    source.write_text(text)
    subprocess.run([isaloom, "asm", source, "-o", cubin], check=True)
    return cubin.read_bytes()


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

    def load(self, cubin: bytes) -> ctypes.c_void_p:
        module = ctypes.c_void_p()
        self.call("cuModuleLoadData", ctypes.byref(module), cubin)
        return module

    def upload(self, data: bytes) -> ctypes.c_uint64:
        pointer, size = ctypes.c_uint64(), ctypes.c_size_t(len(data))
        self.call("cuMemAlloc_v2", ctypes.byref(pointer), size)
        self.call("cuMemcpyHtoD_v2", pointer, data, size)
        return pointer

    def upload_floats(self, values: Sequence[float]) -> ctypes.c_uint64:
        return self.upload(bytes((ctypes.c_float * len(values))(*values)))

    def download_floats(self, pointer: ctypes.c_uint64, count: int) -> list[float]:
        values = (ctypes.c_float * count)()
        self.call("cuMemcpyDtoH_v2", values, pointer, ctypes.c_size_t(ctypes.sizeof(values)))
        return list(values)

    def launch(self, module: ctypes.c_void_p, kernel: str, *arguments: Argument) -> None:
        """Runs one block of THREADS threads to its end."""
        function = ctypes.c_void_p()
        self.call("cuModuleGetFunction", ctypes.byref(function), module, kernel.encode())
        pointers = (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
        self.call("cuLaunchKernel", function, 1, 1, 1, THREADS, 1, 1, 0, None, pointers, None)
        self.call("cuCtxSynchronize")


def saxpy_is_right(gpu: Gpu, module: ctypes.c_void_p, sign: int) -> bool:
    """Whether `saxpy` gives 2x + sign * y, over enough elements that each thread loops."""
    count = 1000
    xs, ys = [float(i) for i in range(count)], [float(i % 7 + 1) for i in range(count)]
    x, y = gpu.upload_floats(xs), gpu.upload_floats(ys)
    gpu.launch(module, "saxpy", ctypes.c_int(count), ctypes.c_float(2), x, y)
    return gpu.download_floats(y, count) == [2 * a + sign * b for a, b in zip(xs, ys, strict=True)]


def apply_is_right(gpu: Gpu, module: ctypes.c_void_p) -> bool:
    """Whether `demo::apply` is right in the default case and each case but the atomic one."""
    inputs = [(i * 37 % 64) / 16 - 1.5 for i in range(THREADS)]
    addend, factor = 10.0, 3.0
    operations = [(0, 1, 2, 3, 4, 5, 7, 8)[i % 8] for i in range(THREADS)]

    def apply(operation: int, v: float) -> float:
        cases = [v + addend, v * factor, v * v, max(v, inputs[0]), math.exp(v), math.floor(v)]
        return [*cases, math.nan, math.sin(v), v][operation]

    own = [apply(operations[i], inputs[i ^ 1]) for i in range(THREADS)]
    values = gpu.upload_floats([*inputs, addend, factor, 0])
    choices = gpu.upload(bytes((ctypes.c_int * THREADS)(*operations)))
    gpu.launch(module, "_ZN4demo5applyEPKiPf", choices, values)
    results = enumerate(gpu.download_floats(values, THREADS))
    return all(math.isclose(got, own[i] + own[i ^ 1], abs_tol=1e-3) for i, got in results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("isaloom", nargs="?", default="isaloom", help="the program to test")
    with tempfile.TemporaryDirectory() as folder:
        edited = edited_cubin(parser.parse_args().isaloom, Path(folder))
    gpu, all_right = Gpu(), True
    for name, cubin, sign in (("original", SAMPLE.read_bytes(), 1), ("edited", edited, -1)):
        module = gpu.load(cubin)
        checks = {"saxpy": saxpy_is_right(gpu, module, sign), "apply": apply_is_right(gpu, module)}
        for kernel, right in checks.items():
            print(f"{name} {kernel}: {'right' if right else 'WRONG'}")
        all_right &= all(checks.values())
    sys.exit(0 if all_right else 1)


if __name__ == "__main__":
    main()
