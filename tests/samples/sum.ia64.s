// sum(values, count) adds 64-bit integers; _start exits with the sum of `numbers`.
	.text
	.align 16
	.global sum
	.proc sum
sum:
	mov r8 = 0
	cmp.eq p6, p0 = 0, r33
(p6)	br.ret.spnt.many b0 ;;
.Lnext:
	ld8 r14 = [r32], 8
	adds r33 = -1, r33 ;;
	add r8 = r8, r14
	cmp.ne p6, p0 = 0, r33
(p6)	br.cond.dptk.few .Lnext
	br.ret.sptk.many b0 ;;
	.endp sum

	.align 16
	.global _start
	.proc _start
_start:
	alloc r32 = ar.pfs, 0, 1, 2, 0
	movl r33 = numbers
	mov r34 = 4 ;;
	br.call.sptk.many b0 = sum ;;
	mov r33 = r8
	mov r15 = 1025
	break 0x100000 ;;
	.endp _start

	.data
	.align 8
	.type numbers, @object
numbers:
	data8 1, 2, 3, 4
	.size numbers, 32
