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

// A barrier does not wait for a store to LDS.
ds_store_b32 v0, v1
s_barrier  // finds: lgkmcnt(0)

// A pipeline leaves its newest store pending, and a load may be.
ds_store_b32 v0, v1
ds_store_b32 v0, v1 offset:256
s_waitcnt lgkmcnt(1)
ds_load_b32 v2, v0
s_barrier

// Offsets may suggest that the waves read another buffer until the next barrier.
ds_store_b32 v0, v1 offset:512
s_barrier  // warns: another buffer
ds_load_b32 v2, v3 offset:16384
s_waitcnt lgkmcnt(0)
s_barrier

// Here they don't.
ds_store_b32 v0, v1 offset:512
s_barrier  // finds: lgkmcnt(0)
ds_load_b32 v2, v3 offset:16384
ds_load_b32 v4, v3 offset:1024
s_waitcnt lgkmcnt(0)
s_barrier

// A fence shows that a barrier is to order loads from LDS too.
ds_load_b32 v2, v0
s_barrier  // finds: a load from LDS
buffer_gl0_inv

// Global memory counts only where a fence shows that the barrier is to order it.
global_store_b32 v[4:5], v6, off
s_barrier
global_store_b32 v[4:5], v6, off
s_barrier  // finds: s_waitcnt_vscnt null, 0
buffer_gl0_inv

// A function finishes its loads before it returns.
global_load_b32 v0, v[4:5], off
s_setpc_b64 s[30:31]  // finds: v0 is left to the caller

// Loads write their registers in order.
global_load_b32 v1, v[4:5], off
global_load_b32 v1, v[6:7], off
