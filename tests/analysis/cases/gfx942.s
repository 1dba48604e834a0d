// An accumulator is forwarded to the next instruction, but not to a vector one.
v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], v[4:7]
v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], v[4:7]
s_nop 5
v_mov_b32 v0, v4  // finds: after 6 wait states, and needs 7

// Just enough.
v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], v[4:7]
s_nop 6
v_mov_b32 v0, v4

// A result as a factor, and as a part of an addend.
v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], 0
v_mfma_f32_16x16x16_f16 v[8:11], v[4:5], v[2:3], 0  // finds: as a factor
v_mfma_f32_16x16x16_f16 v[16:19], v[0:1], v[2:3], v[10:13]  // finds: needs 5

// A factor that has just been written, and an addend that is still being read.
v_mov_b32 v0, 0
v_mfma_f32_32x32x8_f16 v[16:31], v[0:1], v[2:3], v[32:47]  // finds: needs 2
v_add_f32 v40, v1, v1  // finds: needs 7

// Wait states are counted along each path.
v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], 0
s_cbranch_scc0 join
s_nop 7
join:
v_mov_b32 v0, v4  // finds: `s_nop 5`

// Nor is a carry or a lane mask forwarded.
v_add_co_u32 v0, vcc, v0, v2
v_addc_co_u32 v1, vcc, v1, v3, vcc  // finds: needs 2
s_nop 1
v_cndmask_b32 v4, v5, v6, vcc

// Results that are not forwarded at once.
v_rcp_f32 v1, v0
v_mov_b32 v2, v1  // finds: needs 1
v_readfirstlane_b32 s0, v2  // finds: one lane
v_add_f32 v3, s0, v0  // finds: needs 2
v_dot4_i32_i8 v4, v0, v1, v4
v_dot4_i32_i8 v4, v0, v1, v4  // warns: after packed math
v_mul_f32 v5, v4, v4  // finds: needs 3
