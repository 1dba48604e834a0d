// A table, a call and long branches: all that counts a distance from the program counter.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))

static __device__ const int primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
__device__ int bias = 100;

static __device__ __attribute__((noinline)) int prime(int index) { return primes[index & 7]; }

extern "C" __global__ void sum_primes(int *x, int count) {
  int lane = __builtin_amdgcn_workitem_id_x(), sum = bias;
#pragma nounroll
  for (int i = 0; i < count; i++) sum += prime(lane + i) * primes[(i + 1) & 7];
  x[lane] = sum;
}
