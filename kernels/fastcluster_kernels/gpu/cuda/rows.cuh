// What every kernel shares. Python packs a struct argument field by field, so each field takes eight bytes.
// Sources are compiled with --fmad=false: float64 sums round as the CPU's do, and fusing is asked for by name.

using i64 = long long;
using u64 = unsigned long long;

constexpr int THREADS = 128;

__device__ inline double infinity() { return __longlong_as_double(0x7ffLL << 52); }
__device__ inline i64 thread_number() { return blockIdx.x * i64(THREADS) + threadIdx.x; }

// CuPy has float32 arithmetic flush subnormal numbers to zero, conversions included.
__device__ inline double widened(float x) {
    const int word = __float_as_int(x);
    return word & 0x7f800000 ? x : (word < 0 ? -0x1p-149 : 0x1p-149) * (word & 0x7fffff);
}

// The rows of a float32 or `wide` matrix: all n, or the n that `order` lists.
// Under cosine each has a factor that scales it to length 1; a zero row's is 0.
struct Rows {
    const void* values;
    const double* factors;
    const int* order;
    i64 n, d, wide;

    __device__ i64 id(i64 place) const { return order ? order[place] : place; }
    __device__ bool is_zero(i64 row) const { return factors && factors[row] == 0; }
    __device__ double stored(i64 row, i64 j) const {
        return wide ? static_cast<const double*>(values)[row * d + j]
                    : widened(static_cast<const float*>(values)[row * d + j]);
    }
    __device__ double at(i64 row, i64 j) const { return factors ? stored(row, j) * factors[row] : stored(row, j); }
};

// Under cosine, zero rows, right angles and parallel rows are exact ties, which rounding must not break.
__device__ inline double settled(double squared, bool has_zero) {
    return has_zero || fabs(squared - 2) < 4e-15 ? 2 : squared > 5e-31 ? squared : 0;
}

// A float32 or `wide` result.
struct Output {
    void* values;
    i64 wide;

    __device__ void set(i64 place, double value) const {
        if (wide) static_cast<double*>(values)[place] = value;
        else static_cast<float*>(values)[place] = value;
    }
};
