// Drawing rows in proportion to their chances, in two levels. A parallel scan of floats would not repeat its bits.
#include "rows.cuh"

// The entry in which a running sum passes `rest`, which then has what is left. Should rounding carry it past the
// end, the last entry with any chance.
__device__ inline i64 locate(const double* chances, i64 n, double& rest) {
    i64 found = 0;
    double left = rest;
    for (i64 i = 0; i < n && left >= 0; i++)
        if (chances[i] > 0) found = i, rest = left, left -= chances[i];
    return found;
}

// `sums` has the sum of each run of `size` chances.
__global__ void draw(const double* chances, const double* sums, i64 n_runs, i64 size, const double* uniforms, i64 n, int* rows) {
    const i64 t = thread_number();
    if (t >= n) return;
    double rest = 0;
    for (i64 run = 0; run < n_runs; run++) rest += sums[run];
    rest *= uniforms[t];
    const i64 first = size * locate(sums, n_runs, rest);
    rows[t] = first + locate(chances + first, size, rest);
}
