// args: -t ia64
{ .mii
	ld8 r1=[r2]
	ld8 r3=[r4] // error: no M slot left
}
{ .mfi; nop.m 0;; nop.f 0 } // error: has no stop before
{ .mii; nop 0; nop 0; nop 0; nop 0 } // error: the bundle is full
{ .mmi; mov r1=ip; mov r2=ip } // error: the bundle is full
} // error: no `{` is open
	[MXX] nop 0 // error: the templates are
	mov r1=loc0 // error: the frame has 0 `loc` registers
	alloc r2=ar.pfs,90,9,0,0 // error: at most 96 registers
	alloc r2=ar.pfs,2,2,0,8 // error: part of the frame
	.rotp stage[49] // error: only 48 rotating registers
	.rotf x[2]
	mov x[2]=f0 // error: `x` has 2 registers
	cmp.leu p6,p7=0,r4 // error: `cmp`
	.endp // error: no `.proc` is open
	.psr abi32 // error: 64-bit and little-endian
	data1 1
	nop 0 // error: multiple of 16 bytes
	.align 16
{ .mii; .byte 1; nop 0 } // error: multiple of 16 bytes
	.align 16
{ .mib // error: has no `}`
	nop.m 0
inside: // error: only instructions
