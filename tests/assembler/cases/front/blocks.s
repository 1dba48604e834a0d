// args: -t gfx942 --raw
i = 0
.rept 3
  .if i == 0
    .byte 0xa0
  .elseif i == 1
    .ifdef missing
      .error "not reached"
    .else
      .byte 0xa1
    .endif
  .else
    .byte 0xa2
  .endif
  i = i + 1
.endr              // = a0 a1 a2
.rept 0
  nonsense
.endr
.irp n, 1, 2
  .irpc d, 34
    .byte \n\d
  .endr
.endr              // = 0d 0e 17 18
.IFC a, a
  .BYTE 1          // = 01
.ENDIF
.end
nonsense
