// args: -t ia64 --raw
// A pasted listing: columns, bare hex targets, and a long instruction's second line.

sum.o:     file format elf64-ia64-little

Disassembly of section .text:

0000000000000000 <start>:
   0:	04 00 0d 02 80 05 	[MLX]       alloc r32=ar.pfs,3,1,0
   6:	00 00 00 00 00 20 	            movl r33=0x0
   c:	04 00 00 60
// = 04000d02800500000000002004000060
  10:	10 00 00 42 06 39 	[MIB]       cmp.eq p0,p6=0,r33
  16:	00 00 00 02 00 03 	            nop.i 0x0
  1c:	00 00 00 42       	      (p06) br.cond.dptk.few 10 <start+0x10>
// = 10000042063900000002000300000042
