// args: -t gfx942 --raw
round = 0
.rept 10000
.if round == 0
.rept 20000
.endr
.endif
round = round + 1
.endr
.section .comment
.rept 1000
.org 40 << 20
.endr
.text
.byte 1              // = 01
