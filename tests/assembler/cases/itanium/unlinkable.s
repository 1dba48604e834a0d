// args: -t ia64
	mov r1=r200 // error: found `r200`, expected `r<0..127>`
	br .Lnowhere // error: `.Lnowhere` is not defined
	and r1=outside,r2 // error: only in `adds`, `addl`
	adds r1=@ltoff(outside),r2 // error: only in `addl`, `movl`
	movl r1=@near(outside) // error: unknown operator
	brp.sptk outside,. // error: in its own section
	data2 outside // error: the linker can fill this in only
