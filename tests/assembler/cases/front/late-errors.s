// args: -t gfx942 --raw
s_branch far         // error:
.byte big            // error: does not fit in 8 bits
.long circle         // error: defined by itself
.zero 0x40000
far:
big = 999
circle = ring + 1
ring = circle
