// args: -t gfx942 --raw
.macro m0
  s_nop 0
.endm
.macro define name, inner
  .macro \name
    \inner
    \inner
    \inner
    \inner
    \inner
    \inner
    \inner
    \inner
    \inner
    \inner
  .endm
.endm
define m1, m0
define m2, m1
define m3, m2
define m4, m3
define m5, m4
define m6, m5
define m7, m6
define m8, m7
define m9, m8
m9                   // error: past the limit of 100 million lines
