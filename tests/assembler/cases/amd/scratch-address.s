// args: -t gfx1010 --raw
scratch_load_dword v0, off, off     // error: needs a register in a scratch address
v_readlane_b32 s0, v1, 65           // error: cannot be a literal
