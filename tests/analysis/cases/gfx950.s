// One more wait state than on CDNA3.
v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], v[4:7]
s_nop 6
v_mov_b32 v0, v4  // finds: needs 8

// Swapping lanes of a fresh result.
v_mov_b32 v0, 0
v_permlane32_swap_b32 v0, v1  // finds: needs 2
