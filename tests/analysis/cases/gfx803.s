// The limit of LDS takes effect in time.
s_mov_b32 m0, -1
ds_write_b32 v0, v1

// The range of GDS does not.
s_mov_b32 m0, s0
ds_write_b32 v0, v1 gds  // finds: needs 1

// What comes straight from LDS does not take the constant bus, but a flag does.
v_add_f32_e64 v0, src_lds_direct, s0
v_cmp_eq_u64_e64 s[0:1], src_vccz, vcc  // finds: constant bus
