// args: -t gfx942 --raw
.rept 300000         // error: past the limit of 250,000 times
.incbin "includes.s"
.endr
