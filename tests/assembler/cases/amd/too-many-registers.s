// args: -t gfx942
.globl k
k: global_load_dwordx4 v[6:9], v0, s[10:11]
  v_accvgpr_write_b32 a3, v0
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 10  // error: register a3: raise `.amdhsa_next_free_vgpr` to at least 12
  .amdhsa_accum_offset 8     // error: register v9: raise `.amdhsa_accum_offset` to at least 10
  .amdhsa_next_free_sgpr 8   // error: register s11: raise `.amdhsa_next_free_sgpr` to at least 12
.end_amdhsa_kernel
