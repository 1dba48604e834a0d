// Two kernels that hold a loop, shared memory, a jump table, a call and a global variable.
__device__ float bias;

extern "C" __global__ void saxpy(int n, float a, const float *x, float *y) {
#pragma unroll 1
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
    y[i] = a * x[i] + y[i];
}

namespace demo {
__device__ __noinline__ float square(float x) { return x * x + bias; }

__global__ void apply(const int *operations, float *values) {
  __shared__ float tile[128];
  tile[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  float v = tile[threadIdx.x ^ 1];
  switch (operations[threadIdx.x]) {
  case 0: v += values[128]; break;
  case 1: v *= values[129]; break;
  case 2: v = square(v); break;
  case 3: v = fmaxf(v, tile[0]); break;
  case 4: v = __expf(v); break;
  case 5: v = floorf(v); break;
  case 6: v = atomicAdd(&values[130], v); break;
  case 7: v = __sinf(v); break;
  }
  values[threadIdx.x] = v + __shfl_xor_sync(0xffffffff, v, 1);
}
} // namespace demo
