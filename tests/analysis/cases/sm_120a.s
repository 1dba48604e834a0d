// Uniform constant loads answer in any order.
[B------:R-:W0:-:S01] LDCU UR4, c[0x0][0x380] ;
[B------:R-:W1:-:S01] LDCU UR5, c[0x0][0x384] ;
[B-1----:R-:W-:-:S01] MOV R0, UR5 ;
[B------:R-:W-:-:S01] UMOV UR6, UR4 ;  // finds: wait for barrier 0
