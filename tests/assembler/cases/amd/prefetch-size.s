// args: -t gfx1100 --raw
start:
.byte instprefsize(end - start)               // = 01
.byte instprefsize(128), instprefsize(129)    // = 01 02
.byte instprefsize(14952)                     // = 3f
end:
