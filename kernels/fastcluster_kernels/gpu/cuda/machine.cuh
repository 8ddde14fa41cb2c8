// The instructions that C++ has no name for. The emulator has its own.
#ifdef __CUDA_ARCH__

// A value of each lane of the warp. All lanes must index it together.
template <class T>
struct Lanes {
    T own;

    __device__ T operator[](int lane) const {
        union { T value; unsigned words[sizeof(T) / 4]; } found{own};
        for (unsigned& word : found.words) word = __shfl_sync(~0u, word, lane);
        return found.value;
    }
};

// CuPy has float32 arithmetic flush subnormal numbers to zero, and a cast would too.
__device__ inline double widened(float x) {
    double wide;
    asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(x));
    return wide;
}

__device__ inline void prefetch(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

#endif
