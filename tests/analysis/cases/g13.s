// Each load is in one of two groups.
device_load 0, i32, x, r3, u0_u1, r2, unsigned
device_load 1, i32, x, r4, u0_u1, r2, unsigned
wait 0
mov r5, r3
iadd r5, r5, r4  // finds: `wait 1`

// Half of a register is enough.
device_load 0, i32, x, r3, u0_u1, r2, unsigned
mov_imm r3h, 0  // finds: r3h is overwritten
