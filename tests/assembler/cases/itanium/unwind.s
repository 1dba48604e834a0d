// args: -t ia64 --raw
	.proc leaf
leaf:
	.prologue
	.body
	br.ret.sptk.many rp;; // = 11000000010000000002008008008400
	.endp leaf
