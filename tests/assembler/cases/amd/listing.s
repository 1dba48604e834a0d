// args: -t gfx942 --raw
k.co:	file format elf64-amdgpu

Disassembly of section .text:

0000000000001600 <k>:
	s_load_dword s3, s[0:1], 0x24    // 000000001600: C00200C0 00000024    // = c00002c0 24000000
	s_cbranch_scc1 65533             // 000000001608: BF85FFFD <k+0x0>     // = fdff85bf
	s_branch k                       // = fcff82bf
