#!/usr/bin/env python3
"""Itanium test vectors: seeded random bundles, with the text that GNU objdump gives them.

ia64.py > ia64.tsv          a small set in which every mnemonic and completer appears
ia64.py --all COUNT         that many bundles, unfiltered
"""

import argparse
import random
import re
import subprocess
import tempfile
from collections.abc import Iterator

OBJDUMP = ["ia64-linux-gnu-objdump", "-Dz", "-b", "binary", "-m", "ia64", "-EL"]
# Fields of a slot, as (lowest bit, width). Pseudo-ops need them to be 0, 1 or alike.
FIELDS = [(0, 6), (6, 7), (13, 7), (20, 7), (27, 6), (33, 4)]


def random_slot(rng: random.Random) -> int:
    # The small major opcodes have the most instructions.
    major = rng.choice([0, 0, 1, 4, 5, 6, 7, rng.randrange(16), rng.randrange(16)])
    slot, previous = major << 37, 0
    for low, width in FIELDS:
        previous = rng.choice([0, 0, 1, previous, *(rng.getrandbits(width) for _ in range(5))])
        slot |= previous % (1 << width) << low
    return slot


def random_bundle(rng: random.Random) -> bytes:
    slots = sum(random_slot(rng) << 5 + 41 * index for index in range(3))
    return (slots | rng.randrange(32)).to_bytes(16, "little")


def vectors(count: int, seed: int) -> Iterator[tuple[str, list[str]]]:
    """Yields each bundle as `address: hex`, and the text of its slots."""
    rng = random.Random(seed)
    bundles = [random_bundle(rng) for _ in range(count)]
    with tempfile.NamedTemporaryFile() as file:
        file.write(b"".join(bundles))
        file.flush()
        listing = subprocess.check_output([*OBJDUMP, file.name], text=True)
    texts: list[list[str]] = [[] for _ in bundles]
    for address, text in re.findall(r"^ *(\w+):\t[0-9a-f ]+\t(.*\S)", listing, re.MULTILINE):
        texts[int(address, 16) // 16].append(" ".join(text.split()))
    for index, (bundle, slots) in enumerate(zip(bundles, texts, strict=True)):
        yield f"{16 * index:#x}: {bundle.hex()}", slots


def features(slot: str) -> set[str]:
    """The template, and the mnemonic with each completer and with the shape of its operands."""
    template, rest = (slot[:5], slot[6:]) if slot.startswith("[") else ("", slot)
    name, _, operands = re.sub(r"^\(p\d+\) |;;", "", rest).partition(" ")
    base, *completers = name.split(".")
    shape = re.sub(r"(?<=[ac]r)\.\w+|-?(0x\w+|\d+)", "", operands)
    stem = re.sub(r"\d+$|(?<=ldf)p?[sde]|(?<=stf)[sde]", "", base)
    return {template, base, f"{stem} {shape}", *(f"{stem}.{part}" for part in completers)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", type=int, metavar="COUNT")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    seen: set[str] = set()
    for code, slots in vectors(args.all or 300_000, args.seed):
        found = set().union(*map(features, slots))
        if args.all or not found <= seen:
            print(code, " | ".join(slots), sep="\t")
        seen |= found


if __name__ == "__main__":
    main()
