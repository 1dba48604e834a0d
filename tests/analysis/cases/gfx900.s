// Loads and stores finish in order.
global_load_dword v1, v[4:5], off
global_load_dword v2, v[4:5], off
global_store_dword v[4:5], v6, off  // warns: page fault
s_waitcnt vmcnt(2)
v_mov_b32 v0, v1
v_add_f32 v0, v0, v2  // finds: s_waitcnt vmcnt(1)

// Scalar loads don't, so only a wait for all of them helps.
s_load_dword s4, s[0:1], 0
s_load_dword s5, s[0:1], 4
s_waitcnt lgkmcnt(1)
s_mov_b32 s6, s4  // finds: s_waitcnt lgkmcnt(0)

// Nor does a scalar load push an LDS load along.
ds_read_b32 v1, v0
s_load_dword s4, s[0:1], 0
s_waitcnt lgkmcnt(1)
v_mov_b32 v1, 0  // finds: v1 is overwritten

// A flat load raises both counters.
flat_load_dword v1, v[4:5]
s_waitcnt vmcnt(0)
v_mov_b32 v0, v1  // finds: lgkmcnt(0)

// Two loads may fill the halves of a register.
global_load_short_d16 v1, v[4:5], off
global_load_short_d16_hi v1, v[4:5], off  // warns: page fault
s_waitcnt vmcnt(0)
v_mov_b32 v0, v1

// The path with the fewest later loads decides.
global_load_dword v1, v[4:5], off
s_cbranch_scc0 join
global_load_dword v2, v[4:5], off
join:
s_waitcnt vmcnt(1)
v_mov_b32 v0, v1  // finds: vmcnt(0)

// A branch to a literal.
s_branch 1  // finds: middle of an instruction
s_mov_b32 s0, 0x12345678
s_endpgm

// Wait states after a vector instruction writes a scalar register.
v_readfirstlane_b32 s4, v0
s_nop 2
global_load_dword v1, v0, s[4:5]  // finds: `s_nop 1`
v_cmp_eq_u32 vcc, 0, v0
v_div_fmas_f32 v2, v3, v4, v5  // finds: needs 4
v_readfirstlane_b32 s6, v0
v_readlane_b32 s7, v2, s6  // finds: select a lane

// DPP, M0, hardware registers and wide stores.
v_mov_b32 v1, 0
s_nop 0
v_mov_b32_dpp v2, v1 row_shr:1  // finds: through DPP
s_mov_b32 m0, 0
s_movrels_b32 s0, s1  // finds: m0 is used
s_setreg_b32 hwreg(HW_REG_MODE), s0
s_getreg_b32 s1, hwreg(HW_REG_MODE)  // finds: hardware register
global_store_dwordx4 v[4:5], v[8:11], off
v_mov_b32 v9, 0  // finds: v9 is overwritten

// Only CDNA3 needs these apart.
v_rcp_f32 v1, v0
v_mov_b32 v2, v1

// On this chip, LLVM leaves no load pending at a barrier.
ds_read_b32 v2, v0
s_barrier  // warns: a load from LDS

// In bare code, the zeros between two functions are no instructions.
s_endpgm
.zero 8
s_nop 0
