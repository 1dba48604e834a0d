// args: -t gfx942 --raw
.rept 1000           // error: past the limit of 100 million lines
.rept 1000
.rept 1000
s_nop 0
.endr
.endr
.endr
