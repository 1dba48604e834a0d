// args: -t gfx1100
  .long k                    // error: not known until the file is loaded
k: s_endpgm
.rodata
.amdhsa_kernel k             // error: must start at a multiple of 256
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel
