// args: -t gfx942 --raw
.macro forever
  forever            // error: nested past the limit of 256
.endm
forever
