// What the 32 lanes of a warp do together. A *quad* is four lanes in a row. Matrix products leave it with four rows,
// each spread over its *members*, and member r *owns* row r.
#include "rows.cuh"

__device__ inline int lane() { return threadIdx.x % 32; }
__device__ inline int quad() { return lane() / 4; }
__device__ inline int member() { return threadIdx.x % 4; }

template <class T>
__device__ inline T swapped(T value, int bit) { return Lanes<T>{value}[lane() ^ bit]; }

// The sum over each run of so many lanes.
__device__ inline double summed(double value, int lanes) {
    for (int bit = 1; bit < lanes; bit *= 2) value += swapped(value, bit);
    return value;
}

template <class T>
__device__ inline void from_owners(T own, T (&values)[4]) {
    const Lanes<T> all{own};
    for (int r = 0; r < 4; r++) values[r] = all[4 * quad() + r];
}

// Merges the members' values for each row, and returns the one that this lane owns.
template <class T, class Merge>
__device__ inline T to_owners(const T (&values)[4], Merge merge) {
    const auto halved = [&](T a, T b, int bit) { return merge(member() & bit ? b : a, swapped(member() & bit ? a : b, bit)); };
    const T low = halved(values[0], values[1], 1), high = halved(values[2], values[3], 1);
    return halved(low, high, 2);
}

// Two bfloat16 numbers, rounded to nearest, are a word.
__device__ inline float first_of(unsigned pair) { return __uint_as_float(pair << 16); }
__device__ inline float second_of(unsigned pair) { return __uint_as_float(pair & 0xffff0000); }
__device__ inline unsigned paired(float first, float second) {
#if __CUDA_ARCH__ >= 800
    unsigned pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
#else
    return (__float_as_uint(first) + 0x8000) >> 16 | ((__float_as_uint(second) + 0x8000) & 0xffff0000);
#endif
}

struct Four { unsigned pairs[2]; };  // Of bfloat16.

__device__ inline float fused(Four a, Four b, float sum) {
    for (int p = 0; p < 2; p++)
        sum = fmaf(first_of(a.pairs[p]), first_of(b.pairs[p]), fmaf(second_of(a.pairs[p]), second_of(b.pairs[p]), sum));
    return sum;
}
__device__ inline double fused(double a, double b, double sum) { return fma(a, b, sum); }

// For devices without the tensor cores that `multiply` needs.
template <class Sum> struct Corner { Sum with_a[2], with_b[2]; };

template <class T, class Sum>
__device__ __noinline__ Corner<Sum> multiplied(T a, T b, T column, Corner<Sum> sums) {
    struct Terms { T a, b, column; };
    const Lanes<Terms> all{{a, b, column}};
    for (int m = 0; m < 4; m++) {
        const Terms rows = all[4 * quad() + m];
        for (int c = 0; c < 2; c++) {
            const T term = all[8 * member() + 4 * c + m].column;
            sums.with_a[c] = fused(rows.a, term, sums.with_a[c]), sums.with_b[c] = fused(rows.b, term, sums.with_b[c]);
        }
    }
    return sums;
}

// Adds the products of 16 rows with 8 columns. A quad has two rows, `a` and `b`, and one column, and each member a
// quarter of their terms. A lane's sums are for its quad's rows, and the columns of the quads 2 × member and the next.
template <class T, class Sum>
__device__ inline void multiply(T a, T b, T column, Sum (&with_a)[2], Sum (&with_b)[2]) {
    const auto sums = multiplied(a, b, column, Corner<Sum>{{with_a[0], with_a[1]}, {with_b[0], with_b[1]}});
    for (int c = 0; c < 2; c++) with_a[c] = sums.with_a[c], with_b[c] = sums.with_b[c];
}

#if __CUDA_ARCH__ >= 800
__device__ inline void multiply(Four a, Four b, Four column, float (&with_a)[2], float (&with_b)[2]) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+f"(with_a[0]), "+f"(with_a[1]), "+f"(with_b[0]), "+f"(with_b[1])
                 : "r"(a.pairs[0]), "r"(b.pairs[0]), "r"(a.pairs[1]), "r"(b.pairs[1]), "r"(column.pairs[0]), "r"(column.pairs[1]));
}

__device__ inline void multiply(double a, double b, double column, double (&with_a)[2], double (&with_b)[2]) {
#if __CUDA_ARCH__ >= 900
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
#else
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%4}, {%6}, {%0,%1};"
                 "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2,%3}, {%5}, {%6}, {%2,%3};"
#endif
                 : "+d"(with_a[0]), "+d"(with_a[1]), "+d"(with_b[0]), "+d"(with_b[1])
                 : "d"(a), "d"(b), "d"(column));
}
#endif
