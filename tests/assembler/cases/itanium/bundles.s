// args: -t ia64 --raw
// Explicit bundles. The bytes are those of GNU as 2.40.
top:
{ .mii
	ld8 r4 = [r5], 8
	add r6 = r7, r8 ;;
	shl r9 = r6, 3
}
// = 0220200a181460382000402061e0f153
{ .mmi; ld4 r4=[r5];; st4 [r6]=r4; mov r7=ip;; }
// = 0b20000a10100020182023e00000c000
{ .mfi; fma f6=f7,f8,f9 }
// = 0c000000010060481c10400000000400
{ .mii; add r1=r2,r3;; }
// = 01080806002000000002000000000400
{ .mlx; movl r3=1<<40 | 5;; }
// = 05000000010000000100006050000060
{ .mbb; nop.m 0; br.cloop.sptk top }
// = 1200000001000000000010a0b0ffff48
{ .bbb; (p6) br.cond.dpnt 1f; (p7) br.call.sptk.many rp=top; br.ret.sptk rp;; }
// = d7000400c0d001d4ff7f2c8000008400
1:
{ .mib; nop 1; nop 2; brp.loop.imp top, .Lback }
// = 10080000010020000002002490ffff7c
{ .mmb; chk.s r4, top; mov r5=ar.fpsr; [.Lback:] br.ctop.sptk top;; }
// = 19c013fe7f065000a04408e080ffff48
