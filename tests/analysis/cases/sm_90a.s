// A result is read, and overwritten.
[B------:R-:W2:-:S01] LDG.E.64 R4, desc[UR4][R2.64] ;
[B------:R-:W3:-:S01] S2R R8, SR_TID.X ;
[B-1----:R-:W-:-:S01] FADD R0, R5, R5 ;  // finds: wait for barrier 2
[B--2---:R-:W-:-:S01] MOV R8, R4 ;       // finds: R8 is overwritten while a write is pending

// A store's sources may be read, but not overwritten.
[B------:R1:W-:-:S01] STS [R2], R4 ;
[B------:R-:W-:-:S01] FADD R0, R4, R4 ;
[B------:R-:W-:-:S01] MOV R4, RZ ;  // finds: wait for barrier 1

// A result that has arrived shows that the sources have been read, but ptxas waits for a read barrier too.
[B------:R-:W2:-:S01] LDS R4, [R2] ;
[B--2---:R-:W-:-:S01] MOV R2, R4 ;
[B------:R1:W2:-:S01] LDS R4, [R2] ;
[B--2---:R-:W-:-:S01] MOV R2, R4 ;  // warns: wait for barrier 1

// It does not if the result replaces the source.
[B------:R1:W2:-:S01] LDS R2, [R2] ;
[B--2---:R-:W-:-:S01] FADD R2, R2, R2 ;

// Memory instructions read their sources in order, and all before a block's barrier.
[B------:R-:W-:-:S01] STG.E desc[UR4][R2.64], R4 ;
[B------:R-:W0:-:S01] LDS R4, [R6] ;
[B------:R-:W-:-:S01] BAR.SYNC 0x0 ;
[B------:R-:W-:-:S01] MOV R2, RZ ;

// A copy only reads its predicate.
[B------:R0:W-:-:S01] LDGSTS.E.BYPASS.128 [R0], desc[UR4][R2.64], P1 ;
[B------:R-:W-:-:S01] ISETP.NE.AND P1, PT, R4, RZ, PT ;

// No barrier at all.
[B------:R-:W-:-:S01] LDS R4, [R2] ;
[B012345:R-:W-:-:S01] MOV R0, R4 ;  // finds: give the producer a write barrier

// Shared memory answers in order, but not in order with global memory.
[B------:R-:W-:-:S01] LDS R4, [R2] ;
[B------:R-:W1:-:S01] LDG.E R6, desc[UR4][R2.64] ;
[B------:R-:W0:-:S01] LDS R5, [R2+0x4] ;
[B0-----:R-:W-:-:S01] FADD R0, R4, R5 ;
[B------:R-:W-:-:S01] FMUL R0, R0, R6 ;  // finds: wait for barrier 1

// DEPBAR leaves the newest pending.
[B------:R-:W0:-:S01] LDS R4, [R2] ;
[B------:R-:W0:-:S01] LDS R5, [R2+0x4] ;
[B------:R-:W-:Y:S04] DEPBAR.LE SB0, 0x1 ;
[B------:R-:W-:-:S01] MOV R0, R4 ;
[B------:R-:W-:-:S01] FADD R0, R0, R5 ;  // finds: R5 is read

// One of two paths has no wait.
[B------:R-:W0:-:S01] LDS R4, [R2] ;
[B------:R-:W-:-:S05] @P0 BRA join ;
[B0-----:R-:W-:-:S01] NOP ;
join:
[B------:R-:W-:-:S01] MOV R0, R4 ;  // finds: R4 is read

// The next turn of a loop.
top:
[B------:R-:W-:-:S01] FADD R0, R0, R4 ;  // finds: R4 is read
[B------:R-:W0:-:S01] LDS R4, [R2] ;
[B------:R-:W-:-:S05] BRA top ;

// Opposite guards exclude each other, until the predicate changes.
[B------:R-:W0:-:S01] @P0 LDS R4, [R2] ;
[B------:R-:W-:-:S01] @!P0 MOV R4, RZ ;
[B------:R-:W-:Y:S13] ISETP.NE.AND P0, PT, R0, RZ, PT ;
[B------:R-:W-:-:S01] @!P0 FADD R0, R4, R4 ;  // finds: R4 is read

// A load stays pending through a call, and goes back only to its own caller.
[B------:R-:W0:-:S01] LDS R4, [R2] ;
[B------:R-:W-:-:S05] CALL.REL.NOINC callee ;
[B------:R-:W-:-:S01] FADD R0, R4, R4 ;  // finds: R4 is read
[B0-----:R-:W-:-:S05] CALL.REL.NOINC callee ;
[B------:R-:W-:-:S01] FMUL R0, R4, R4 ;
[B------:R-:W-:-:S05] EXIT ;
callee:
[B------:R-:W-:-:S05] RET.REL.NODEC R20 0x0 ;

// A branch into an instruction.
[B------:R-:W-:-:S05] BRA 0x18 ;  // finds: middle of an instruction
[B------:R-:W-:-:S05] EXIT ;

// A barrier that defers its blocking lets the warp go on before the sources are read.
[B------:R0:W-:-:S01] STS [R2], R4 ;
[B------:R-:W-:-:S01] BAR.SYNC.DEFER_BLOCKING 0x0 ;
[B------:R-:W-:-:S01] MOV R4, RZ ;  // finds: wait for barrier 0

// Constant loads keep no order, with a store or among themselves.
[B------:R0:W-:-:S01] STG.E desc[UR4][R2.64], R4 ;
[B------:R-:W1:-:S01] LDC R4, c[0x0][0x210] ;  // finds: before it has been read
[B------:R-:W2:-:S01] LDC R5, c[0x0][0x214] ;
[B--2---:R-:W-:-:S01] FADD R0, R4, R5 ;  // finds: R4 is read

// A uniform address is held if the read barrier can be for nothing else.
[B------:R2:W-:-:S01] SYNCS.EXCH.64 URZ, [UR4], UR8 ;
[B------:R-:W-:-:S01] UMOV UR4, 0x8 ;  // finds: wait for barrier 2

// The order of a queue makes these right, but a barrier that is set and passed over looks like a slip.
[B------:R-:W0:-:S01] LDS R4, [R2] ;
[B------:R-:W1:-:S01] LDS R5, [R2+0x4] ;
[B-1----:R-:W-:-:S01] FADD R0, R4, R5 ;  // warns: wait for barrier 0

// Global loads answer in any order, except those that are strong within an SM.
[B------:R-:W0:-:S01] LDG.E R4, desc[UR4][R2.64] ;
[B------:R-:W1:-:S01] LDG.E R5, desc[UR4][R2.64+0x4] ;
[B-1----:R-:W-:-:S01] FADD R0, R4, R5 ;  // finds: wait for barrier 0
[B------:R-:W2:-:S01] LDG.E.STRONG.SM R6, desc[UR4][R2.64] ;
[B------:R-:W3:-:S01] LDG.E.STRONG.SM R7, desc[UR4][R2.64+0x4] ;
[B---3--:R-:W-:-:S01] FADD R0, R6, R7 ;  // warns: wait for barrier 2

// They all read their sources in order.
[B------:R2:W-:-:S01] STG.E desc[UR4][R2.64], R0 ;
[B------:R-:W3:-:S01] LDG.E R0, desc[UR4][R6.64] ;  // warns: keep their order

// A later load in the queue may take over a result.
[B------:R-:W0:-:S01] LDS R4, [R2] ;
[B------:R-:W1:-:S01] LDS R4, [R2+0x4] ;
[B-1----:R-:W-:-:S01] FADD R0, R4, R4 ;

// A guard excludes only one of two producers.
[B------:R-:W0:-:S01] @P0 LDS R4, [R2] ;
[B------:R-:W0:-:S01] @P1 LDS R4, [R2] ;
[B------:R-:W-:-:S05] BRA join ;
join:
[B------:R-:W-:-:S01] @!P1 MOV R0, R4 ;  // finds: @P0 LDS

// A barrier in shared memory is set up before other warps go on.
[B------:R-:W0:-:S01] SYNCS.EXCH.64 URZ, [UR4], UR8 ;
[B------:R-:W-:-:S01] BAR.SYNC.DEFER_BLOCKING 0x0 ;  // finds: before the setup

// Calls nest.
[B------:R-:W0:-:S01] LDS R4, [R2] ;
[B------:R-:W-:-:S05] CALL.REL.NOINC outer ;
[B------:R-:W-:-:S01] FADD R0, R4, R4 ;  // finds: R4 is read
[B------:R-:W-:-:S05] EXIT ;
outer:
[B------:R-:W-:-:S05] CALL.REL.NOINC inner ;
[B------:R-:W-:-:S05] RET.REL.NODEC R20 0x0 ;
inner:
[B------:R-:W-:-:S05] RET.REL.NODEC R22 0x0 ;

// One path has only the order, and the other not even that.
[B------:R-:W0:-:S01] LDS R4, [R2] ;
[B------:R-:W1:-:S01] LDS R5, [R2+0x4] ;
[B------:R-:W-:-:S05] @P0 BRA join ;
[B-1----:R-:W-:-:S01] NOP ;
join:
[B------:R-:W-:-:S01] MOV R0, R4 ;  // finds: R4 is read

// Code that is not here knows nothing of what is pending.
[B------:R-:W0:-:S01] LDS R8, [R2] ;
[B------:R-:W-:-:S05] CALL.ABS.NOINC R4 ;  // finds: R8 is still in use
[B------:R1:W-:-:S01] STS [R2], R6 ;
[B------:R-:W-:-:S05] RET.ABS.NODEC R20 0x0 ;  // finds: wait for barrier 1

// A fence is finished before what it orders.
[B------:R1:W-:-:S01] MEMBAR.ALL.CTA ;
[B-1----:R-:W2:-:S01] FENCE.VIEW.ASYNC.S ;
[B------:R-:W-:-:S01] SYNCS.EXCH.64 URZ, [UR4], UR8 ;
[B------:R-:W-:-:S01] BAR.SYNC.DEFER_BLOCKING 0x0 ;  // finds: before the fence

// Only the copy can have filled shared memory.
[B------:R-:W-:-:S01] LDGSTS.E.128 [R0], desc[UR4][R2.64] ;
[B------:R-:W0:-:S01] LDGDEPBAR ;
[B------:R-:W-:-:S01] @!PT LDS RZ, [RZ] ;
[B------:R-:W-:-:S01] BAR.SYNC.DEFER_BLOCKING 0x0 ;
[B------:R-:W1:-:S01] LDSM.16.M88.4 R4, [R0] ;  // finds: DEPBAR.LE SB0

// Here a store may have.
[B------:R-:W-:-:S01] STS [R1], RZ ;
[B------:R-:W-:-:S01] LDGSTS.E.128 [R0], desc[UR4][R2.64] ;
[B------:R-:W0:-:S01] LDGDEPBAR ;
[B------:R-:W1:-:S01] LDS R4, [R1] ;

// A pipeline waits on every turn, or never catches up.
[B------:R-:W0:-:S01] LDGDEPBAR ;
right:
[B------:R-:W-:-:S01] LDGSTS.E.128 [R0], desc[UR4][R2.64] ;
[B------:R-:W0:-:S01] LDGDEPBAR ;
[B------:R-:W-:Y:S04] DEPBAR.LE SB0, 0x1 ;
[B------:R-:W1:-:S01] LDS R4, [R1] ;
[B-1----:R-:W-:-:S05] @P0 BRA right ;
wrong:
[B------:R-:W-:-:S01] LDGSTS.E.128 [R0], desc[UR4][R2.64] ;
[B------:R-:W0:-:S01] LDGDEPBAR ;
[B------:R-:W1:-:S01] LDS R4, [R1] ;  // finds: nothing waits for the copies
[B-1----:R-:W-:-:S05] @P0 BRA wrong ;
