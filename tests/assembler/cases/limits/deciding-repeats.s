// args: -t gfx942 --raw
.rept 100000         // error: past the limit of 4 GiB
.if 1
.zero 1 << 20
.endif
.endr
