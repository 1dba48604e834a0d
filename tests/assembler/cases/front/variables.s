// args: -t gfx942 --raw --defsym TILE=2*4
base = 4
v_mov_b32 v[base + 1], TILE               // = 88020a7e
v_mov_b32 v[base + 1], TILE               // = 88020a7e
.set base, base + 2
v_mov_b32 v[base + 1], TILE               // = 88020e7e
s_mov_b64 s[base:base+1], 0               // = 800186be
// A later value takes a literal, and is the first one that the symbol gets.
s_mov_b32 s[base], later + base           // = ff0086be 07000000
ds_read_b32 v0, v1 offset:later*8         // = 08006cd8 01000000
base = 0
later = 1
later = 2
// A symbol does not hide the register of its name.
s1: s_mov_b32 s0, s1                      // = 010080be
