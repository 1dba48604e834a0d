// args: -t gfx942 --raw
.pushsection .text.inner
    v_mov_b32 v9, 0
.popsection
    .long .amdgcn.next_free_vgpr    // = 0a000000 8002127e
