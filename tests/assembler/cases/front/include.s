// args: -t gfx942 --raw -I parts
.include "tile.inc"
.byte TILE           // = 10
