// The limit of LDS takes effect in time.
s_mov_b32 m0, -1
ds_write_b32 v0, v1

// The range of GDS does not.
s_mov_b32 m0, s0
ds_write_b32 v0, v1 gds  // finds: needs 1
