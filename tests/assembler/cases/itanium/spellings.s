// args: -t ia64 --raw
// GNU as's own spellings. The bytes are those of GNU as 2.40.
top:
{ .mii; cmp.ne p6,p7=r4,r5; cmp.gt.unc p8,p9=r4,r5; cmp4.le p10=r4,r5 }
// = 0038100a0638802c10126000502028c2
{ .mii; cmp.le p6,p7=128,r5; cmp.gtu p8,p9=1,r5; cmp4.geu p10,p11=0xffffffff,r5 }
// = 0030fc0b0731900014106a60f12f28de
{ .mii; cmp.eq.orcm p6,p7=r4,r5; cmp.lt.and p8,p9=r4,r0; cmp.ge.and.orcm p10,p11=r0,r5 }
// = 0030120a4734800010126460092828e9
{ .mii; add r4=5,r6; tbit.nz p6,p7=r4,3; tf.z.andcm p8,p9=@mpy }
// = 0020140c00217030100c282039042058
{ .mfi; add r4=50000,r1; fcmp.nge.unc p6,p7=f4,f5; mov pr=r4,-1 }
// = 0c2040038625702c108c20e04f807f0b
{ .mfi; mov ar.rsc=3; fclass.nm p6,p7=f4,@nat|@qnan; mov ar.lc=5 }
// = 0c000c2028007020800d280050082a00
{ .mfi; cmpxchg8.acq r4=[r5],r6; fcvt.xuf.s f4=f5; mov b1=r4,top }
// = 0c20180a19104000140244204008fd07
{ .mfi; ld8.d1 r4=[r5]; xma.lu f4=f5,f6,f7; hint @pause }
// = 0c20000a1a104038140c740000000600
{ .mfb; st16 [r4]=r5; fpcmp.gt f3=f4,f5; (p6) br.dptk top;; }
// = 1d001408811130281062080380ffff4a
