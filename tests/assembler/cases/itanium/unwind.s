// args: -t ia64 --raw
	.proc leaf
leaf:
	.prologue // warning: no unwind tables
	.body
	br.ret.sptk.many rp;; // = 11000000010000000002008008008400
	.endp leaf
