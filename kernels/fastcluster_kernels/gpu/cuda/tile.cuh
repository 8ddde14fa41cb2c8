// The register tile: each thread measures its own row against COLUMNS others, which the block shares.
#include "rows.cuh"

constexpr int SLAB = 16;  // The coordinates that pass through shared memory at a time.

// Calls `step(x, theirs)` for each of d coordinates, with the thread's own and an array of the others'.
// `own(thread, j)` and `other(column, j)` fetch them. Unless `fresh`, the threads' rows are those of the last call.
template <class T, int COLUMNS, class Own, class Other, class Step>
__device__ inline void fold(i64 d, bool fresh, Own own, Other other, Step step) {
    __shared__ T owned[SLAB][THREADS + 1];
    __shared__ __align__(16) T others[SLAB][COLUMNS];
    for (i64 first = 0; first < d; first += SLAB) {
        const int width = min(d - first, i64(SLAB)), j = threadIdx.x % SLAB;
        __syncthreads();
        if (j < width) {
            for (int t = threadIdx.x / SLAB; t < THREADS && (fresh || d > SLAB); t += THREADS / SLAB)
                owned[j][t] = own(t, first + j);
            for (int c = threadIdx.x / SLAB; c < COLUMNS; c += THREADS / SLAB) others[j][c] = other(c, first + j);
        }
        __syncthreads();
        for (int i = 0; i < width; i++) step(owned[i][threadIdx.x], others[i]);
    }
}
