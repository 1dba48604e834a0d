// Written without the HIP headers, so that clang alone compiles it.
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))

constexpr int BLOCK = 256;
__constant__ float weights[4] = {0.5f, 0.25f, 0.125f, 0.125f};

extern "C" __global__ void saxpy(int n, float a, const float *x, float *y, int stride) {
  int first = __builtin_amdgcn_workgroup_id_x() * BLOCK + __builtin_amdgcn_workitem_id_x();
  for (int i = first; i < n; i += stride) y[i] = a * x[i] + y[i];
}

namespace demo {
__global__ void block_sum(const float *x, float *sums) {
  __shared__ float partial[BLOCK];
  int lane = __builtin_amdgcn_workitem_id_x(), block = __builtin_amdgcn_workgroup_id_x();
  partial[lane] = x[block * BLOCK + lane] * weights[lane % 4];
#pragma nounroll
  for (int step = BLOCK / 2; step > 0; step /= 2) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    if (lane < step) partial[lane] += partial[lane + step];
  }
  if (lane == 0) sums[block] = partial[0];
}
} // namespace demo
