// args: -t gfx942 --raw
// A comma before a sign is never taken for one that may be left out.
v_cmp_ge_u32 65, -16, v2            // error: found `-16`
s_add_u32 s0, 0x1234, 0x5678        // error: room for only one
