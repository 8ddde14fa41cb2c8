// Expectation-maximisation. A block takes tiles of THREADS rows: each warp finds the responsibilities of 32, and then
// the warps share out the moments. Each sum has one owner, so no order of threads changes its bits.
#include "warp.cuh"

constexpr int PANEL = 16;           // Coordinates are padded with zeros to whole panels, `width` in all.
constexpr double FARTHEST = 1e290;  // A squared distance that overflows counts as this.
constexpr double NOTHING = 1e-35;   // Counts gain 2e-15, next to which even very many such shares are nothing.

// A block's room: its rows as `x[j / 4][row][j % 4]`, which suits both products, and their `shares[c][row]`.
struct Tile {
    double *x, *shares;
    int width;

    __device__ double& at(int row, int j) const { return x[(j / 4 * THREADS + row) * 4 + j % 4]; }
    __device__ static int row_of_quad(int r) { return threadIdx.x - lane() + quad() + 8 * r; }
};

// Either `scales[c][j]`, or triangular `factors[c][i][j]` that are `stride` apart, which is 0 if they are tied.
// With no `log_peaks` there is no mixture, and the rows' shares are given.
struct Components {
    const double *log_peaks, *means, *scales, *factors;
    i64 k, stride;

    // Of the row that the lane owns.
    __device__ double squared_distance(const Tile& tile, int d, i64 c) const {
        const double* mean = means + c * tile.width;
        const auto gap = [&](int r, int j) { return tile.at(Tile::row_of_quad(r), j) - mean[j]; };
        double squared[4] = {};
        for (int j = member(); scales && j < d; j += 4)
            for (int r = 0; r < 4; r++) {
                const double z = gap(r, j) * scales[c * tile.width + j];
                squared[r] = fma(z, z, squared[r]);
            }
        for (int first = 0; factors && first < d; first += PANEL) {
            double z[4][2][2] = {};
            for (int i = member(); i - member() < min(first + PANEL, d); i += 4) {
                const double* line = factors + c * stride + i64(i) * tile.width + first + quad();
                for (int r = 0; r < 4; r += 2)
                    for (int half = 0; half < 2; half++) multiply(gap(r, i), gap(r + 1, i), line[8 * half], z[r][half], z[r + 1][half]);
            }
            for (int r = 0; r < 4; r++)
                for (int q = 0; q < 4; q++) squared[r] = fma(z[r][q / 2][q % 2], z[r][q / 2][q % 2], squared[r]);
        }
        return fmin(to_owners(squared, [](double a, double b) { return a + b; }), FARTHEST);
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

// With g = x − anchor, `values[block][c]` has `n_lines` of `width`: the sum of the shares, that of share × g, and
// then that of share × g², or those of share × g gᵀ, whose upper triangle is complete.
struct Sums {
    const double* anchors;
    double* values;
    i64 n_lines;
};

// Writes the weighted shares of row i, which the lane owns, and returns its weighted log density.
__device__ inline double expect(const Rows& rows, i64 i, const Components& mixture, const PerRow& per_row, const Tile& tile) {
    const bool is_row = i < rows.n;
    const double weight = !is_row ? 0 : per_row.weights ? per_row.weights[i] : 1;
    const i64 k = mixture.k;
    double* shares = tile.shares + Tile::row_of_quad(member());
    if (!mixture.log_peaks) {
        for (i64 c = 0; c < k; c++)
            shares[c * THREADS] = !is_row ? 0 : weight * (per_row.given_labels ? per_row.given_labels[i] == c : per_row.given_shares[i * k + c]);
        return 0;
    }
    double best = -infinity(), total = 0;
    i64 label = 0;
    for (i64 c = 0; c < k; c++) {
        const double score = shares[c * THREADS] = fma(mixture.squared_distance(tile, rows.d, c), -0.5, mixture.log_peaks[c]);
        if (score > best) best = score, label = c;
    }
    for (i64 c = 0; c < k; c++) total += shares[c * THREADS] = exp(shares[c * THREADS] - best);
    for (i64 c = 0; c < k; c++) {
        const double share = shares[c * THREADS] / total;
        if (is_row && per_row.probabilities.values) per_row.probabilities.set(i * k + c, share);
        shares[c * THREADS] = weight * share;
    }
    best += log(total);
    if (is_row && per_row.labels) per_row.labels[i] = label, per_row.log_densities[i] = best;
    return weight * best;
}

// A warp adds one component's moments for the panels at `top` and `left`, from four rows at a time.
template <bool CROSSED>
__device__ inline void add_moments(const Tile& tile, const double* shares, const double* anchor, int top, int left, double* out) {
    double count = 0, firsts[2] = {}, squares[2] = {}, products[2][2][2] = {};
    for (int first = 0; first < THREADS; first += 32)
        for (unsigned waiting = __ballot_sync(~0u, shares[first + lane()] >= NOTHING); waiting;) {
            const int step = (__ffs(waiting) - 1) & ~3, row = first + step + member();
            const double share = waiting >> (step + member()) & 1 ? shares[row] : 0;
            const auto gap = [&](int j) { return tile.at(row, j + quad()) - anchor[j + quad()]; };
            double down[2];
            for (int half = 0; half < 2; half++) {
                firsts[half] += down[half] = share * gap(top + 8 * half);
                if (!CROSSED) squares[half] = fma(down[half], gap(top + 8 * half), squares[half]);
            }
            for (int half = 0; CROSSED && half < 2; half++)
                multiply(down[0], down[1], gap(left + 8 * half), products[0][half], products[1][half]);
            count += share, waiting &= ~(15u << step);
        }
    const auto add_over_quad = [&](double value, int line, int j) {
        value = summed(value, 4);
        if (member() == 0) out[line * tile.width + j] += value;
    };
    if (left == 0) add_over_quad(count, 0, quad());
#pragma unroll
    for (int half = 0; half < 2; half++) {
        const int j = top + 8 * half + quad();
        if (top == left) add_over_quad(firsts[half], 1, j);
        if (!CROSSED) add_over_quad(squares[half], 2, j);
        for (int q = 0; CROSSED && q < 4; q++)
            out[(2LL + j) * tile.width + left + q / 2 * 8 + 2 * member() + q % 2] += products[half][q / 2][q % 2];
    }
}

// Each thread adds its rows' log densities to its own place of `logs`.
__global__ void __launch_bounds__(THREADS, 4) expect_and_sum(Rows rows, Components mixture, PerRow per_row, Sums sums, double* room, double* logs) {
    const int k = mixture.k, d = rows.d, width = (d + PANEL - 1) / PANEL * PANEL;
    double* x = room + blockIdx.x * i64(width + k) * THREADS;
    const Tile tile{x, x + width * THREADS, width};
    for (i64 first = blockIdx.x * i64(THREADS); first < rows.n; first += gridDim.x * i64(THREADS)) {
        for (int j = member(); j < width; j += 4)
            for (int r = 0; r < 4; r++) {
                const int row = Tile::row_of_quad(r);
                tile.at(row, j) = j < d ? rows.stored(min(first + row, rows.n - 1), j) : 0;
            }
        logs[thread_number()] += expect(rows, first + Tile::row_of_quad(member()), mixture, per_row, tile);
        __syncthreads();
        for (int c = 0, task = 0; sums.values && c < k; c++)
            for (int top = 0; top < width; top += PANEL)
                for (int left = top; left < (sums.n_lines > 3 ? width : top + 1); left += PANEL) {
                    if (task++ % (THREADS / 32) != threadIdx.x / 32) continue;
                    const double *shares = tile.shares + c * THREADS, *anchor = sums.anchors + i64(c) * width;
                    double* out = sums.values + (i64(blockIdx.x) * k + c) * sums.n_lines * width;
                    if (sums.n_lines > 3) add_moments<true>(tile, shares, anchor, top, left, out);
                    else add_moments<false>(tile, shares, anchor, top, left, out);
                }
        __syncthreads();
    }
}
