at0:
s_clause 0x1
at1:
s_load_b32 s4, s[0:1], 0x1c
at2:
s_load_b128 s[0:3], s[0:1], 0x0
at3:
v_and_b32_e32 v3, 31, v0
at4:
s_wait_kmcnt 0x0
at5:
s_and_b32 s4, s4, 0xffff
at6:
s_delay_alu instid0(SALU_CYCLE_1) | instskip(NEXT) | instid1(VALU_DEP_1)
at7:
v_mad_co_u64_u32 v[1:2], null, v117, s20, v[0:1]
at8:
v_ashrrev_i32_e32 v2, 31, v1
at9:
s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)
at10:
v_lshlrev_b64_e32 v[1:2], 2, v[1:2]
at11:
v_add_co_u32 v1, vcc_lo, s0, v1
at12:
s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_3) | instid1(VALU_DEP_1)
at13:
v_add_co_ci_u32_e64 v2, null, s1, v2, vcc_lo
at14:
s_mov_b32 s0, exec_lo
at15:
global_load_b32 v1, v[1:2], off
at16:
v_lshlrev_b32_e32 v2, 2, v3
at17:
v_xor_b32_e32 v4, 64, v2
at18:
at19:
v_add_co_ci_u32_e32 v31, vcc_lo, v255, v255, vcc_lo
at20:
ds_bpermute_b32 v4, v4, v1 offset:65279
at21:
s_wait_dscnt 0x0
at22:
s_add_co_u32 s2, s4, s0
at23:
v_add_f64_e32 v[190:191], s[6:7], v[202:203]
at24:
at25:
v_cndmask_b32_e32 v95, s0, v227, vcc_lo
at26:
s_absdiff_i32 s74, s3, s2
at27:
at28:
v_cndmask_b32_e32 v108, s0, v26, vcc_lo
at29:
at30:
at31:
at32:
at33:
v_add_f64_e32 v[95:96], s[78:79], v[64:65]
at34:
at35:
at36:
at37:
at38:
at39:
at40:
at41:
at42:
at43:
at44:
at45:
at46:
at47:
at48:
at49:
at50:
at51:
at52:
at53:
at54:
at55:
at56:
at57:
at58:
at59:
at60:
at61:
v_illegal
at62:
s_sub_f16 s0, s4, s48
at63:
at64:
at65:
at66:
at67:
at68:
at69:
at70:
at71:
at72:
at73:
at74:
at75:
at76:
s_add_co_i32 s0, s48, exec_lo
at77:
s_add_co_u32 s0, 62, 0
at78:
ds_add_u32 v216, v0 offset:190
at79:
at80:
s_lshl4_add_u32 exec_hi, 63, 30
at81:
s_lshl_b32 s8, 63, s1
at82:
s_lshl4_add_u32 exec_hi, 62, 30
at83:
v_min_num_f16_e32 v0, v63.h, v2
at84:
at85:
v_add_f64_e32 v[2:3], v[0:1], v[64:65]
at86:
at87:
s_lshl4_add_u32 exec_hi, 1, 30
at88:
at89:
s_fmaak_f32 exec_hi, 17, 4.0, 0x1f0000bf
at90:
at91:
at92:
at93:
at94:
at95:
v_sub_f16_e32 v50.h, v97, v54
at96:
v_fmamk_f16 v23, s99, 0x5f747865, v55
at97:
v_add_f16_e32 v50.h, s102, v57.h
at98:
at99:
v_sub_f32_e32 v128, v96, v107
at100:
s_add_co_i32 s2, s2, s4
at101:
at102:
s_min_u32 s0, s0, s4
at103:
s_clause 0xfff8
at104:
at105:
v_min_i32_e32 v2, v0, v64
at106:
v_add_f64_e32 v[128:129], s[4:5], v[66:67]
at107:
at108:
v_add_f64_e32 v[0:1], v[136:137], v[223:224]
at109:
at110:
at111:
at112:
at113:
at114:
at115:
at116:
at117:
at118:
at119:
at120:
v_add_co_ci_u32_e32 v1, vcc_lo, s0, v0, vcc_lo
at121:
at122:
at123:
v_cndmask_b32_e32 v128, s0, v0, vcc_lo
at124:
