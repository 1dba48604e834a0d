// args: -t g13
COUNT = 0
again:
   0: 62c5000000000010  mov_imm r49, COUNT * 2, 0b0   // = 62c5000000000010
  jmp_exec_any again       // = 00c0f8ffffff
  jmp_exec_any done        // = 00c006000000
done:
1: fadd32 r0l, 0.0, 0.0                  // = 2a000000
  18: 2a000000  fadd32 r0l, 0.0, 0.0     // = 2a000000
