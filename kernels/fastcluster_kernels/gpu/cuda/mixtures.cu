// Expectation-maximisation. A block takes tiles of THREADS rows: each thread finds one row's responsibilities,
// and then the threads share out the moments. Each sum has one owner, so no order of threads changes its bits.
#include "rows.cuh"

constexpr int PANEL = 8, SIDE = 4;
constexpr double FARTHEST = 1e290;  // A squared distance that overflows counts as this.
constexpr double NOTHING = 1e-35;   // Counts gain 2e-15, next to which even very many such shares are nothing.

// Either `scales[c][j]`, or triangular `factors[c][i][j]` with rows padded to whole panels: `stride` apart, which is
// 0 if they are tied. With no `log_peaks` there is no mixture, and the rows' shares are given.
struct Components {
    const double *log_peaks, *means, *scales, *factors;
    i64 k, stride;

    // `x` has a coordinate every THREADS places.
    __device__ double squared_distance(const double* x, i64 d, i64 c) const {
        const double *mean = means + c * d;
        const i64 width = (d + PANEL - 1) / PANEL * PANEL;
        double squared = 0;
        for (i64 j = 0; scales && j < d; j++) {
            const double z = (x[j * THREADS] - mean[j]) * scales[c * d + j];
            squared = fma(z, z, squared);
        }
        for (i64 first = 0; factors && first < d; first += PANEL) {
            double z[PANEL] = {};
            for (i64 i = 0; i < min(first + PANEL, d); i++) {
                const double gap = x[i * THREADS] - mean[i], *line = factors + c * stride + i * width + first;
#pragma unroll
                for (int q = 0; q < PANEL; q++) z[q] = fma(gap, line[q], z[q]);
            }
#pragma unroll
            for (int q = 0; q < PANEL; q++) squared = fma(z[q], z[q], squared);
        }
        return fmin(squared, FARTHEST);
    }
};

// What a pass reads and writes for each row. Any of these may be null.
struct PerRow {
    const double* weights;
    const int* given_labels;
    const double* given_shares;
    i64* labels;
    double* log_densities;
    Output probabilities;
};

// With g = (x − anchor, 1, 0, ...), `values[block][group][c]` sums share × g gᵀ, as a `width` × `width` matrix whose
// upper triangle is complete. If `width` is 0, it has three lines of d instead: the sums of share × 1, g and g².
// Where there are fewer sums than threads, groups of threads take turns at the rows.
struct Sums {
    const double* anchors;
    double* values;
    i64 width, n_groups;
};

// Writes the row's weighted shares, one every THREADS places, and returns its weighted log density.
__device__ inline double expect(const Rows& rows, i64 i, const Components& mixture, const PerRow& per_row, double* x, double* shares) {
    const double weight = per_row.weights ? per_row.weights[i] : 1;
    const i64 k = mixture.k;
    if (!mixture.log_peaks) {
        for (i64 c = 0; c < k; c++)
            shares[c * THREADS] = weight * (per_row.given_labels ? per_row.given_labels[i] == c : per_row.given_shares[i * k + c]);
        return 0;
    }
    for (i64 j = 0; j < rows.d; j++) x[j * THREADS] = rows.stored(i, j);
    double best = -infinity(), total = 0;
    i64 label = 0;
    for (i64 c = 0; c < k; c++) {
        const double score = shares[c * THREADS] = fma(mixture.squared_distance(x, rows.d, c), -0.5, mixture.log_peaks[c]);
        if (score > best) best = score, label = c;
    }
    for (i64 c = 0; c < k; c++) total += shares[c * THREADS] = exp(shares[c * THREADS] - best);
    for (i64 c = 0; c < k; c++) {
        const double share = shares[c * THREADS] / total;
        if (per_row.probabilities.values) per_row.probabilities.set(i * k + c, share);
        shares[c * THREADS] = weight * share;
    }
    best += log(total);
    if (per_row.labels) per_row.labels[i] = label, per_row.log_densities[i] = best;
    return weight * best;
}

// The rows `first + r` of a tile, for every `step`-th r from `begin` to `end`, as one component sees them.
struct Turn {
    const Rows& rows;
    const double *anchor, *shares;
    i64 first, begin, end, step;

    __device__ double gap(i64 r, i64 j) const { return j < rows.d ? rows.stored(first + r, j) - anchor[j] : j == rows.d; }

    __device__ void add_squares(i64 j, double* out) const {
        double count = 0, sum = 0, squares = 0;
        for (i64 r = begin; r < end; r += step) {
            if (shares[r] < NOTHING) continue;
            const double g = gap(r, j);
            count += shares[r], sum = fma(shares[r], g, sum), squares = fma(shares[r] * g, g, squares);
        }
        out[j] += count, out[rows.d + j] += sum, out[2 * rows.d + j] += squares;
    }

    __device__ void add_products(i64 top, i64 left, i64 width, double* out) const {
        double products[SIDE][SIDE] = {}, down[SIDE], across[SIDE];
        for (i64 r = begin; r < end; r += step) {
            if (shares[r] < NOTHING) continue;
#pragma unroll
            for (int q = 0; q < SIDE; q++) down[q] = shares[r] * gap(r, top + q), across[q] = gap(r, left + q);
#pragma unroll
            for (int q = 0; q < SIDE * SIDE; q++)
                products[q / SIDE][q % SIDE] = fma(down[q / SIDE], across[q % SIDE], products[q / SIDE][q % SIDE]);
        }
#pragma unroll
        for (int q = 0; q < SIDE * SIDE; q++) out[(top + q / SIDE) * width + left + q % SIDE] += products[q / SIDE][q % SIDE];
    }
};

// `room[block]` has d + k lines of THREADS. Each thread adds its rows' log densities to its own place of `logs`.
__global__ void __launch_bounds__(THREADS) expect_and_sum(Rows rows, Components mixture, PerRow per_row, Sums sums, double* room, double* logs) {
    const i64 k = mixture.k, d = rows.d, side = sums.width / SIDE;
    const i64 n_pieces = side ? side * side : d, size = side ? sums.width * sums.width : 3 * d;
    double *x = room + blockIdx.x * (d + k) * THREADS, *shares = x + d * THREADS;
    for (i64 first = blockIdx.x * i64(THREADS); first < rows.n; first += gridDim.x * i64(THREADS)) {
        if (first + threadIdx.x < rows.n)
            logs[thread_number()] += expect(rows, first + threadIdx.x, mixture, per_row, x + threadIdx.x, shares + threadIdx.x);
        __syncthreads();
        for (i64 task = threadIdx.x; task < sums.n_groups * k * n_pieces; task += THREADS) {
            const i64 piece = task % n_pieces, c = task / n_pieces % k, group = task / n_pieces / k;
            const Turn turn{rows, sums.anchors + c * d, shares + c * THREADS, first, group, min(rows.n - first, i64(THREADS)), sums.n_groups};
            double* out = sums.values + ((blockIdx.x * sums.n_groups + group) * k + c) * size;
            if (!side) turn.add_squares(piece, out);
            else if (piece / side <= piece % side) turn.add_products(piece / side * SIDE, piece % side * SIDE, sums.width, out);
        }
        __syncthreads();
    }
}
