// The passes of k-means++. Sums are taken in a fixed order: a parallel scan of floats would not repeat its bits.
#include "tile.cuh"
#include "warp.cuh"

// A row's chance is its weight times its squared distance from the closest centre. A null factor is 1.
struct Chances {
    const double *weights, *closest;
    i64 n;

    __device__ double operator[](i64 i) const { return i < n ? (weights ? weights[i] : 1) * (closest ? closest[i] : 1) : 0; }
};

// A *run* is the 32 rows of a warp.
__global__ void sum_runs(Chances chances, double* sums) {
    const double sum = summed(chances[thread_number()], 32);
    if (lane() == 0) sums[thread_number() / 32] = sum;
}

// The entry in which a running sum passes `rest`, which then has what is left. Should rounding carry it past the
// end, the last entry with any chance.
__device__ inline i64 locate(const double* chances, i64 n, double& rest) {
    i64 found = 0;
    double left = rest;
#pragma unroll 4
    for (i64 i = 0; i < n && left >= 0; i++)
        if (chances[i] > 0) found = i, rest = left, left -= chances[i];
    return found;
}

// A block draws a row, or -1 if none has a chance. Each round keeps one of THREADS stretches of the runs that are left.
__device__ inline i64 drawn(const Chances& chances, const double* sums, double uniform) {
    __shared__ double stretches[THREADS];
    i64 first = 0, end = (chances.n + 31) / 32;
    double rest = -1;
    do {
        const i64 size = (end - first + THREADS - 1) / THREADS, begin = first + threadIdx.x * size;
        double sum = 0, total = 0;
        for (i64 run = begin; run < min(begin + size, end); run++) sum += sums[run];
        __syncthreads();
        stretches[threadIdx.x] = sum;
        __syncthreads();
#pragma unroll 8
        for (int t = 0; t < THREADS; t++) total += stretches[t];
        if (total == 0) return -1;
        if (rest < 0) rest = total * uniform;
        first += size * locate(stretches, THREADS, rest), end = min(first + size, end);
    } while (end - first > 1);
    __syncthreads();
    stretches[threadIdx.x] = chances[32 * first + threadIdx.x];
    __syncthreads();
    return 32 * first + locate(stretches, 32, rest);
}

// Before the first centre, and once every row is one, weights alone decide.
__global__ void draw(Chances chances, const double* sums, const double* weight_sums, const double* uniforms, int* rows) {
    i64 row = drawn(chances, sums, uniforms[blockIdx.x]);
    if (row < 0) row = drawn({chances.weights, nullptr, chances.n}, weight_sums, uniforms[blockIdx.x]);
    if (threadIdx.x == 0) rows[blockIdx.x] = row;
}

// From the thread's row to COLUMNS of the centres.
template <int COLUMNS>
__device__ inline void measure(const Rows& rows, const Rows& centres, i64 first, double (&squared)[COLUMNS]) {
    const i64 top = thread_number() - threadIdx.x;
    fold<COLUMNS>(
        rows.d, first == 0, [&](int thread, i64 j) { return rows.at(min(top + thread, rows.n - 1), j); },
        [&](int column, i64 j) { return centres.at(centres.id(min(first + column, centres.n - 1)), j); },
        [&](double x, const double* theirs) {
#pragma unroll
            for (int c = 0; c < COLUMNS; c++) squared[c] += (x - theirs[c]) * (x - theirs[c]);
        });
    for (int c = 0; c < COLUMNS && rows.factors; c++) squared[c] = settled(squared[c], rows.is_zero(min(thread_number(), rows.n - 1)));
}

// `gains[trial][block]` is by how much that centre would lower the block's chances.
__global__ void __launch_bounds__(THREADS, 4) try_centres(Rows rows, Rows trials, Chances chances, double* gains) {
    constexpr int COLUMNS = 8;
    __shared__ double of_warps[COLUMNS][THREADS / 32];
    const i64 i = thread_number();
    const double weight = Chances{chances.weights, nullptr, rows.n}[i], closest = i < rows.n ? chances.closest[i] : 0;
    for (i64 first = 0; first < trials.n; first += COLUMNS) {
        double squared[COLUMNS] = {};
        measure(rows, trials, first, squared);
#pragma unroll
        for (int c = 0; c < COLUMNS; c++) {
            const double gain = summed(weight * fmax(closest - squared[c], 0.0), 32);
            if (lane() == 0) of_warps[c][threadIdx.x / 32] = gain;
        }
        __syncthreads();
        if (threadIdx.x >= min(trials.n - first, i64(COLUMNS))) continue;
        double gain = 0;
        for (double part : of_warps[threadIdx.x]) gain += part;
        gains[(first + threadIdx.x) * gridDim.x + blockIdx.x] = gain;
    }
}

__global__ void __launch_bounds__(THREADS) adopt(Rows rows, Rows centre, double* closest) {
    double squared[1] = {};
    measure(rows, centre, 0, squared);
    if (thread_number() < rows.n) closest[thread_number()] = fmin(closest[thread_number()], squared[0]);
}
