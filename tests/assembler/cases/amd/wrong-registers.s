// args: -t gfx942 --raw
// What a remembered path can't take is refused as it is in a first line.
v_add_f64 v[0:1], v[2:3], s[4:5]
v_add_f64 v[2:3], v[4:5], s[6:7]
v_add_f64 v[1:2], v[4:5], s[6:7]      // error: must start at a multiple of 2
v_add_f64 v[2:4], v[4:5], s[6:7]      // error: wrong length, and must end at 3
v_add_f64 v[2:3], v[4:5], s[102:103]  // error: found `s[102:103]`
v_add_f32 v[2:3], v4, v6              // error: wrong length, and must end at 2
ds_write2_b32 v0, a1, v2              // error: `v2` does not go with an earlier part
v_mov_b32 v1, m0
v_mov_b32 v2, m0
v_mov_b32 v3, m1                      // error: m1
