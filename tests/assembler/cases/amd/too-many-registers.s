// args: -t gfx942 --check
.globl k
k: global_load_dwordx4 v[6:9], v0, s[10:11]  // error: v9 is beyond the 8 registers
  v_accvgpr_write_b32 a9, v0                 // error: a9 is beyond the 8 registers
  s_mov_b32 s20, 0                           // error: s20 is beyond the 10 registers
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 10
  .amdhsa_accum_offset 8
  .amdhsa_next_free_sgpr 8
.end_amdhsa_kernel
