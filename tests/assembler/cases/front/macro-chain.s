// args: -t gfx942 --raw
.macro inner x
  .byte \x           // error: 300 does not fit
.endm
.macro outer x
  inner \x*3         // note: in macro `inner`
.endm
outer 100            // note: in macro `outer`
outer 1, 2           // error: macro `outer` takes 1
