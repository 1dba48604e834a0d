// args: --raw --allow unknown-instruction
	code for sm_90a
	.target	sm_90a
		Function : spin
	.headerflags	@"EF_CUDA_SM90"
        /*0000*/ [B------:R-:W-:Y:S00] BRA 0x0;  /* 0xfffffffc00fc7947 */  // = 4779fc00fcffffffffff830300c00f00
.L_x_0: [B------:R-:W-:Y:S00] BRA `(.L_x_0) (*"a note"*) ;                 // = 4779fc00fcffffffffff830300c00f00
	[B------:R-:W-:-:S01] MOV R6, `(.L_x_0 - spin + 16) ; .byte 1 ; .byte 2  // = 0278060020000000000f000000e20f00 01 02
		..........
