// Eight passes here, where CDNA3 takes four.
v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]
s_nop 7
v_accvgpr_read_b32 v4, a0  // finds: needs 11

// A double-precision result reaches memory later.
v_mfma_f64_16x16x4f64 v[8:15], v[0:1], v[2:3], v[8:15]
s_nop 7
s_nop 7
ds_write_b32 v0, v8  // finds: needs 18
