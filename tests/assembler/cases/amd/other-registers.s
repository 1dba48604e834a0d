// args: -t gfx942 --raw --allow all
// From the third line of a shape on, the parser fills in the path of the second. The bytes are llvm-mc's.
v_add_f64 v[0:1], v[2:3], s[4:5]             // = 000080d202090000
v_add_f64 v[2:3], v[4:5], s[6:7]             // = 020080d2040d0000
v_add_f64 v[254:255], v[10:11], s[100:101]   // = fe0080d20ac90000
v_add_f64 v[010:011], v[2:3], s[4:5]         // = 080080d202090000
v_mov_b32 v1, m0                             // = 7c02027e
v_mov_b32 v2, m0                             // = 7c02047e
v_mov_b32 v3, m0                             // = 7c02067e
v_mov_b32 v1, s1                             // = 0102027e
v_mov_b32 v2, s2                             // = 0202047e
v_mov_b32 v255, s101                         // = 6502fe7f
