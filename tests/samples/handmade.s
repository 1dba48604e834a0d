// y[i] = a * x[i] + y[i], for one block of sm_90a.
.target sm_90a
.kernel axpy
.param a, 4
.param x, 8
.param y, 8
index = R0
    S2R index, SR_TID.X
    ULDC.64 UR4, c[0x0][0x208]
    LDC.64 R2, c[0x0][x]
    LDC.64 R4, c[0x0][y]
    LDC R8, c[0x0][a]
    IMAD.WIDE R2, index, 4, R2
    IMAD.WIDE R4, index, 4, R4
    LDG.E R6, desc[UR4][R2.64]
    LDG.E R7, desc[UR4][R4.64]
    FFMA R7, R6, R8, R7
    STG.E desc[UR4][R4.64], R7
    EXIT
.end_kernel
