"""Flips the yield flag of every n-th FFMA in a library: flip_yield.py LIBRARY N OUTPUT"""

import sys
from pathlib import Path

import isaloom

library, every, output = Path(sys.argv[1]).read_bytes(), int(sys.argv[2]), Path(sys.argv[3])
for code in isaloom.load(library):
    if not code.target.startswith("sm_"):
        continue
    editor = code.edit()
    for function in code.functions:
        found = [each for each in function.disassemble() if each.mnemonic == "FFMA"]
        for ffma in found[every - 1 :: every]:
            old = ffma.control
            # A warp that does not yield can stall for 1 to 11 cycles.
            if old is None or not 1 <= old.stall <= 11:
                continue
            # An operand stays in the reuse cache only while its warp does not yield.
            if ".reuse" in ffma.text:
                editor.replace(function, ffma.address, ffma.text.replace(".reuse", ""))
            editor.set_control(
                function,
                ffma.address,
                stall=old.stall,
                yields=not old.yields,
                wait=old.wait,
            )
    library = isaloom.replace(library, code, editor.save())
output.write_bytes(library)
