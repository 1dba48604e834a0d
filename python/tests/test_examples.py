import subprocess
import sys
from pathlib import Path

import isaloom
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests" / "samples"
N = 96


def example(name, *arguments):
    command = [sys.executable, ROOT / "examples" / name, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def assert_multiplies(code, *more):
    a, b = np.random.default_rng(1).integers(-9, 9, (2, N, N)).astype(np.float32)
    c = np.zeros_like(a)
    code.kernel("sgemm").run((N // 16, N // 16), (16, 16), N, a, b, c, *more)
    assert (c == a @ b).all()


def test_flipping_yields_changes_the_code_and_not_its_results(tmp_path):
    example("flip_yield.py", SAMPLES / "kernels.fatbin", 3, tmp_path / "out")
    pairs = zip(
        isaloom.open(SAMPLES / "kernels.fatbin"), isaloom.open(tmp_path / "out"), strict=True
    )
    for old, new in pairs:
        before, after = (
            [each.control.yields for each in code.disassemble() if each.mnemonic == "FFMA"]
            for code in (old, new)
        )
        flipped = sum(a != b for a, b in zip(before, after, strict=True))
        assert len(before) / 4 < flipped <= len(before) / 3
        assert new.check() == []
        assert_multiplies(new)


@pytest.mark.parametrize(
    ("name", "target"),
    [("kernels.fatbin", sm) for sm in ("sm_80", "sm_90a", "sm_120a")]
    + [("kernels.ccob", "gfx942")],
)
def test_block_counts_are_those_of_the_original(tmp_path, name, target):
    [code] = isaloom.open(SAMPLES / name, target)
    (tmp_path / "in").write_bytes(code.bytes)
    for kernel in ("sgemm", "collatz"):
        lines = example("count_blocks.py", tmp_path / "in", kernel, tmp_path / kernel).splitlines()
        [edited] = isaloom.open(tmp_path / kernel)
        counts = np.zeros(len(lines), np.uint32)
        if kernel == "sgemm":
            assert_multiplies(edited, counts)
            assert counts[0] == N * N
        else:
            steps = np.zeros(64, np.uint32)
            edited.kernel(kernel).run(1, 64, steps, counts)
            assert (steps[26], counts[0], counts.max()) == (111, 64, steps.sum())


def test_a_mistake_is_an_error_and_changes_nothing():
    saxpy = isaloom.open(SAMPLES / "saxpy.sm_90a.cubin")[0].kernel("saxpy")
    x, y = np.ones(8, np.float32), np.ones(8, np.float32)
    with pytest.raises(isaloom.Error, match="thread 8,0,0"):
        saxpy.run(1, 32, 9, 2.0, x, y)
    assert (y == 1).all()
    with pytest.raises(isaloom.Error, match="4 arguments"):
        saxpy.run(1, 32, 8, 2.0, x)


def test_the_hardware_script_s_kernels_agree_in_the_emulator():
    command = [sys.executable, ROOT / "scripts/run_on_gpu.py", "--no-gpu"]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert ran.stdout.count(": same") == 37
