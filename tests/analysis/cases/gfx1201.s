// Each kind of load has its own counter.
s_load_b32 s4, s[0:1], 0
ds_load_b32 v1, v0
s_wait_dscnt 0
v_add_f32 v0, s4, v1  // finds: s_wait_kmcnt 0

// One instruction waits for two.
global_load_b32 v1, v[4:5], off
global_load_b32 v2, v[4:5], off
ds_load_b32 v3, v0
s_wait_loadcnt_dscnt 0x100
v_add_f32 v0, v1, v3
v_mov_b32 v0, v2  // finds: s_wait_loadcnt 0
