"""Has a kernel count the threads that enter each block: count_blocks.py FILE KERNEL OUTPUT"""

import sys
from pathlib import Path

import isaloom

code = isaloom.open(sys.argv[1])[0]
kernel = next(function for function in code.functions if function.name == sys.argv[2])
editor = code.edit(fix=True)
counts = editor.add_parameter(kernel, "counts", 8)
if code.target.startswith("sm_"):
    r, one = editor.reserve_registers(kernel, "R", 2), editor.reserve_registers(kernel, "R")
    setup = f"LDC.64 R{r}, {counts}\nMOV R{one}, 1"
    count = f"ATOMG.E.ADD.STRONG.GPU PT, RZ, [R{r}+{{offset}}], R{one}"
else:  # gfx900 to gfx1036
    s, v = editor.reserve_registers(kernel, "s", 2), editor.reserve_registers(kernel, "v", 2)
    setup = f"s_load_dwordx2 s[{s}:{s + 1}], {counts}"
    count = f"v_mov_b32 v{v}, {{offset}}\nv_mov_b32 v{v + 1}, 1\n"
    count += f"global_atomic_add v{v}, v{v + 1}, s[{s}:{s + 1}]"

editor.insert(kernel, kernel.address, setup)
for number, address in enumerate(editor.blocks(kernel)):
    editor.insert(kernel, address, count.format(offset=4 * number))
    print(f"counts[{number}] is for {address:#x}")
Path(sys.argv[3]).write_bytes(editor.save())
