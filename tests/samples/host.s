# The sections in which nvcc and hipcc put device code, without the code that registers it.
	.section .nv_fatbin, "a"
	.balign 8
	.incbin "saxpy.zstd.fatbin"
	.incbin "saxpy.plain.fatbin"

	.section .hip_fatbin, "a"
	.balign 4096
	.incbin "saxpy.v3.ccob"
	.balign 4096
	.incbin "saxpy.bundle"
