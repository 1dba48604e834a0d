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

// Here loads may write their registers out of order.
global_load_b32 v1, v[4:5], off
global_load_b32 v1, v[6:7], off  // finds: v1 is overwritten

// A barrier in two halves, with its fence after both.
ds_store_b32 v0, v1
global_store_b32 v[4:5], v6, off
s_wait_dscnt 0
s_barrier_signal -1  // finds: s_wait_storecnt 0
s_barrier_wait -1
global_inv scope:SCOPE_SE
