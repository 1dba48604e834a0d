"""Runs the manual's blocks that build the project or need another tool, in a clean clone.

They take 20 minutes, and need llvm-mc-22 and binutils for Itanium, so only `pytest -m slow` runs them.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# Shorter runs, and our own files for those of a user.
STAND_INS = {
    r"fatbin 600": "fatbin 10",
    r"--runs 4": "--runs 1",
    r"(--words|--lines|--all) \d+": r"\1 2000",
    r"/usr/local/cuda/bin/nvdisasm": "$(command -v nvdisasm)",
    r"/opt/rocm/lib": "tests/samples/saxpy.gfx942.co",
    r"kernel\.cubin": "tests/samples/saxpy.sm_90a.cubin",
    # The site needs a second Rust, so .ci/playground builds it.
    r"playground/build -o site": "grep -q '^playground/build -o ' .ci/playground",
}


def blocks(language):
    found = [
        (page, re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())) for page in PAGES
    ]
    return [pytest.param(block, id=page.stem) for page, own in found for block in own]


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    home = tmp_path_factory.mktemp("manual")
    subprocess.run(["git", "clone", "-q", ROOT, home / "clone"], check=True)
    subprocess.run([sys.executable, "-m", "venv", home / "venv"], check=True)
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    nvidia = home / "venv/lib" / version / "site-packages/nvidia/cu13/bin"
    path = os.pathsep.join(map(str, [home / "bin", home / "venv/bin", nvidia, os.environ["PATH"]]))
    variables = os.environ | {"PATH": path, "CARGO_INSTALL_ROOT": str(home), "PYTHONPATH": ""}

    def run(script):
        command = ["bash", "-euo", "pipefail", "-c", script]
        subprocess.run(command, cwd=home / "clone", env=variables, check=True)

    return run


@pytest.mark.slow
@pytest.mark.parametrize("block", blocks("sh"))
def test_a_block_of_commands_succeeds(shell, block):
    for theirs, ours in STAND_INS.items():
        block = re.sub(theirs, ours, block)
    shell(block)


@pytest.mark.slow
@pytest.mark.parametrize("block", blocks("py"))
def test_a_program_that_needs_triton_succeeds(shell, block, tmp_path):
    (tmp_path / "block.py").write_text(block)
    shell("pip install -q triton numpy; python -c 'import isaloom' || pip install -q .")
    shell(f"python {tmp_path / 'block.py'}")
