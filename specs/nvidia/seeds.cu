// Starting words for `isaloom solve --from`: ordinary kernels that between them use most of what
// compilers emit. They show the solver what goes in the bits that nvdisasm does not print.
// The kernels are compiled and never run, so they compute nothing of use.
#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

typedef unsigned u32;
typedef unsigned long long u64;
typedef long long s64;

#define KERNEL extern "C" __global__ void
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

// Stores `f` of operands that are in registers, parameters, immediates and uniform registers.
template <class T, class F> __device__ void mix(T *&p, T c, T k, F f) {
  volatile T *v = p;
  T a = v[0], b = v[1], d = v[2], u = T(blockIdx.y) + c;
  v[3] = f(a, b, d), v[4] = f(a, c, d), v[5] = f(a, b, c), v[6] = f(a, k, d), v[7] = f(a, b, k);
  v[8] = f(a, u, d), v[9] = f(a, b, u), v[10] = f(u, c, u), v[11] = f(u, k, c), v[12] = f(u, u, k);
  p += 16;
}
#define MIX(T, K, E) mix<T>(p, c, K, [](T a, T b, T d) -> T { return E; })

template <class T> __device__ void integers(T *p, T c) {
  p += THREAD;
  MIX(T, 77, a + b + d); MIX(T, 77, a - b); MIX(T, 77, a * b + d); MIX(T, 16, a * b);
  MIX(T, 77, (a & b) ^ d); MIX(T, 77, a | ~b); MIX(T, 5, a << b); MIX(T, 5, a >> b);
  MIX(T, 77, (a << 3) + b); MIX(T, 77, (a >> 7) + b); MIX(T, 77, min(a, b)); MIX(T, 77, max(max(a, b), d));
  MIX(T, 77, max(a + b, d)); MIX(T, 77, a < b ? d : a); MIX(T, 77, a == b || a > d); MIX(T, 7, a / b);
  MIX(T, 77, (a & b) ? d : b); MIX(T, 77, a > 0 && b != 3 && d < 9 ? b : d);
}
KERNEL signed32(int *p, int c) { integers(p, c); }
KERNEL unsigned32(u32 *p, u32 c) { integers(p, c); }
KERNEL signed64(s64 *p, s64 c) { integers(p, c); }
KERNEL unsigned64(u64 *p, u64 c) { integers(p, c); }

// Values that are the same in every thread go through the uniform datapath when they feed addresses.
template <class T> __device__ void uniforms(float *p, T c, T k, int n) {
  __shared__ float shared[256];
#pragma unroll 1
  for (T i = blockIdx.x; i < n; i += 3) {
    T u = i * 77 + c, v = u * k + i, w = (v << 4) + u;
    T steps[] = {u, v, w, u / 6, u * v, v + w + 0x90, (u >> 5) + w, u ^ v | 5, min(u, v), u < w ? v : 9, T(__popc(u)),
                 T(__clz(v)), T(__brev(w)), T(short(u)), T(__byte_perm(u, v, 0x5410)), u << (v & 7), T(float(u) * 1.5f + n)};
#pragma unroll
    for (T step : steps) p[threadIdx.x] += shared[step] + p[step], p += step, __syncthreads();
  }
}
KERNEL uniform32(float *p, int c, int k, int n) { uniforms(p, c, k, n), uniforms<u32>(p, k, c, n); }
KERNEL uniform64(float *p, s64 c, s64 k, int n) { uniforms(p, c, k, n); }

KERNEL bits(int *p, int c) {
  p += THREAD;
  MIX(int, 9, __popc(b) + __clz(d)); MIX(int, 9, __brev(b) + __ffs(d)); MIX(int, 0x5410, __byte_perm(a, b, d));
  MIX(int, 9, __funnelshift_l(a, b, d)); MIX(int, 9, __funnelshift_rc(a, d, b)); MIX(int, 9, abs(b) + __sad(a, b, d));
  MIX(int, 9, __mulhi(a, b) + d); MIX(int, 9, __umulhi(a, b)); MIX(int, 9, __dp4a(a, b, d) + __dp2a_lo(a, b, d));
  MIX(int, 9, (short)b + (signed char)d); MIX(int, 9, __vabsdiffu4(a, b) + __vmaxs2(b, d) + __vadd2(a, d));
  MIX(int, 9, __mul24(a, b)); MIX(int, 9, (a >> b & (1 << d) - 1)); MIX(int, 9, ((s64)a * b + d) >> 20);
  MIX(int, 9, __float_as_int(float(b) + float(u32(d)) + float(short(a))));
  int flags = p[0];
#pragma unroll
  for (int i = 0; i < 16; i++)
    if (flags >> i & 1) p[i * 3] = c;
}

template <class T> __device__ void reals(T *p, T c) {
  p += THREAD;
  MIX(T, 1.5, a + b); MIX(T, 1.5, a * b); MIX(T, 1.5, a * b - d); MIX(T, 1.5, fmin(a, b)); MIX(T, 1.5, fmax(fmax(a, b), d));
  MIX(T, 1.5, a < b ? d : b); MIX(T, 1.5, a >= b); MIX(T, 1.5, a / b); MIX(T, 1.5, floor(b) + rint(d) + fabs(a));
  MIX(T, 1.5, int(b) + u32(d)); MIX(T, 1.5, s64(b) + u64(d)); MIX(T, 1.5, float(b) * double(d) + 0.1);
  p[0] = sqrt(p[1]) + rsqrt(p[2]) + exp(p[3]) + log(p[4]) + sin(p[5]) + tanh(p[6]) + pow(p[7], c);
}
KERNEL floats(float *p, float c) {
  reals(p, c);
  MIX(float, 2, __sinf(b) + __cosf(d) + __expf(a) + __log2f(b) + __saturatef(d) + __fdividef(a, b));
  MIX(float, 2, __half2float(__float2half(b)) + __bfloat162float(__float2bfloat16(d)));
}
KERNEL doubles(double *p, double c) { reals(p, c); }

template <class T> __device__ void pairs(T *p, T c, T k) {
  p += THREAD;
  T a = p[0], b = p[1], d = p[2];
  p[3] = a + b, p[4] = a * b, p[5] = __hfma2(a, b, d), p[6] = a + c, p[7] = a * c, p[8] = __hfma2(a, c, d);
  p[9] = a + k, p[10] = a * k, p[11] = __hfma2(a, k, d), p[12] = __hfma2(a, b, k), p[13] = __hfma2(a, b, c);
  p[14] = __hmax2(a, b), p[15] = __hmin2(a, k), p[16] = __hgt2(a, b), p[17] = __hbeq2(a, d) ? b : c;
  p[18].x = a.x + b.y, p[19].x = a.y < c.x ? a.x : d.y, p[20].x = a.x > k.x ? b.x : d.x, p[21] = __habs2(__hneg2(a));
}
KERNEL halves(__half2 *p, __half2 c, float2 *f) {
  pairs(p, c, __floats2half2_rn(1.5f, 3));
  p[40] = __float22half2_rn(f[THREAD]), f[1] = __half22float2(p[THREAD + 41]);
}
KERNEL bfloats(__nv_bfloat162 *p, __nv_bfloat162 c, float2 *f) {
#if __CUDA_ARCH__ >= 800
  pairs(p, c, __floats2bfloat162_rn(1.5f, 3));
#endif
  p[40] = __float22bfloat162_rn(f[THREAD]), f[1] = __bfloat1622float2(p[THREAD + 41]);
}

__constant__ int4 table[256];
template <class T> __device__ void moves(T *p, T **generic, int n) {
  __shared__ T shared[64];
  T local[40], *anywhere = generic[threadIdx.x];
  for (int i = 0; i < n; i++) local[i] = p[i + THREAD], shared[threadIdx.x + i] = __ldg(p + i);
  shared[n] = anywhere[3], shared[2] = ((T *)table)[n];
  __syncthreads();
  p[threadIdx.x] = local[n], p[n] = shared[threadIdx.y], p[1] = shared[5], p[2] = shared[n + 1];
  anywhere[1] = ((T *)table)[threadIdx.x], p[THREAD + 9] = local[2], local[3] = __ldcs(p + 7);
  __stcg(p + 3, local[threadIdx.x]);
}
KERNEL memory(char *p, void **generic, int n) {
  moves((unsigned char *)p, (unsigned char **)generic, n), moves((short *)p, (short **)generic, n);
  moves((int *)p, (int **)generic, n), moves((int2 *)p, (int2 **)generic, n), moves((int4 *)p, (int4 **)generic, n);
}

__device__ __forceinline__ void atomics_on(u32 *p, u32 v) {
  p[1] = atomicAdd(p, v) + atomicMax(p + 2, v) + atomicCAS(p + 3, v, 4) + atomicExch(p + 4, v) + atomicInc(p + 5, v);
  atomicOr(p + 6, v), atomicAdd(p + 7, 1), atomicAdd((float *)p + 8, 1.5f), atomicAdd((u64 *)p + 5, v);
  p[9] = atomicAdd((float *)p + 12, v) + atomicCAS((u64 *)p + 7, v, 5) + atomicAdd((double *)p + 8, v);
  atomicAdd((__half2 *)p + 20, *(__half2 *)&v);
}
KERNEL atomics(u32 *p, u32 **generic) {
  __shared__ u32 shared[256];
  u32 v = p[THREAD];
  atomics_on(p + THREAD, v), atomics_on(p, v), atomics_on(shared + threadIdx.x, v), atomics_on(generic[THREAD], v);
  __threadfence_block(), p[0] = shared[v], __threadfence(), p[1] = v, __threadfence_system();
}

KERNEL warps(u32 *p, u32 mask) {
  u32 v = p[THREAD];
  v += __shfl_sync(~0u, v, 3) + __shfl_xor_sync(~0u, v, 1) + __shfl_up_sync(mask, v, v) + __shfl_down_sync(v, v, 2, mask);
  v += __shfl_sync(~0u, v, v, v) + __ballot_sync(~0u, v > 1) + __any_sync(~0u, v > 2) + __all_sync(mask, v > 3) + __activemask();
  v += __match_any_sync(~0u, v) + __syncthreads_count(v > 4) + __syncthreads_or(v > 5) + clock() + clock64();
  __syncwarp(v), __nanosleep(v), __nanosleep(100);
  asm volatile("bar.sync %0, 64; bar.arrive 1, 64; bar.sync 2, %0; bar.arrive %0, %0; bar.arrive %0, 96;" ::"r"(v));
#if __CUDA_ARCH__ >= 800
  v += __reduce_add_sync(~0u, v) + __reduce_max_sync(~0u, v);
#endif
  p[THREAD] = v;
}

__device__ __noinline__ int recurse(int *p, int n) { return n < 2 ? p[n] : recurse(p, n - 1) * recurse(p + 1, n - 2); }
KERNEL flow(int *p, int n, int (*indirect)(int)) {
  for (int i = threadIdx.x; i < n; i += 32) {
    switch (p[i]) {
    case 0: p[1] = recurse(p, i); break;
    case 1: p[2] = indirect(i); break;
    case 2: printf("%d", i); continue;
    case 3: __trap();
    case 4: return;
    case 5: while (p[i] > 3 && p[i + 1] != n) p[i] = p[p[i]]; break;
    case 6: p[7] *= n; break;
    case 7: p[8] /= n; break;
    }
    for (int j = 0; j < n; j++) p[j * 5] += i;
  }
}

KERNEL textures(float4 *p, cudaTextureObject_t texture, cudaSurfaceObject_t surface) {
  float4 v = p[THREAD];
  p[0] = tex2D<float4>(texture, v.x, v.y), p[1] = tex1Dfetch<float4>(texture, THREAD);
  p[2] = tex3DLod<float4>(texture, v.x, v.y, v.z, v.w), p[3] = tex2Dgather<float4>(texture, v.x, v.y);
  surf2Dwrite(surf2Dread<float>(surface, THREAD, 1), surface, THREAD, 2);
}

// The instructions below have no C spelling. Each block declares its own registers and keeps its
// results alive by storing them.
#define PTX(BODY)                                                                                          \
  asm volatile("{ .reg .b32 a<8>, s, u; .reg .f32 f<8>; .reg .f64 d<4>; .reg .b64 g, w; .reg .b16 h; .reg .pred q;" \
               "ld.global.v4.b32 {a0,a1,a2,a3}, [%0]; ld.global.v4.b32 {a4,a5,a6,a7}, [%0+16];"            \
               "ld.global.v4.f32 {f0,f1,f2,f3}, [%0+32]; ld.global.v2.f64 {d0,d1}, [%0+48];"               \
               "mov.b64 g, %0; mov.b32 s, a7; mov.b32 u, %1; mov.b64 w, %2;" BODY                          \
               "st.global.v4.b32 [%0], {a0,a1,a2,a3}; st.global.v4.f32 [%0+32], {f0,f1,f2,f3};"            \
               "st.global.v2.f64 [%0+48], {d0,d1}; }" ::"l"(p + THREAD), "r"(n), "l"(p) : "memory")
#define F4 "{f0,f1,f2,f3}"
#define A4 "{a0,a1,a2,a3}"

KERNEL tensors(int4 *p, int n) {
#if __CUDA_ARCH__ < 750
  PTX("mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f16 " A4 ", {a4,a5}, {a6,a7}, " A4 ";");
#else
  PTX("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 " F4 ", {a0,a1}, {a2}, " F4 ";");
  PTX("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {a0,a1}, {a2}, {a3}, {a0,a1};");
  PTX("ldmatrix.sync.aligned.m8n8.x4.shared.b16 " A4 ", [s+64]; movmatrix.sync.aligned.m8n8.trans.b16 a0, a0;");
  PTX("add.u32 s, s, u; ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {a0,a1}, [s];");
  PTX("prefetch.global.L2 [g]; tanh.approx.f32 f0, f0; ex2.approx.f16x2 a0, a0; cvt.pack.sat.s8.s32.b32 a1, a2, a3, a4;");
#endif
  PTX("bfe.s32 a0, a0, a4, a5; bfi.b32 a1, a1, a2, a4, a5; cvt.sat.s8.s32 a2, a2; cvt.rzi.s8.f32 a3, f0;");
#if __CUDA_ARCH__ >= 800
  PTX("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 " F4 ", " A4 ", {a4,a5}, " F4 ";");
  PTX("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 " A4 ", {a4,a5,a6,a7}, {a4,a5}, " A4 ";");
  PTX("mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32 " F4 ", " A4 ", {a4,a5,a6,a7}, " F4 ", a6, 0;");
  PTX("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {d0,d1}, {d0}, {d1}, {d0,d1}; cvt.rna.tf32.f32 a0, f0;");
  PTX("cp.async.cg.shared.global [s], [g], 16; cp.async.ca.shared.global [s+32], [g+16], 8, a0; add.u32 s, s, u;"
      "cp.async.cg.shared.global.L2::128B [s], [g], 16; cp.async.commit_group; cp.async.wait_group 1;"
      "cp.async.mbarrier.arrive.noinc.shared.b64 [u];");
#endif
#if __CUDA_ARCH__ >= 890
  PTX("mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 " F4 ", " A4 ", {a4,a5}, " F4 ";");
  PTX("mma.sp::ordered_metadata.sync.aligned.m16n8k64.row.col.f32.e4m3.e4m3.f32 " F4 ", " A4 ", {a4,a5,a6,a7}, " F4 ", a6, 0;");
  PTX("cvt.rn.satfinite.e4m3x2.f32 h, f0, f1; cvt.rn.f16x2.e5m2x2 a0, h; cvt.rn.satfinite.e5m2x2.f16x2 h, a1; cvt.u32.u16 a1, h;");
#endif
#if __CUDA_ARCH__ >= 900
  PTX("stmatrix.sync.aligned.m8n8.x4.shared.b16 [s], " A4 "; elect.sync a0|q, -1; selp.b32 a1, a1, a2, q;");
  PTX("mbarrier.init.shared.b64 [u], 1; mbarrier.arrive.expect_tx.shared.b64 _, [u], 64; mbarrier.arrive.shared.b64 _, [s];"
      "again: mbarrier.try_wait.parity.shared.b64 q, [u], a0; @!q bra again; mbarrier.test_wait.parity.shared.b64 q, [s], a1;"
      "selp.b32 a1, a1, a2, q; mapa.shared::cluster.u32 s, s, a2; mbarrier.arrive.shared::cluster.b64 _, [s];");
  PTX("fence.proxy.async; fence.mbarrier_init.release.cluster; barrier.cluster.arrive; barrier.cluster.wait;"
      "griddepcontrol.wait; griddepcontrol.launch_dependents; prefetch.tensormap [w];");
  PTX("cp.async.bulk.tensor.2d.shared::cta.global.mbarrier::complete_tx::bytes [u], [w, {u,u}], [u];"
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [w, {u,u,u}], [u];"
      "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [u], [w], 64, [u];"
      "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;");
#endif
#if __CUDA_ARCH__ >= 1000
  PTX("{ .reg .b64 x, y; mov.b64 x, {f0,f1}; mov.b64 y, {f2,f3}; fma.rn.f32x2 x, x, y, x; add.f32x2 y, x, y;"
      "mul.f32x2 x, x, y; mov.b64 {f0,f1}, x; } { .reg .b8 e; cvt.rn.satfinite.e2m1x2.f32 e, f2, f3; cvt.rn.f16x2.e2m1x2 a0, e; }");
#endif
}

#if __CUDA_ARCH__ == 900
KERNEL __launch_bounds__(384, 1) warpgroups(int4 *p, int n) {
  PTX("setmaxnreg.dec.sync.aligned.u32 40; setmaxnreg.inc.sync.aligned.u32 232;");
  PTX("setp.ne.b32 q, u, 0; wgmma.fence.sync.aligned;"
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 " F4 ", w, w, q, 1, 1, 0, 0;"
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 " F4 ", {a4,a5,a6,a7}, w, 1, 1, 1, 0;"
      "wgmma.mma_async.sync.aligned.m64n8k32.f32.e4m3.e4m3 " F4 ", w, w, 1, 1, 1;"
      "wgmma.mma_async.sync.aligned.m64n8k32.f32.e4m3.e4m3 " F4 ", {a4,a5,a6,a7}, w, 1, 1, 1;"
      "wgmma.mma_async.sync.aligned.m64n8k32.s32.s8.s8 " A4 ", w, w, 1;"
      "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
}
#elif __CUDA_ARCH__ >= 1000 && __CUDA_ARCH__ < 1200
KERNEL tensor_memory(int4 *p, int n) {
  PTX("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [u], 32; setp.ne.b32 q, u, 0;"
      "tcgen05.mma.cta_group::1.kind::f16 [u], w, w, u, q; tcgen05.mma.cta_group::1.kind::f8f6f4 [u], [u], w, u, q;"
      "tcgen05.mma.cta_group::1.kind::mxf4.block_scale [u], w, w, u, [u], [u], q; tcgen05.cp.cta_group::1.128x256b [u], w;"
      "tcgen05.commit.cta_group::1.mbarrier::arrive::one.b64 [w]; tcgen05.st.sync.aligned.32x32b.x4.b32 [u], " A4 ";"
      "tcgen05.wait::st.sync.aligned; tcgen05.ld.sync.aligned.32x32b.x4.b32 " A4 ", [u]; tcgen05.wait::ld.sync.aligned;"
      "tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned; tcgen05.dealloc.cta_group::1.sync.aligned.b32 u, 32;");
}
#elif __CUDA_ARCH__ >= 1200
KERNEL scaled_tensors(int4 *p, int n) {
  PTX("mma.sync.aligned.m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0 " F4 ", " A4 ", {a4,a5}, " F4
      ", a6, {0,0}, a7, {0,0};");
}
#endif
