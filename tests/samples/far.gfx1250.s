	.amdgcn_target "amdgcn-amd-amdhsa--gfx1250"
	.amdhsa_code_object_version 6
	.text
	.p2align	2
	.type	_ZL5primei,@function
_ZL5primei:
	s_wait_loadcnt_dscnt 0x0
	s_wait_kmcnt 0x0
	v_and_b32_e32 v0, 7, v0
	s_get_pc_i64 s[0:1]
	s_add_nc_u64 s[0:1], s[0:1], _ZL6primes@rel64+4
	global_load_b32 v0, v0, s[0:1] scale_offset
	s_wait_loadcnt 0x0
	s_set_pc_i64 s[30:31]
.Lfunc_end0:
	.size	_ZL5primei, .Lfunc_end0-_ZL5primei

	.set .L_ZL5primei.num_vgpr, 1
	.set .L_ZL5primei.num_agpr, 0
	.set .L_ZL5primei.numbered_sgpr, 32
	.set .L_ZL5primei.num_named_barrier, 0
	.set .L_ZL5primei.private_seg_size, 0
	.set .L_ZL5primei.uses_vcc, 0
	.set .L_ZL5primei.uses_flat_scratch, 0
	.set .L_ZL5primei.has_dyn_sized_stack, 0
	.set .L_ZL5primei.has_recursion, 0
	.set .L_ZL5primei.has_indirect_call, 0
	.protected	sum_primes
	.globl	sum_primes
	.p2align	8
	.type	sum_primes,@function
sum_primes:
	s_mov_b32 s32, 0
	s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1
	s_get_pc_i64 s[4:5]
	s_add_nc_u64 s[4:5], s[4:5], bias@rel64+4
	s_mov_b64 s[2:3], s[0:1]
	s_load_b32 s8, s[0:1], 0x8
	s_wait_xcnt 0x0
	s_load_b32 s0, s[4:5], 0x0
	v_mov_b32_e32 v1, v0
	s_wait_kmcnt 0x0
	s_cmp_lt_i32 s8, 1
	v_mov_b32_e32 v2, s0
	s_cbranch_scc0 .LBB1_1
	s_add_pc_i64 .LBB1_3-.Lpost_addpc0
.Lpost_addpc0:
.LBB1_1:
	s_mov_b32 s9, 0
	s_get_pc_i64 s[4:5]
	s_add_nc_u64 s[4:5], s[4:5], _ZL5primei@rel64+4
	s_get_pc_i64 s[6:7]
	s_add_nc_u64 s[6:7], s[6:7], _ZL6primes@rel64+4
.LBB1_2:
	v_add_nc_u32_e32 v0, s9, v1
	s_swap_pc_i64 s[30:31], s[4:5]
	s_add_co_i32 s9, s9, 1
	s_delay_alu instid0(SALU_CYCLE_1) | instskip(SKIP_3) | instid1(VALU_DEP_2)
	s_and_b32 s0, s9, 7
	s_cmp_eq_u32 s8, s9
	s_load_b32 s0, s[6:7], s0 offset:0x0 scale_offset
	s_wait_kmcnt 0x0
	v_mad_u32 v2, s0, v0, v2
	s_cbranch_scc0 .LBB1_2
.LBB1_3:
	s_load_b64 s[0:1], s[2:3], 0x0
	s_wait_kmcnt 0x0
	global_store_b32 v1, v2, s[0:1] scale_offset
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel sum_primes
		.amdhsa_group_segment_fixed_size 0
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 12
		.amdhsa_user_sgpr_count 2
		.amdhsa_user_sgpr_dispatch_ptr 0
		.amdhsa_user_sgpr_queue_ptr 0
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 0
		.amdhsa_user_sgpr_kernarg_preload_length 0
		.amdhsa_user_sgpr_kernarg_preload_offset 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_wavefront_size32 1
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_enable_private_segment 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 0
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 0
		.amdhsa_next_free_vgpr 3
		.amdhsa_next_free_sgpr 33
		.amdhsa_named_barrier_count 0
		.amdhsa_reserve_vcc 0
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_fp16_overflow 0
		.amdhsa_memory_ordered 1
		.amdhsa_forward_progress 1
		.amdhsa_inst_pref_size 2
		.amdhsa_round_robin_scheduling 0
		.amdhsa_exception_fp_ieee_invalid_op 0
		.amdhsa_exception_fp_denorm_src 0
		.amdhsa_exception_fp_ieee_div_zero 0
		.amdhsa_exception_fp_ieee_overflow 0
		.amdhsa_exception_fp_ieee_underflow 0
		.amdhsa_exception_fp_ieee_inexact 0
		.amdhsa_exception_int_div_zero 0
	.end_amdhsa_kernel
	.text
.Lfunc_end1:
	.size	sum_primes, .Lfunc_end1-sum_primes

	.set sum_primes.num_vgpr, max(3, .L_ZL5primei.num_vgpr)
	.set sum_primes.num_agpr, max(0, .L_ZL5primei.num_agpr)
	.set sum_primes.numbered_sgpr, max(33, .L_ZL5primei.numbered_sgpr)
	.set sum_primes.num_named_barrier, max(0, .L_ZL5primei.num_named_barrier)
	.set sum_primes.private_seg_size, 0+max(.L_ZL5primei.private_seg_size)
	.set sum_primes.uses_vcc, or(0, .L_ZL5primei.uses_vcc)
	.set sum_primes.uses_flat_scratch, or(0, .L_ZL5primei.uses_flat_scratch)
	.set sum_primes.has_dyn_sized_stack, or(0, .L_ZL5primei.has_dyn_sized_stack)
	.set sum_primes.has_recursion, or(0, .L_ZL5primei.has_recursion)
	.set sum_primes.has_indirect_call, or(0, .L_ZL5primei.has_indirect_call)
	.p2alignl 7, 3214868480
	.fill 96, 4, 3214868480
	.section	.AMDGPU.gpr_maximums,"",@progbits
	.set amdgpu.max_num_vgpr, 1
	.set amdgpu.max_num_agpr, 0
	.set amdgpu.max_num_sgpr, 32
	.set amdgpu.max_num_named_barrier, 0
	.text
	.protected	bias
	.type	bias,@object
	.data
	.globl	bias
	.p2align	2, 0x0
bias:
	.long	100
	.size	bias, 4

	.type	_ZL6primes,@object
	.section	.rodata.cst32,"aM",@progbits,32
	.p2align	4, 0x0
_ZL6primes:
	.long	2
	.long	3
	.long	5
	.long	7
	.long	11
	.long	13
	.long	17
	.long	19
	.size	_ZL6primes, 32

	.type	__hip_cuid_,@object
	.section	.bss,"aw",@nobits
	.globl	__hip_cuid_
__hip_cuid_:
	.byte	0
	.size	__hip_cuid_, 1

	.section	".note.GNU-stack","",@progbits
	.addrsig
	.addrsig_sym bias
	.addrsig_sym __hip_cuid_
	.amdgpu_metadata
---
amdhsa.kernels:
  - .args:
      - .address_space:  global
        .offset:         0
        .size:           8
        .value_kind:     global_buffer
      - .offset:         8
        .size:           4
        .value_kind:     by_value
    .group_segment_fixed_size: 0
    .kernarg_segment_align: 8
    .kernarg_segment_size: 12
    .max_flat_workgroup_size: 1024
    .name:           sum_primes
    .private_segment_fixed_size: 0
    .sgpr_count:     33
    .sgpr_spill_count: 0
    .symbol:         sum_primes.kd
    .uniform_work_group_size: 1
    .uses_dynamic_stack: false
    .vgpr_count:     3
    .vgpr_spill_count: 0
    .wavefront_size: 32
amdhsa.target:   amdgcn-amd-amdhsa--gfx1250
amdhsa.version:
  - 1
  - 2
...

	.end_amdgpu_metadata
