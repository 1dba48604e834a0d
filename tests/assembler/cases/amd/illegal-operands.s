// args: -t gfx908 --raw
// The encoding holds each of these, and llvm-mc refuses it.
v_readlane_b32 m0, v1, s0           // error: a lane cannot be read into m0
v_readfirstlane_b32 m0, v1          // error: a lane cannot be read into m0
v_writelane_b32 v1, m0, s0          // error: the constant bus carries 1
v_writelane_b32 v1, s0, m0
v_accvgpr_write_b32 a0, s0          // error: a vector register or a constant
v_cmp_le_i32_sdwa vcc, src_vccz, sext(src_vccz)
v_cmp_gt_u32 src_scc, v1, s0
v_add_f32 v0, src_vccz, vcc_lo      // error: the constant bus carries 1
v_add_f32 v0, xnack_mask_lo, s0     // error: the constant bus carries 1
s_cbranch_g_fork 65, s[0:1]         // error: cannot be a literal
