// A result is read, and overwritten.
[B------:R-:W2:Y:S15] LDG.E.64 R4, desc[UR4][R2.64] ;
[B------:R-:W3:Y:S15] S2R R8, SR_TID.X ;
[B-1----:R-:W-:Y:S15] FADD R0, R5, R5 ;  // finds: wait for barrier 2
[B--2---:R-:W-:Y:S15] MOV R8, R4 ;       // finds: R8 is overwritten while a write is pending

// A store's sources may be read, but not overwritten.
[B------:R1:W-:Y:S15] STS [R2], R4 ;
[B------:R-:W-:Y:S15] FADD R0, R4, R4 ;
[B------:R-:W-:Y:S15] MOV R4, RZ ;  // finds: wait for barrier 1

// A result that has arrived shows that the sources have been read, but ptxas waits for a read barrier too.
[B------:R-:W2:Y:S15] LDS R4, [R2] ;
[B--2---:R-:W-:Y:S15] MOV R2, R4 ;
[B------:R1:W2:Y:S15] LDS R4, [R2] ;
[B--2---:R-:W-:Y:S15] MOV R2, R4 ;  // warns: wait for barrier 1

// It does not if the result replaces the source.
[B------:R1:W2:Y:S15] LDS R2, [R2] ;
[B--2---:R-:W-:Y:S15] FADD R2, R2, R2 ;

// Memory instructions read their sources in order, and all before a block's barrier.
[B------:R-:W-:Y:S15] STG.E desc[UR4][R2.64], R4 ;
[B------:R-:W0:Y:S15] LDS R4, [R6] ;
[B------:R-:W-:Y:S15] BAR.SYNC 0x0 ;
[B------:R-:W-:Y:S15] MOV R2, RZ ;

// A copy only reads its predicate.
[B------:R0:W-:Y:S15] LDGSTS.E.BYPASS.128 [R0], desc[UR4][R2.64], P1 ;
[B------:R-:W-:Y:S15] ISETP.NE.AND P1, PT, R4, RZ, PT ;

// No barrier at all.
[B------:R-:W-:Y:S15] LDS R4, [R2] ;
[B012345:R-:W-:Y:S15] MOV R0, R4 ;  // finds: give the producer a write barrier

// Shared memory answers in order, but not in order with global memory.
[B------:R-:W-:Y:S15] LDS R4, [R2] ;
[B------:R-:W1:Y:S15] LDG.E R6, desc[UR4][R2.64] ;
[B------:R-:W0:Y:S15] LDS R5, [R2+0x4] ;
[B0-----:R-:W-:Y:S15] FADD R0, R4, R5 ;
[B------:R-:W-:Y:S15] FMUL R0, R0, R6 ;  // finds: wait for barrier 1

// DEPBAR leaves the newest pending.
[B------:R-:W0:Y:S15] LDS R4, [R2] ;
[B------:R-:W0:Y:S15] LDS R5, [R2+0x4] ;
[B------:R-:W-:Y:S15] DEPBAR.LE SB0, 0x1 ;
[B------:R-:W-:Y:S15] MOV R0, R4 ;
[B------:R-:W-:Y:S15] FADD R0, R0, R5 ;  // finds: R5 is read

// One of two paths has no wait.
[B------:R-:W0:Y:S15] LDS R4, [R2] ;
[B------:R-:W-:Y:S15] @P0 BRA join ;
[B0-----:R-:W-:Y:S15] NOP ;
join:
[B------:R-:W-:Y:S15] MOV R0, R4 ;  // finds: R4 is read

// The next turn of a loop.
top:
[B------:R-:W-:Y:S15] FADD R0, R0, R4 ;  // finds: R4 is read
[B------:R-:W0:Y:S15] LDS R4, [R2] ;
[B------:R-:W-:Y:S15] BRA top ;

// Opposite guards exclude each other, until the predicate changes.
[B------:R-:W0:Y:S15] @P0 LDS R4, [R2] ;
[B------:R-:W-:Y:S15] @!P0 MOV R4, RZ ;
[B------:R-:W-:Y:S13] ISETP.NE.AND P0, PT, R0, RZ, PT ;
[B------:R-:W-:Y:S15] @!P0 FADD R0, R4, R4 ;  // finds: R4 is read

// A load stays pending through a call, and goes back only to its own caller.
[B------:R-:W0:Y:S15] LDS R4, [R2] ;
[B------:R-:W-:Y:S15] CALL.REL.NOINC callee ;
[B------:R-:W-:Y:S15] FADD R0, R4, R4 ;  // finds: R4 is read
[B0-----:R-:W-:Y:S15] CALL.REL.NOINC callee ;
[B------:R-:W-:Y:S15] FMUL R0, R4, R4 ;
[B------:R-:W-:Y:S15] EXIT ;
callee:
[B------:R-:W-:Y:S15] RET.REL.NODEC R20 0x0 ;

// A branch into an instruction.
[B------:R-:W-:Y:S15] BRA 0x18 ;  // finds: middle of an instruction
[B------:R-:W-:Y:S15] EXIT ;

// A barrier that defers its blocking lets the warp go on before the sources are read.
[B------:R0:W-:Y:S15] STS [R2], R4 ;
[B------:R-:W-:Y:S15] BAR.SYNC.DEFER_BLOCKING 0x0 ;
[B------:R-:W-:Y:S15] MOV R4, RZ ;  // finds: wait for barrier 0

// Constant loads keep no order, with a store or among themselves.
[B------:R0:W-:Y:S15] STG.E desc[UR4][R2.64], R4 ;
[B------:R-:W1:Y:S15] LDC R4, c[0x0][0x210] ;  // finds: before it has been read
[B------:R-:W2:Y:S15] LDC R5, c[0x0][0x214] ;
[B--2---:R-:W-:Y:S15] FADD R0, R4, R5 ;  // finds: R4 is read

// A uniform address is held if the read barrier can be for nothing else.
[B------:R2:W-:Y:S15] SYNCS.EXCH.64 URZ, [UR4], UR8 ;
[B------:R-:W-:Y:S15] UMOV UR4, 0x8 ;  // finds: wait for barrier 2

// The order of a queue makes these right, but a barrier that is set and passed over looks like a slip.
[B------:R-:W0:Y:S15] LDS R4, [R2] ;
[B------:R-:W1:Y:S15] LDS R5, [R2+0x4] ;
[B-1----:R-:W-:Y:S15] FADD R0, R4, R5 ;  // warns: wait for barrier 0

// Global loads answer in any order, except those that are strong within an SM.
[B------:R-:W0:Y:S15] LDG.E R4, desc[UR4][R2.64] ;
[B------:R-:W1:Y:S15] LDG.E R5, desc[UR4][R2.64+0x4] ;
[B-1----:R-:W-:Y:S15] FADD R0, R4, R5 ;  // finds: wait for barrier 0
[B------:R-:W2:Y:S15] LDG.E.STRONG.SM R6, desc[UR4][R2.64] ;
[B------:R-:W3:Y:S15] LDG.E.STRONG.SM R7, desc[UR4][R2.64+0x4] ;
[B---3--:R-:W-:Y:S15] FADD R0, R6, R7 ;  // warns: wait for barrier 2

// They all read their sources in order.
[B------:R2:W-:Y:S15] STG.E desc[UR4][R2.64], R0 ;
[B------:R-:W3:Y:S15] LDG.E R0, desc[UR4][R6.64] ;  // warns: keep their order

// A later load in the queue may take over a result.
[B------:R-:W0:Y:S15] LDS R4, [R2] ;
[B------:R-:W1:Y:S15] LDS R4, [R2+0x4] ;
[B-1----:R-:W-:Y:S15] FADD R0, R4, R4 ;

// A guard excludes only one of two producers.
[B------:R-:W0:Y:S15] @P0 LDS R4, [R2] ;
[B------:R-:W0:Y:S15] @P1 LDS R4, [R2] ;
[B------:R-:W-:Y:S15] BRA join ;
join:
[B------:R-:W-:Y:S15] @!P1 MOV R0, R4 ;  // finds: @P0 LDS

// A barrier in shared memory is set up before other warps go on.
[B------:R-:W0:Y:S15] SYNCS.EXCH.64 URZ, [UR4], UR8 ;
[B------:R-:W-:Y:S15] BAR.SYNC.DEFER_BLOCKING 0x0 ;  // finds: before the setup

// Calls nest.
[B------:R-:W0:Y:S15] LDS R4, [R2] ;
[B------:R-:W-:Y:S15] CALL.REL.NOINC outer ;
[B------:R-:W-:Y:S15] FADD R0, R4, R4 ;  // finds: R4 is read
[B------:R-:W-:Y:S15] EXIT ;
outer:
[B------:R-:W-:Y:S15] CALL.REL.NOINC inner ;
[B------:R-:W-:Y:S15] RET.REL.NODEC R20 0x0 ;
inner:
[B------:R-:W-:Y:S15] RET.REL.NODEC R22 0x0 ;

// One path has only the order, and the other not even that.
[B------:R-:W0:Y:S15] LDS R4, [R2] ;
[B------:R-:W1:Y:S15] LDS R5, [R2+0x4] ;
[B------:R-:W-:Y:S15] @P0 BRA join ;
[B-1----:R-:W-:Y:S15] NOP ;
join:
[B------:R-:W-:Y:S15] MOV R0, R4 ;  // finds: R4 is read

// Code that is not here knows nothing of what is pending.
[B------:R-:W0:Y:S15] LDS R8, [R2] ;
[B------:R-:W-:Y:S15] CALL.ABS.NOINC R4 ;  // finds: R8 is still in use
[B------:R1:W-:Y:S15] STS [R2], R6 ;
[B------:R-:W-:Y:S15] RET.ABS.NODEC R20 0x0 ;  // finds: wait for barrier 1

// A fence is finished before what it orders.
[B------:R1:W-:Y:S15] MEMBAR.ALL.CTA ;
[B-1----:R-:W2:Y:S15] FENCE.VIEW.ASYNC.S ;
[B------:R-:W-:Y:S15] SYNCS.EXCH.64 URZ, [UR4], UR8 ;
[B------:R-:W-:Y:S15] BAR.SYNC.DEFER_BLOCKING 0x0 ;  // finds: before the fence

// Only the copy can have filled shared memory.
[B------:R-:W-:Y:S15] LDGSTS.E.128 [R0], desc[UR4][R2.64] ;
[B------:R-:W0:Y:S15] LDGDEPBAR ;
[B------:R-:W-:Y:S15] @!PT LDS RZ, [RZ] ;
[B------:R-:W-:Y:S15] BAR.SYNC.DEFER_BLOCKING 0x0 ;
[B------:R-:W1:Y:S15] LDSM.16.M88.4 R4, [R0] ;  // finds: DEPBAR.LE SB0

// Here a store may have.
[B------:R-:W-:Y:S15] STS [R1], RZ ;
[B------:R-:W-:Y:S15] LDGSTS.E.128 [R0], desc[UR4][R2.64] ;
[B------:R-:W0:Y:S15] LDGDEPBAR ;
[B------:R-:W1:Y:S15] LDS R4, [R1] ;

// A pipeline waits on every turn, or never catches up.
[B------:R-:W0:Y:S15] LDGDEPBAR ;
right:
[B------:R-:W-:Y:S15] LDGSTS.E.128 [R0], desc[UR4][R2.64] ;
[B------:R-:W0:Y:S15] LDGDEPBAR ;
[B------:R-:W-:Y:S15] DEPBAR.LE SB0, 0x1 ;
[B------:R-:W1:Y:S15] LDS R4, [R1] ;
[B-1----:R-:W-:Y:S15] @P0 BRA right ;
wrong:
[B------:R-:W-:Y:S15] LDGSTS.E.128 [R0], desc[UR4][R2.64] ;
[B------:R-:W0:Y:S15] LDGDEPBAR ;
[B------:R-:W1:Y:S15] LDS R4, [R1] ;  // finds: nothing waits for the copies
[B-1----:R-:W-:Y:S15] @P0 BRA wrong ;
