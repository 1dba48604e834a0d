// args: -t ia64 --raw
// Names for registers. The bytes are those of GNU as 2.40.
LOCALS = 14
{ .mii; alloc loc0=ar.pfs,2,LOCALS,3,8; mov loc1=rp; mov out2=in1;; }
// = 01104d20810530020062004006080184
	.rotr value[3], sum[2]
	.rotf x[2], y[4]
	.rotp stage[4]
pointer = loc9
done = p6
{ .mfi; (stage[0]) ld8 value[0]=[pointer],8; (stage[1]) fadd y[3]=x[1],fret0; (stage[3]) add sum[1]=value[2],sp;; }
// = 0d022156185454428402c08924620080
{ .mii; ssm psr.i | psr.ic; cmp.gt done,p0=LOCALS,ret0; (done) mov gp=tp;; }
// = 0100000306000068200c622300680084
	.regstk 1,1,1,0
i = 1
{ .mii; mov out0=i
i = 2
	mov loc0=i; mov in0=i*2;; }
// = 01100500002410120000480044000090
