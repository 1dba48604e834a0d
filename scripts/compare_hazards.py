#!/usr/bin/env python3
"""Compares `isaloom check` with what LLVM's hazard and wait passes put between random AMD instructions.

Each sequence goes through llc as machine IR. A *false alarm* is an error in what llc wrote. A *gap* is a wait or
no-operation of llc's that can be taken out, or shortened, without a finding.
"""

import argparse
import collections
import json
import random
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

LINES = Path(__file__).with_name("hazard_lines.txt")
PADDING = re.compile(r"s_nop|v_nop|s_wait|s_mov_b32 null|v_mov_b32_e32 (v\d+), \1$")
HINT = re.compile(r"s_delay_alu|s_clause|s_setprio|s_endpgm|s_sendmsg sendmsg\(MSG_DEALLOC")


def run(*command: str | Path, text: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


@dataclass
class Shape:
    """How machine IR spells an opcode of the assembler's."""

    name: str
    results: int
    implicit: list[str]

    def spell(self, operands: list[str]) -> str:
        results = ", ".join(operands[: self.results]) + " = " if self.results else ""
        return f"{results}{self.name} {', '.join(operands[self.results :] + self.implicit)}"


class Llvm:
    def __init__(self, target: str, version: str) -> None:
        self.target, self.version = target, version
        self.shapes: dict[str, Shape | None] = {}

    def tool(self, name: str, *options: str, text: str) -> subprocess.CompletedProcess[str]:
        triple = "-triple" if name == "llvm-mc" else "-mtriple"
        command = [f"{name}-{self.version}", f"{triple}=amdgcn-amd-amdhsa", f"-mcpu={self.target}"]
        return run(*command, *options, text=text)

    def compile(self, bodies: list[list[str]], *options: str) -> subprocess.CompletedProcess[str]:
        def function(number: int, body: list[str]) -> str:
            head = f"---\nname: f{number}\nmachineFunctionInfo: {{isEntryFunction: true}}\n"
            return head + "body: |\n  bb.0:\n" + "".join(f"    {line}\n" for line in body) + "...\n"

        text = "".join(function(n, [*body, "S_ENDPGM 0"]) for n, body in enumerate(bodies))
        return self.tool("llc", "-x=mir", "-start-before=si-insert-waitcnts", *options, text=text)

    def shape(self, opcode: str, operands: list[str]) -> Shape | None:
        """Tries names and counts of results until llc's verifier takes one."""
        parts = opcode.split("_")
        stems = ["_".join(parts[:end]) for end in range(len(parts) - 1, max(len(parts) - 4, 1), -1)]
        stems += [s.replace("_gfx90a", "").replace("_gfx940", "") + "_e64" for s in stems[:2]]
        for name in stems:
            shape = Shape(name, 0, [])
            while shape.results < 3:
                error = self.compile([[shape.spell(operands)]], "-verify-machineinstrs").stderr
                if missing := re.search(r"missing implicit register operand '(.*)'", error):
                    shape.implicit.append(missing[1])
                elif "Explicit definition marked as use" in error:
                    shape.results += 1
                elif error:
                    break
                else:
                    return shape
        return None

    def machine_ir(self, lines: list[str]) -> list[str]:
        """Those of the lines that the target has."""
        listing = self.tool("llvm-mc", "-show-inst", text="\n".join(lines)).stdout
        found = []
        for record in listing.split("<MCInst #")[1:]:
            opcode = record.split()[1].rstrip(">")
            operands = [
                re.sub(r"_(vi|ci|gfx\w+)$", "", "$" + value.lower()) if kind == "Reg" else value
                for kind, value in re.findall(r"<MCOperand (Reg|Imm):([^>]*)>", record)
            ]
            if opcode not in self.shapes:
                self.shapes[opcode] = self.shape(opcode, operands)
            if shape := self.shapes[opcode]:
                found.append(shape.spell(operands))
        found = sorted(set(found))
        while bad := re.search(r"function: +f(\d+)", self.compile([[f] for f in found]).stderr):
            del found[int(bad[1])]
        return found


def opcode_of(machine_ir: str) -> str:
    return machine_ir.split(" = ")[-1].split()[0]


def with_registers(line: str, wave64: bool, rng: random.Random) -> str:
    """Few registers are used, so that two lines often share one."""

    def register(match: re.Match[str]) -> str:
        file, count = match[1].lower(), int(match[2] or 1)
        if file == "m":
            file, count = "s", 2 if wave64 else 1
        first = rng.choice([0, 0, 0, 16 if count > 4 else max(count, 2), 32 if file != "s" else 8])
        return f"{file}{first}" if count == 1 else f"{file}[{first}:{first + count - 1}]"

    line = line.replace("VCC", "vcc" if wave64 else "vcc_lo")
    return re.sub(r"\b([VSAM])(\d*)\b", register, line)


def findings(isaloom: str, llvm: Llvm, bodies: list[list[str]]) -> list[list[dict[str, str]]]:
    source = "".join(
        f".type f{n},@function\nf{n}:\n" + "\n".join(body) + f"\ns_endpgm\n.size f{n}, .-f{n}\n"
        for n, body in enumerate(bodies)
    )
    found: list[list[dict[str, str]]] = [[] for _ in bodies]
    with tempfile.NamedTemporaryFile() as file:
        if error := llvm.tool("llvm-mc", "-filetype=obj", "-o", file.name, text=source).stderr:
            sys.exit(error[:2000])
        for line in run(isaloom, "check", "--format", "json", file.name).stdout.splitlines():
            finding = json.loads(line)
            found[int(finding["function"][1:])].append(finding)
    return found


def weakened(body: list[str]) -> list[tuple[int, list[str]]]:
    """The body without each of its waits, or with one wait state less."""
    own = [at for at, line in enumerate(body) if not PADDING.match(line)]
    changes = []
    for at in (at for at in range(own[0], own[-1]) if at not in own) if own else ():
        count = re.fullmatch(r"s_nop ([1-9]\d*)", body[at])
        less = [f"s_nop {int(count[1]) - 1}"] if count else []
        changes.append((at, body[:at] + less + body[at + 1 :]))
    return changes


def compare(isaloom: str, llvm: Llvm, count: int, length: int) -> int:
    rng, wave64 = random.Random(1), not re.match(r"gfx1\d\d\d", llvm.target)
    lines = [line for line in LINES.read_text().splitlines() if not line.startswith("#")]
    pool = llvm.machine_ir([with_registers(line, wave64, rng) for line in lines for _ in range(24)])
    # An opcode with few operands has few lines, and should come no less often.
    shares = collections.Counter(opcode_of(line) for line in pool)
    weights = [1 / shares[opcode_of(line)] for line in pool]
    done = llvm.compile([rng.choices(pool, weights, k=length) for _ in range(count)])
    if done.returncode != 0:
        sys.exit(done.stderr[:2000])
    bodies = [
        [
            line
            for line in re.findall(r"^\t([a-z][^;\n]*\S)", text, re.MULTILINE)
            if not HINT.match(line)
        ]
        for text in re.findall(r"^f\d+:(.*?)^\.Lfunc_end", done.stdout, re.MULTILINE | re.DOTALL)
    ]
    differences: dict[str, list[list[str]]] = collections.defaultdict(list)
    kept = []
    for body, found in zip(bodies, findings(isaloom, llvm, bodies), strict=True):
        errors = [f for f in found if f["severity"] == "error"]
        if not errors:
            kept += [(body, at, less, len(found)) for at, less in weakened(body)]
        elif all(f["kind"] != "illegal-operands" for f in errors):
            message = re.sub(r"\d+", "N", errors[0]["message"])
            differences[f"false alarm: {message}"].append(body)
    results = findings(isaloom, llvm, [less for _, _, less, _ in kept])
    for (body, at, _, before), found in zip(kept, results, strict=True):
        if len(found) <= before:
            first = next(line for line in reversed(body[:at]) if not PADDING.match(line))
            wait = re.sub(r"\b\d+\b", "N", body[at])
            differences[f"gap: `{wait}` after {first.split()[0]}"].append(body)
    total = sum(map(len, differences.values()))
    opcodes = sum(shape is not None for shape in llvm.shapes.values())
    print(f"{llvm.target}: {opcodes} opcodes, {len(kept)} waits of LLVM's, {total} differences")
    for name, cases in sorted(differences.items()):
        print(f"  {len(cases)} {name}: {' | '.join(cases[0])}")
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="+")
    parser.add_argument("--isaloom", default="isaloom", help="the program to test")
    parser.add_argument("--llvm", default="22", help="the suffix of LLVM's programs")
    parser.add_argument("--count", type=int, default=10000, help="sequences for each target")
    parser.add_argument("--length", type=int, default=2, help="instructions in a sequence")
    args = parser.parse_args()
    llvms = [Llvm(target, args.llvm) for target in args.targets]
    sys.exit(sum(compare(args.isaloom, llvm, args.count, args.length) for llvm in llvms) > 0)


if __name__ == "__main__":
    main()
