// Each thread reads a number, and writes back how many Collatz steps take it to 1.
// u0_u1 holds the buffer's address. This has never been run on a GPU.

    get_sr r2, sr80
    device_load 0, i32, x, r3, u0_u1, r2, unsigned
    mov_imm r4, 0
    wait 0
    if_icmp r0l, ugt, r3, 1, 1
    push_exec r0l, 2
again:
    and r5, r3, 1
    if_icmp r0l, ueq, r5.discard, 0, 1
    bfeil r3, 0, r3.discard, 1
    else_fcmp r0l, eq, 0.0, 0.0, 1
    imadd r3, r3.discard, 3, 1
    pop_exec r0l, 1
    iadd r4, r4.discard, 1
    while_icmp r0l, ugt, r3, 1, 2
    jmp_exec_any again
    pop_exec r0l, 2
    pop_exec r0l, 1
    device_store 0, i32, x, r4, u0_u1, r2, unsigned, 0
    stop
