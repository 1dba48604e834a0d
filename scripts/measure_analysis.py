#!/usr/bin/env python3
"""Measures the analyses, on compiled kernels (cubins, or AMD code objects) and on generated code.

waits   removes one wait at a time, and counts the removals that `check` finds.
live    compares the live R registers of SASS with the life ranges that nvdisasm prints.
growth  times each command on generated functions of 2k, 20k and 200k instructions.
"""

import argparse
import json
import random
import re
import resource
import struct
import subprocess
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import product, zip_longest
from pathlib import Path

SASS_WAIT_BIT = 116
SASS_NOP = 0x7918
SASS_CONTROL = ((1 << 17) - 1) << 105
S_NOP = bytes.fromhex("000080bf")
AMD_WAIT = re.compile(r"s_waitcnt(_[a-z]+cnt)? |s_wait_[a-z_]+cnt ")


@dataclass(frozen=True)
class Removal:
    """New bytes for one instruction, and what to call it if `check` stays silent."""

    function: str
    file_offset: int
    replacement: bytes
    description: str


def output(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def section_shifts(elf: bytes) -> dict[str, int]:
    """What to add to an address in each section to get its offset in the file."""
    (table,), (size, count, names) = (
        struct.unpack_from("<Q", elf, 40),
        struct.unpack_from("<3H", elf, 58),
    )
    headers = [struct.unpack_from("<2I4Q", elf, table + index * size) for index in range(count)]
    shifts = {}
    for name, _, _, address, offset, _ in headers:
        start = headers[names][4] + name
        shifts[elf[start : elf.index(0, start)].decode()] = offset - address
    return shifts


def sass_removals(text: str, mnemonic: str, word: int) -> list[tuple[int, str]]:
    bits = [1 << SASS_WAIT_BIT + barrier for barrier in range(6)]
    found = [(word & ~bit, f"barrier on {mnemonic}") for bit in bits if word & bit]
    if mnemonic == "DEPBAR":
        found.append((word & SASS_CONTROL | SASS_NOP, text.partition("] ")[2].partition(" ")[0]))
    return found


def removals(isaloom: str, path: Path) -> list[Removal]:
    shifts = section_shifts(path.read_bytes())
    lines = output(isaloom, "dis", "--format", "json", path).splitlines()
    found = []
    for index, line in enumerate(lines):
        if '"text":"s_wait' not in line and not re.search(r'"text":"\[B-*\d|DEPBAR', line):
            continue
        record = json.loads(line)
        section, text = record["section"], record["text"]
        offset = record["address"] + shifts[section]
        if text.startswith("["):
            word = int.from_bytes(bytes.fromhex(record["bytes"]), "little")
            kernel = section.removeprefix(".text.")
            for new, description in sass_removals(text, record["mnemonic"], word):
                found.append(Removal(kernel, offset, new.to_bytes(16, "little"), description))
        elif AMD_WAIT.match(text):
            wait = re.sub(r"\(\d+\)| 0x\w+|, ", "", text)
            following = json.loads(lines[index + 1])["mnemonic"]
            found.append(Removal(record["function"], offset, S_NOP, f"{wait} before {following}"))
    return found


def findings(isaloom: str, path: Path, functions: list[str]) -> set[tuple[str, str, int, str]]:
    only = [f"--kernel={function}" for function in functions]
    report = output(isaloom, "check", "--format", "json", path, *only)
    records = map(json.loads, report.splitlines())
    return {(r["function"], r["severity"], r["consumer"]["address"], r["fix"]) for r in records}


def measure_waits(isaloom: str, path: Path, sample: int, seed: int, tally: Counter[str]) -> None:
    candidates, original = removals(isaloom, path), path.read_bytes()
    by_function = defaultdict(list)
    for removal in random.Random(seed).sample(candidates, min(sample, len(candidates))):
        by_function[removal.function].append(removal)
    before = findings(isaloom, path, list(by_function))
    # Functions are checked apart, so one run can try a removal in each of them.
    for batch in zip_longest(*by_function.values()):
        edited, chosen = bytearray(original), [removal for removal in batch if removal]
        for removal in chosen:
            end = removal.file_offset + len(removal.replacement)
            edited[removal.file_offset : end] = removal.replacement
        with tempfile.NamedTemporaryFile() as file:
            file.write(edited)
            file.flush()
            after = findings(isaloom, Path(file.name), [removal.function for removal in chosen])
        flagged = {found[:2] for found in after - before}
        for removal in chosen:
            if (removal.function, "error") in flagged:
                tally["found"] += 1
            elif (removal.function, "warning") in flagged:
                tally["warned of"] += 1
            else:
                tally[f"missed: {removal.description}"] += 1


LiveSets = dict[str, dict[int, frozenset[int]]]


def vendor_chart(listing: str) -> dict[str, dict[int, str]]:
    """The first chart beside each function, with a column for each register from R0 on."""
    rows: dict[str, dict[int, str]] = defaultdict(dict)
    section, first = "", 0
    for line in listing.splitlines():
        if match := re.match(r"\s*\.section\s+([^,]+)", line):
            section = match[1]
        code, _, charts = line.partition("// |")
        chart = charts.partition("|")[0]
        if "#" in chart:
            first = chart.index("#") + 2
        elif chart and (match := re.match(r"\s*/\*([0-9a-f]+)\*/", code)):
            rows[section][int(match[1], 16)] = chart[first:]
    return rows


def marked(row: str, marks: str = ":^vx") -> frozenset[int]:
    """The registers that are live across an instruction, written, read, or both."""
    return frozenset(number for number, mark in enumerate(row) if mark in marks)


def with_lost_values(rows: dict[int, str], ours: dict[int, frozenset[int]]) -> int:
    """Counts the instructions at which we hold a value that the chart drops as soon as it is made.

    A compiler leaves out an instruction whose results are never read, so there the chart is wrong.
    """
    count, lost = 0, frozenset[int]()
    for address in sorted(rows.keys() & ours.keys()):
        lost &= ours[address] - marked(rows[address])
        count += bool(lost)
        written, following = marked(rows[address], "^x"), rows.get(address + 16)
        if (
            following
            and not written & marked(following)
            and written <= ours.get(address + 16, set())
        ):
            lost |= written
    return count


def own_live(listing: str) -> LiveSets:
    """Reads either layout. In the vendor's, an instruction's column is on its second line."""
    live: LiveSets = defaultdict(dict)
    section, address = "", 0
    for line in listing.splitlines():
        if match := re.fullmatch(r"(\w+):", line):
            section = f".text.{match[1]}"
        if match := re.search(r"(?:// 0x|/\*)([0-9a-f]+)(?::|\*/)", line):
            address = int(match[1], 16)
        if "// live" in line:
            runs = re.findall(r"\bR(\d+)(?:-R(\d+))?", line.partition("// live")[2])
            numbers = (n for low, high in runs for n in range(int(low), int(high or low) + 1))
            live[section][address] = frozenset(numbers)
    return live


def measure_live(isaloom: str, path: Path, tally: Counter[str]) -> None:
    chart = output("nvdisasm", "-c", "-plr", "-lrm", "narrow", path)
    theirs, parts = vendor_chart(chart), re.split(r"\.section\s+([^,\s]+)", chart)
    calls = {name for name, code in zip(parts[1::2], parts[2::2], strict=True) if "CALL." in code}
    for syntax in ("exact", "vendor"):
        listing = output(isaloom, "dis", "--live", "--syntax", syntax, path)
        for section, ours in own_live(listing).items():
            group = f"{syntax}, {'with' if section in calls else 'without'} calls"
            for address in ours.keys() & theirs[section].keys():
                live = marked(theirs[section][address])
                tally[f"{group}: instructions"] += 1
                tally[f"{group}: the same"] += ours[address] == live
                tally[f"{group}: all of theirs"] += ours[address] >= live
            tally[f"{group}: they lose a value"] += with_lost_values(theirs[section], ours)


def sass_access(rng: random.Random) -> str:
    result, source = (2 * rng.randrange(2, 120) for _ in range(2))
    read, write = (rng.choice("-012345") for _ in range(2))
    guard = rng.choice(["", "@P{} ", "@!P{} "]).format(rng.randrange(6))
    accesses = [
        f"LDS R{result}, [R{source}]",
        f"LDG.E R{result}, desc[UR4][R{source}.64]",
        f"MUFU.RCP R{result}, R{source}",
        f"STS [R{source}], R{result + 1}",
    ]
    return f"[B------:R{read}:W{write}:-:S01] {guard}{rng.choice(accesses)} ;"


def amd_access(rng: random.Random) -> str:
    result, source = (2 * rng.randrange(2, 120) for _ in range(2))
    accesses = [
        f"global_load_dword v{result}, v[{source}:{source + 1}], off",
        f"ds_read_b32 v{result}, v{source}",
        f"s_load_dword s{rng.randrange(4, 100)}, s[0:1], 0x0",
        f"ds_write_b32 v{source}, v{result + 1}",
    ]
    return rng.choice(accesses)


def sass_wait(rng: random.Random) -> str:
    barriers = "".join(rng.choice([barrier, "-"]) for barrier in "012345")
    return f"[B{barriers}:R-:W-:-:S01] NOP ;"


def amd_wait(rng: random.Random) -> str:
    return f"s_waitcnt vmcnt({rng.randrange(4)}) lgkmcnt({rng.randrange(4)})"


# For each target: an access, a wait, a branch, and the end.
SPELLINGS = {
    "sm_90a": (
        sass_access,
        sass_wait,
        "[B------:R-:W-:-:S05] @P0 BRA {} ;",
        "[B------:R-:W-:-:S05] EXIT ;",
    ),
    "gfx942": (amd_access, amd_wait, "s_cbranch_scc0 {}", "s_endpgm"),
}
# The share of blocks that end with a wait, and with a branch up to 20 blocks either way.
SHAPES = [(1, 1), (0.1, 1), (0, 1), (0, 0)]


def generated(target: str, shape: tuple[float, float], size: int, rng: random.Random) -> str:
    """Blocks of ten instructions."""
    access, wait, branch, end = SPELLINGS[target]
    lines, blocks = [], size // 10
    for block in range(blocks):
        near = rng.randrange(max(block - 20, 0), min(block + 20, blocks))
        ends = zip([wait(rng), branch.format(f"at{near}")], shape, strict=True)
        tail = [line for line, share in ends if rng.random() < share]
        lines += [f"at{block}:", *(access(rng) for _ in range(10 - len(tail))), *tail]
    return "\n".join([*lines, end])


def cpu_seconds(*command: str | Path) -> float:
    def so_far() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = so_far()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False)
    return so_far() - start


def measure_growth(isaloom: str, seed: int, folder: Path) -> None:
    source, code = folder / "code.s", folder / "code"
    for target, shape, size in product(SPELLINGS, SHAPES, [2_000, 20_000, 200_000]):
        source.write_text(generated(target, shape, size, random.Random(seed)))
        raw = ["--raw", "-t", target]
        subprocess.run([isaloom, "asm", "--allow", "all", *raw, source, "-o", code], check=True)
        commands = [["check"], ["cfg"], ["stats"], ["dis", "--live"], ["diff", str(code)]]
        times = (f"{name[0]} {cpu_seconds(isaloom, *name, code, *raw):.3f}" for name in commands)
        assemble = [isaloom, "asm", "--fix", *raw, str(source), "-o", str(folder / "fixed")]
        fixing = cpu_seconds(*assemble)
        source.write_text(re.sub(r"\[B[^]]*] ", "", source.read_text()))
        scheduling = f"unscheduled {cpu_seconds(*assemble):.3f}" * target.startswith("sm_")
        label = f"{target}  waits {shape[0]:4.0%}  branches {shape[1]:4.0%} {size:7}"
        print(label, *times, f"asm --fix {fixing:.3f}", scheduling, sep="  ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["waits", "live", "growth"])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--isaloom", default="isaloom")
    parser.add_argument("--sample", type=int, default=40, help="waits to remove from each file")
    parser.add_argument("--seed", type=int, default=0, help="picks the waits, or the code")
    args = parser.parse_intermixed_args()
    if args.what == "growth":
        with tempfile.TemporaryDirectory() as folder:
            measure_growth(args.isaloom, args.seed, Path(folder))
    elif not args.files:
        parser.error(f"{args.what} needs files")
    tally: Counter[str] = Counter()
    for path in args.files:
        if args.what == "waits":
            measure_waits(args.isaloom, path, args.sample, args.seed, tally)
        else:
            measure_live(args.isaloom, path, tally)
    for name, count in tally.most_common() if args.what == "waits" else sorted(tally.items()):
        print(f"{count:8}  {name}")
    if args.what == "waits":
        print(f"{tally.total():8}  removed")


if __name__ == "__main__":
    main()
