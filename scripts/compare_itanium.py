#!/usr/bin/env python3
"""Assembles Itanium sources with isaloom and with GNU as, and compares the objects.

The two may fill bundles in different ways. So a place in code counts as the number of instructions before it, fillers
left out. Instructions, relocations, symbols, data and unwind records must then be the same.
"""

import argparse
import bisect
import collections
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

SLOT = re.compile(r" *([0-9a-f]+):\t(?:\[\S+\])? *(.*?)(;;)?$")
RELOCATION = re.compile(r"([0-9a-f]{16}) (\S+) +(.*?)([+-]0x[0-9a-f]+)?$")
FILLER = re.compile(r"nop\.\w 0x0$")
TARGET = re.compile(r"\b([0-9a-f]+) <[^>]*>")
# An assembler chooses the unit of these, unless the source does.
UNIT = re.compile(r"\b(break|chk\.s|hint|mov|nop)\.[mifbx] ")
# Unwind tables are compared by their meaning, and debug information not at all.
NO_DATA = (".IA_64.unwind", ".debug_", ".group")


def gnu(tool: str, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
    command = [f"ia64-linux-gnu-{tool}", *arguments]
    return subprocess.run(command, capture_output=True, errors="replace", check=False)


def parts(text: str, heading: str) -> Iterator[tuple[str, list[str]]]:
    """The lines under each heading, with the name that the heading holds."""
    pieces = re.split(heading, text)[1:]
    for name, body in zip(pieces[::2], pieces[1::2], strict=True):
        yield name, body.splitlines()


def slot_at(address: int, step: int) -> int:
    """Counts slots, for an address in which those of a bundle are `step` apart."""
    return address // 16 * 3 + address % 16 // step


class Object:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.slots: dict[str, list[int]] = {}
        self.texts: dict[str, list[str]] = {}
        listing = gnu("objdump", "-dz", "--no-show-raw-insn", path).stdout
        for name, lines in parts(listing, r"Disassembly of section (.*):"):
            found = [row for row in map(SLOT.match, lines) if row and not FILLER.search(row[2])]
            self.slots[name] = [slot_at(int(row[1], 16), 6) for row in found]
            self.texts[name] = [UNIT.sub(r"\1 ", row[2]) for row in found]
        found_relocations = parts(gnu("objdump", "-r", path).stdout, r"RECORDS FOR \[(.*)\]:")
        self.relocated = [
            (name, row)
            for name, lines in found_relocations
            for row in map(RELOCATION.match, lines)
            if row
        ]

    def count(self, section: str, slot: int) -> int:
        return bisect.bisect_left(self.slots.get(section, []), slot)

    def place(self, section: str, address: int) -> int:
        return self.count(section, slot_at(address, 1)) if section in self.slots else address

    def instructions(self) -> Sequence[object]:
        linked = {(name, self.place(name, int(row[1], 16))) for name, row in self.relocated}

        def spell(name: str, index: int, text: str) -> str:
            def target(found: re.Match[str]) -> str:
                return "" if (name, index) in linked else f"#{self.place(name, int(found[1], 16))}"

            return f"{name} {index}: {TARGET.sub(target, text)}"

        sections = sorted(self.texts.items())
        return [spell(name, *line) for name, texts in sections for line in enumerate(texts)]

    def relocations(self) -> Sequence[object]:
        return sorted(
            (name, self.place(name, int(row[1], 16)), row[2], row[3], self.addend(row))
            for name, row in self.relocated
            if not name.startswith(NO_DATA)
        )

    def addend(self, relocation: re.Match[str]) -> int:
        return self.place(relocation[3], int(relocation[4] or "0", 16))

    def symbols(self) -> Sequence[object]:
        rows = re.findall(
            r"(?m)^(\w{16}) (g.|.w).{5} (?!\*UND)(\S+)\t\w+ (.*)",
            gnu("objdump", "-t", self.path).stdout,
        )
        return sorted((name, *how, self.place(how[1], int(at, 16))) for at, *how, name in rows)

    def data(self) -> Sequence[object]:
        sections = parts(gnu("objdump", "-s", self.path).stdout, r"Contents of section (.*):")
        return sorted(
            (name, line)
            for name, lines in sections
            for line in lines
            if name not in self.slots and not name.startswith(NO_DATA)
        )

    def unwind(self) -> Sequence[object]:
        entries = collections.defaultdict(list)
        for name, row in self.relocated:
            if name.startswith(".IA_64.unwind") and "_info" not in name:
                entries[name].append(row)
        records: list[object] = []
        tables = parts(gnu("readelf", "-Wu", self.path).stdout, r"Unwind section '(.*?)'.*")
        for name, lines in sorted(tables):
            for at, (_, own) in enumerate(parts("\n".join(lines), r"(<.*>): \[.*")):
                start, end, _ = entries[name][3 * at : 3 * at + 3]
                records.append((start[3], self.addend(start), self.addend(end)))
                records += self.records(start[3], slot_at(int(start[4] or "0", 16), 1), own)
        return records

    def records(self, section: str, end: int, lines: list[str]) -> Iterator[str]:
        """Unwind records, with instruction counts for slots and without the formats that numbers decide."""
        start = end
        # The zeros that pad the records read as empty prologues.
        for line in (line for line in lines if "prologue(rlen=0)" not in line):
            if region := re.search(r"rlen=(\d+)", line):
                start, end = end, end + int(region[1])
                line = line.replace(region[0], f"end={self.count(section, end)}")
            if time := re.search(r"\bt=(\d+)", line):
                # An epilogue counts back from its region's last slot.
                slot = end - 1 - int(time[1]) if "epilogue" in line else start + int(time[1])
                line = line.replace(time[0], f"t={self.count(section, slot)}")
            if mask := re.search(r"imask=\[(.*)\]", line):
                kinds = enumerate(mask[1].replace(",", ""), start)
                line = str([(kind, self.count(section, at)) for at, kind in kinds if kind != "-"])
            if line := re.sub(r"^\s*(\w\d+:)?|, len=\d+ bytes", "", line):
                yield line


def compare(isaloom: str, source: Path, scratch: Path) -> tuple[str, str]:
    """The verdict, and the first difference."""
    ours, theirs = scratch / "ours.o", scratch / "theirs.o"
    if gnu("as", source, "-o", theirs).returncode:
        return "refused by GNU as", ""
    command: list[str | Path] = [isaloom, "asm", "-t", "ia64", source, "-o", ours]
    made = subprocess.run(command, capture_output=True, errors="replace", check=False)
    if made.returncode:
        return "refused", next(line for line in made.stderr.splitlines() if "error" in line)
    objects = Object(ours), Object(theirs)
    for view in Object.instructions, Object.relocations, Object.symbols, Object.data, Object.unwind:
        pairs = zip(*([*view(each), "nothing"] for each in objects), strict=False)
        if differences := [f"{own}, not {other}" for own, other in pairs if own != other]:
            return f"other {view.__name__}", differences[0]
    return "the same", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path, help="already preprocessed")
    parser.add_argument("--isaloom", default="target/release/isaloom")
    arguments = parser.parse_args()
    verdicts = collections.Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        for source in arguments.sources:
            verdict, difference = compare(arguments.isaloom, source, Path(scratch))
            verdicts[verdict] += 1
            if difference:
                print(f"{source}: {verdict}: {difference}")
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    return int(bool(verdicts.keys() - {"the same", "refused by GNU as"}))


if __name__ == "__main__":
    sys.exit(main())
