// args: -t gfx942 --raw
.byte 256            // error: does not fit in 8 bits
.bite 1              // error: unknown directive `.bite`
a:
a:                   // error: `a` is already defined
.byte 1 / 0          // error: division by zero
.byte (1             // error: expected `)`
s_branch nowhere     // error: `nowhere` is not defined
.rept later          // error: `later` must be defined before this line
.endr
.include "absent"    // error: cannot find the file
.endif               // error: no `.if` is open
.ascii "open         // error: never closed
v_mov_b32 v0         // error:
.if 1                // error: has no `.endif`
