// args: -t gfx942 --raw --base 0x100
.section .rodata, "a", @progbits
.p2align 3
table: .byte 7
.text
.long table          // = 10010000
.pushsection .comment
.byte 9
.popsection
s_mov_b32 s0, table@rel32@lo+4  // = ff0080be 0c000000
// The data follows the code.   // = 00000000 07
