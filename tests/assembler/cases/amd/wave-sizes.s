// args: --raw
.amdgcn_target "amdgcn-amd-amdhsa--gfx1100"
v_cmp_eq_u32 vcc_lo, 0, v0              // = 8000947c
v_cmp_eq_u32 vcc, 0, v0                 // = 8000947c
.byte .amdgcn.gfx_generation_number     // = 0b
