// args: -t gfx942 --raw
.macro pair a, b=9
  .byte \a, \b
.endm
pair 1, 2        // = 01 02
pair 3           // = 03 09
pair b=5, a=4    // = 04 05
pair 1 + 1 7     // = 02 07
.macro .list first:req, rest:vararg
  .byte \first
  .ifb \rest
    .exitm
  .endif
  .list \rest
.endm
.list 6, 7, 8    // = 06 07 08
.macro spin kind
again\@: s_\kind\()_scc0 again\@
.endm
spin cbranch     // = ffff84bf
spin cbranch     // = ffff84bf
s_endpgm         // = 000081bf
.macro s_endpgm
  .byte 0xee
.endm
s_endpgm         // = ee
.purgem s_endpgm
.altmacro
.macro digits n
  .ascii "\n"
.endm
digits %6*7      // = 3432
