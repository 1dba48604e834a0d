// Read after write, and write after write.
.explicit
add r8 = r9, r10
sub r11 = r8, r10 ;;  // finds: r8 is read
fma f6 = f7, f8, f9
fms f6 = f7, f8, f9 ;;  // finds: f6 is written again

// Write after read is fine, and so is anything after a stop.
.explicit
add r8 = r9, r10
mov r9 = 0 ;;
add r11 = r8, r9 ;;

// Only a branch may use a fresh predicate, and only from an integer compare.
.explicit
top:
cmp.eq p6, p7 = r8, r9
(p6) br.cond.dptk top ;;
cmp.eq p6, p7 = r8, r9
(p6) add r8 = r9, r10 ;;  // finds: p6 is read
fcmp.eq p6, p7 = f8, f9
(p6) br.cond.dptk.few top ;;  // finds: p6 is read

// Different predicates are taken to exclude each other.
.explicit
(p6) mov r8 = 1
(p7) mov r8 = 2 ;;
(p6) mov r8 = 1
add r8 = r9, r10 ;;  // finds: r8 is written again

// Parallel compares must be of one type.
.explicit
cmp.eq.or p6, p0 = r8, r9
cmp.eq.or p6, p0 = r10, r11 ;;
cmp.eq.or p6, p0 = r8, r9
cmp.eq.and p6, p0 = r10, r11 ;;  // finds: p6 is written again

// A branch that is not taken shows that its predicate was false.
.explicit
(p6) mov r8 = 1
(p6) br.ret.sptk.many b0
mov r8 = 0 ;;
