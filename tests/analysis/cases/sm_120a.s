// Uniform constant loads answer in any order.
[B------:R-:W0:Y:S15] LDCU UR4, c[0x0][0x380] ;
[B------:R-:W1:Y:S15] LDCU UR5, c[0x0][0x384] ;
[B-1----:R-:W-:Y:S15] MOV R0, UR5 ;
[B------:R-:W-:Y:S15] UMOV UR6, UR4 ;  // finds: wait for barrier 0

// ptxas moves an elected predicate long before it could guard with it.
[B------:R-:W-:Y:S04] ELECT P1, URZ, PT ;
[B------:R-:W-:Y:S09] P2R R33, PR, RZ, 0x2 ;
