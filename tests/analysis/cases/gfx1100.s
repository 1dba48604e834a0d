// Stores have their own counter, so they don't push a load along.
global_load_b32 v1, v[4:5], off
global_store_b32 v[4:5], v6, off
s_waitcnt vmcnt(1)
v_mov_b32 v0, v1  // finds: vmcnt(0)

// A wait for one counter, and no wait states.
ds_load_b32 v1, v0
s_waitcnt_lgkmcnt null, 0
v_readfirstlane_b32 s4, v1
global_load_b32 v1, v0, s[4:5]
