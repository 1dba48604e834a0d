import builtins
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias, final

__all__ = [
    "Argument",
    "CodeObject",
    "Control",
    "Diagnostic",
    "Editor",
    "Error",
    "FileError",
    "Finding",
    "Function",
    "Instruction",
    "InstructionStream",
    "Kernel",
    "Operand",
    "SourceError",
    "Target",
    "TargetError",
    "assemble",
    "check",
    "disassemble",
    "explain",
    "function",
    "load",
    "load_spec",
    "open",
    "replace",
    "run_command",
    "stream",
    "targets",
]

_Syntax: TypeAlias = Literal["exact", "vendor"]

class Error(ValueError):
    """Input that isaloom cannot read or assemble."""

class TargetError(Error):
    """A target has no spec, or its spec does not compile."""

class FileError(Error):
    """A binary is damaged, or does not hold what it must."""

class SourceError(Error):
    """Source does not assemble, or gives a kernel that is wrong."""

    diagnostics: list[Diagnostic]

@final
class Diagnostic:
    """One error in a source."""

    message: str
    help: str | None
    path: Path
    line: int | None
    span: tuple[int, int] | None
    """Its UTF-8 bytes in the main source, or those of the macro or include that gave it."""

@final
class Target:
    """An instruction set from `load_spec`."""

    name: str

@final
class Operand:
    text: str
    access: Literal["read", "write", "update"]
    kind: Literal["register", "number", "float", "address", "label", "name"]
    value: int | float | str | None
    """The number or name that it is. For an address, the offset in its last brackets."""
    registers: list[str]

@final
class Control:
    """A SASS control code."""

    stall: int
    yields: bool
    write: int | None
    read: int | None
    wait: int
    """The barriers that it waits for, as bits."""

@final
class Instruction:
    """One instruction, or bytes that are none. `str()` gives its text."""

    address: int
    bytes: builtins.bytes
    text: str
    mnemonic: str | None
    """None for bytes that are no instruction."""
    guard: Operand | None
    modifiers: dict[str, str | None]
    """By name, without a leading dot. `offset:16` has the value `16`."""
    control: Control | None
    tags: dict[str, str]
    operands: list[Operand]
    reads: list[str]
    """Single registers, such as `v3` or `scc`, implicit ones included."""
    writes: list[str]
    branch: int | None
    """The code address that it names."""
    function: str | None
    """None in bare code."""

@final
class InstructionStream:
    def __iter__(self) -> InstructionStream: ...
    def __next__(self) -> Instruction: ...

@final
class Finding:
    """A hazard that `check` found."""

    severity: Literal["error", "warning"]
    function: str
    """Empty for a finding about a whole code object."""
    kind: str
    message: str
    fix: str
    address: int
    """Of the instruction that goes wrong."""
    producer: int | None
    """The address of the instruction that it should have waited for."""

@final
class Argument:
    offset: int
    size: int
    name: str | None
    kind: str | None

@final
class Kernel:
    """What a kernel needs in order to run. Sizes are in bytes."""

    name: str
    code_size: int
    registers: int | None
    scalar_registers: int | None
    shared_memory: int
    scratch_memory: int
    wave_size: int
    arguments: list[Argument]
    def occupancy(self, threads: int | None = None, *, shared: int = 0) -> dict[str, Any] | None:
        """As in the JSON of `stats`."""
    def run(
        self,
        grid: int | Sequence[int],
        block: int | Sequence[int],
        *arguments: object,
        shared: int = 0,
        max_steps: int = ...,
        allow: Sequence[Literal["race", "unwritten"]] = ...,
    ) -> None:
        """Runs it on the CPU, and changes its arrays in place. A mistake in the kernel is an `Error`.

        An argument is a NumPy array or scalar, a struct's bytes, or a number, which takes the declared size.
        """

@final
class Function:
    name: str
    address: int
    code: bytes
    def disassemble(self, *, syntax: _Syntax = "exact") -> list[Instruction]: ...
    def graph(self) -> dict[str, Any]:
        """As in the JSON of `cfg`."""
    def stats(self) -> dict[str, Any]:
        """As in the JSON of `stats`."""
    def live_registers(self) -> dict[int, list[str]]:
        """What `dis --live` shows at each address, such as `v0` or `s4-s7`."""
    def diff(
        self,
        new: Function,
        *,
        ignore_registers: bool = False,
        ignore_control: bool = False,
        context: int = 3,
    ) -> dict[str, Any]:
        """`removed`, `added` and `hunks`, as in the JSON of `diff`."""

@final
class Editor:
    """A list of changes to a code object. Every address is one of the original."""

    def blocks(self, function: Function) -> list[int]:
        """The address of each basic block that can run."""
    def insert(self, function: Function, address: int, lines: str) -> None:
        """Puts lines of source before an instruction. Branches to it reach them."""
    def replace(self, function: Function, address: int, lines: str) -> None: ...
    def delete(self, function: Function, address: int) -> None: ...
    def set_control(
        self,
        function: Function,
        address: int,
        *,
        stall: int,
        yields: bool,
        write: int | None = None,
        read: int | None = None,
        wait: int = 0,
    ) -> None: ...
    def label(self, function: Function, address: int) -> str:
        """A name for an instruction's place, which new branches may go to."""
    def free_registers(self, function: Function, address: int, file: str, count: int = 1) -> int:
        """The first of some aligned registers that lines inserted at `address` may overwrite."""
    def reserve_registers(self, function: Function, file: str, count: int = 1) -> int:
        """The same for registers that keep a value all through a kernel."""
    def add_parameter(self, kernel: Function, name: str, size: int) -> str:
        """Gives a kernel a last parameter, and returns the operands that read it."""
    def save(self) -> bytes:
        """The changed code object, scheduled and checked as `assemble` does it."""

@final
class CodeObject:
    """The code for one target: a cubin, an AMD code object or a program."""

    target: str
    bytes: builtins.bytes
    kernels: list[Kernel]
    functions: list[Function]
    def kernel(self, name: str) -> Kernel:
        """The kernel with this symbol, or this name before its parameters."""
    def disassemble(self, *, syntax: _Syntax = "exact") -> list[Instruction]: ...
    def listing(self, *, syntax: _Syntax = "exact") -> str:
        """What `dis` prints."""
    def with_target(self, target: str | Target) -> CodeObject:
        """The same object, read with another spec."""
    def source(self) -> str:
        """The source that `assemble` turns back into these very bytes."""
    def edit(self, *, fix: bool = False, allow: Sequence[str] = ...) -> Editor: ...
    def check(self) -> list[Finding]: ...

def disassemble(
    code: bytes | bytearray,
    target: str | Target | None = None,
    *,
    address: int = 0,
    syntax: _Syntax = "exact",
    wave64: bool = False,
) -> list[Instruction]:
    """Decodes bare code for `target`, or without one, the functions of a whole file."""

def stream(
    code: bytes | bytearray,
    target: str | Target | None = None,
    *,
    address: int = 0,
    syntax: _Syntax = "exact",
    wave64: bool = False,
) -> InstructionStream:
    """The same as `disassemble`, one instruction at a time."""

def assemble(
    source: str,
    target: str | Target | None = None,
    *,
    raw: bool | None = None,
    address: int = 0,
    include: Sequence[str | PathLike[str]] = ...,
    files: Mapping[str, bytes] | None = None,
    symbols: dict[str, int] | None = None,
    wave64: bool = False,
    fix: bool = False,
    check: bool = False,
    allow: Sequence[str] = ...,
) -> bytes:
    """Makes bare code if `target` is given and a loadable file if not, unless `raw` says which.

    `fix`, `check` and `allow` are the command's options of those names.
    With `files`, what the source includes comes from there, and never from the disk.
    """

def open(path: str | PathLike[str], target: str | None = None) -> list[CodeObject]:
    """Unpacks a file's code objects: all, or those for `target`."""

def load(file: bytes | bytearray, target: str | None = None) -> list[CodeObject]:
    """The same as `open`, for a file's bytes."""

def check(
    code: bytes | bytearray, target: str | Target | None = None, *, wave64: bool = False
) -> list[Finding]:
    """Looks for hazards in bare code for `target`, or without one, in a whole file."""

def function(
    code: bytes | bytearray, target: str | Target, *, address: int = 0, wave64: bool = False
) -> Function:
    """Takes bare code as one function."""

def explain(
    code: bytes | bytearray,
    target: str | Target,
    *,
    address: int = 0,
    syntax: _Syntax = "exact",
    wave64: bool = False,
) -> str:
    """The bit diagram and the fields of each instruction."""

def load_spec(path: str | PathLike[str], name: str | None = None) -> Target:
    """Compiles a `.isa` file, or a folder of them. With several targets, it needs a name."""

def replace(file: bytes | bytearray, old: CodeObject, new: bytes | bytearray) -> bytes:
    """The file with `new` in place of one of its code objects."""

def targets() -> list[str]:
    """The names of the built-in targets."""

def run_command(arguments: Sequence[str]) -> int: ...
