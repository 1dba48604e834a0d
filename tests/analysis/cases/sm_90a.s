// A result is read, and overwritten.
[B------:R-:W2:-:S01] LDG.E.64 R4, desc[UR4][R2.64] ;
[B------:R-:W3:-:S01] S2R R8, SR_TID.X ;
[B-1----:R-:W-:-:S01] FADD R0, R5, R5 ;  // finds: wait for barrier 2
[B--2---:R-:W-:-:S01] MOV R8, R4 ;       // finds: R8 is overwritten while a write is pending

// A store's sources may be read, but not overwritten.
[B------:R1:W-:-:S01] STS [R2], R4 ;
[B------:R-:W-:-:S01] FADD R0, R4, R4 ;
[B------:R-:W-:-:S01] MOV R4, RZ ;  // finds: wait for barrier 1

// A result that has arrived shows that the sources have been read.
[B------:R1:W2:-:S01] LDS R4, [R2] ;
[B--2---:R-:W-:-:S01] MOV R2, R4 ;

// Memory instructions read their sources in order, and all before a block's barrier.
[B------:R-:W-:-:S01] STG.E desc[UR4][R2.64], R4 ;
[B------:R-:W0:-:S01] LDS R4, [R6] ;
[B------:R-:W-:-:S01] BAR.SYNC.DEFER_BLOCKING 0x0 ;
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
