// args: -t gfx942 --raw
.include "self-include.s"  // error: nested past the limit of 256
