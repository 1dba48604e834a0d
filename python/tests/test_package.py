import re
import subprocess
import sys
import threading
from pathlib import Path

import isaloom
import pytest

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests" / "samples"


def test_bare_code_has_text_and_facts():
    code = bytes.fromhex("01050002" + "ffffffff")
    add, data = isaloom.disassemble(code, target="gfx942", address=0x100)
    assert (str(add), add.address, add.bytes) == ("v_add_f32_e32 v0, v1, v2", 0x100, code[:4])
    assert [(str(op), op.access) for op in add.operands][:2] == [("v0", "write"), ("v1", "read")]
    assert add.writes == ["v0"]
    assert {"v1", "v2", "exec_lo"} <= set(add.reads)
    assert (data.mnemonic, str(data)) == (None, ".long 0xffffffff")


@pytest.mark.parametrize(
    ("name", "last"), [("saxpy.gfx942.co", "s_endpgm"), ("saxpy.sm_90a.cubin", "EXIT")]
)
def test_a_container_names_its_own_target(name, last):
    instructions = isaloom.disassemble((SAMPLES / name).read_bytes())
    assert last in [found.mnemonic for found in instructions if found.function == "saxpy"]


@pytest.mark.parametrize("name", ["saxpy.gfx1100.co", "saxpy.sm_120a.cubin", "sum.ia64"])
def test_source_assembles_to_the_same_file(name):
    [found] = isaloom.open(SAMPLES / name)
    assert isaloom.assemble(found.source()) == (SAMPLES / name).read_bytes()


def test_bare_source_takes_labels_and_symbols():
    code = isaloom.assemble("again: s_nop N\n s_branch again", "gfx942", symbols={"N": 3})
    assert code.hex() == "030080bffeff82bf"


def test_a_fat_file_lists_its_kernels():
    [found] = isaloom.open(str(SAMPLES / "saxpy.v3.ccob"), target="gfx942")
    [kernel] = [kernel for kernel in found.kernels if kernel.name == "saxpy"]
    assert (found.target, kernel.wave_size) == ("gfx942", 64)
    assert "saxpy" in [function.name for function in found.functions]


def test_check_finds_a_missing_wait():
    load, use = "global_load_dword v1, v[2:3], off\n", "v_mov_b32 v0, v1\ns_endpgm"
    [finding] = isaloom.check(isaloom.assemble(load + use, "gfx942"), "gfx942")
    assert (finding.producer, finding.address) == (0, 8)
    assert finding.severity == "error"
    assert "vmcnt(0)" in finding.fix
    assert isaloom.check((SAMPLES / "saxpy.gfx942.co").read_bytes()) == []


def test_errors_are_exceptions_with_the_command_s_words():
    with pytest.raises(isaloom.Error, match="did you mean `gfx942`"):
        isaloom.disassemble(b"", target="gfx924")
    with pytest.raises(isaloom.Error, match="operand 2 of `s_movk_i32`"):
        isaloom.assemble("s_movk_i32 s0, 0x10000", "gfx942")
    with pytest.raises(isaloom.Error, match=r"saxpy\.cu"):
        isaloom.open(SAMPLES / "saxpy.cu")
    with pytest.raises(FileNotFoundError):
        isaloom.open(SAMPLES / "absent")


def lets_another_thread_run(call):
    """Whether a waiting thread gets its turn during `call`, when nothing else gives it one."""
    go, ran = threading.Event(), []
    thread = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(3600)
    try:
        thread.start()
        go.set()
        for _ in range(2000):
            call()
            if ran:
                return True
        return False
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_long_calls_release_the_gil():
    [found] = isaloom.open(SAMPLES / "saxpy.gfx942.co")
    code, source = found.bytes, found.source()
    assert not lets_another_thread_run(isaloom.targets)
    assert lets_another_thread_run(lambda: isaloom.disassemble(code))
    assert lets_another_thread_run(lambda: isaloom.assemble(source))
    assert lets_another_thread_run(lambda: isaloom.check(code))
    for method in (found.disassemble, found.source, found.check):
        assert lets_another_thread_run(method)


def test_the_stubs_match_the_module(tmp_path):
    subprocess.run([sys.executable, "-m", "mypy.stubtest", "isaloom"], cwd=tmp_path, check=True)


def test_the_command_is_installed():
    command = Path(sys.executable).with_name("isaloom")
    arguments = [command, "decode", "-t", "gfx942", "000081bf", "zz"]
    ran = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert (ran.returncode, ran.stdout.splitlines()[0]) == (1, "s_endpgm")


def test_the_manual_s_examples_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/libraries.md").read_text(), re.DOTALL)
    assert blocks
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], check=True)


def test_a_stream_gives_typed_instructions():
    code = isaloom.assemble("[B------:R-:W2:-:S01] @!P0 LDS.64 R2, [R8+0x10] ;\nEXIT ;", "sm_90a")
    stream = isaloom.stream(code, "sm_90a")
    load = next(stream)
    assert (load.modifiers, load.guard.text, load.control.write) == ({"64": None}, "@!P0", 2)
    assert [(op.kind, op.value) for op in load.operands] == [("register", None), ("address", 16)]
    assert [found.tags["flow"] for found in stream] == ["stop"]


def test_errors_say_what_is_at_fault(tmp_path):
    with pytest.raises(isaloom.TargetError):
        isaloom.disassemble(b"", "gfx")
    (tmp_path / "cut.cubin").write_bytes(b"\x7fELF\x02\x01")
    with pytest.raises(isaloom.FileError, match=r"cut\.cubin"):
        isaloom.open(tmp_path / "cut.cubin")
    with pytest.raises(isaloom.SourceError) as caught:
        isaloom.assemble('s_nop 0\n.include "a.inc"', "gfx942", files={"a.inc": b"\n\nnothing"})
    [found] = caught.value.diagnostics
    assert (found.path.name, found.line, found.span) == ("a.inc", 3, (8, 24))


def test_a_spec_of_ones_own(tmp_path):
    spec = tmp_path / "toy.isa"
    spec.write_text('framing plain granule=1\ntarget toy\nform "halt" len=1 7:0=9\n')
    toy = isaloom.load_spec(spec)
    assert isaloom.assemble(".target toy\nhalt", toy) == b"\x09"
    assert [str(found) for found in isaloom.disassemble(b"\x09", toy)] == ["halt"]
