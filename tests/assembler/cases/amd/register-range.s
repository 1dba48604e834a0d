// args: -t gfx942 --raw
base = 2
v_add_f32 v0, v1, v256          // error: operand 3 of `v_add_f32`: found `v256`, expected `v<0..255>`
v_mov_b32 v[base + 1], ttmp20   // error: operand 2 of `v_mov_b32`: found `ttmp20`
s_mov_b32 s0, TILE2             // error: `TILE2` is not defined
v_mov_b32 v0, v300
v300 = 7
