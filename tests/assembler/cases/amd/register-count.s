// args: -t gfx942 --raw
global_load_dwordx4 v[4:7], v0, s[10:11]             // = 00805cdc 00000a04
.long .amdgcn.next_free_vgpr, .amdgcn.next_free_sgpr // = 08000000 0c000000
