// args: -t gfx942 --raw
// A line that has been seen still obeys what comes before it.
    s_nop 1             // = 010080bf
skip: .if 0
    s_nop 1
.endif
.macro s_nop count
    .byte \count
.endm
    s_nop 1             // = 01
.purgem s_nop
    s_nop 1             // = 010080bf
done: .end
    s_nop 1
