// Squared distances as ‖x‖² + ‖y‖² − 2x·y in float64, from tensor cores.
#include "warp.cuh"

// Rows less an origin, as `multiply` takes them: `values[row / 8][j / 4][row % 8][j % 4]`, padded with zeros.
struct Centred {
    double *values, *squares;
    i64 n_steps;

    // What this lane has of the eight rows from `first` on, one value every 32 places.
    __device__ double* of(i64 first) const { return values + first * 4 * n_steps + lane(); }
};

// Of the quad's rows `top + quad + 8r`, and the columns `left + 8 × tile + 2 × member + c`.
template <int TILES>
__device__ inline void dot_products(const Centred& rows, i64 top, const Centred& columns, i64 left, double (&sums)[4][TILES][2]) {
    const double *x = rows.of(top), *y = columns.of(left);
    const int stride = 32 * rows.n_steps;
#pragma unroll 2
    for (int step = 0; step < stride; step += 32) {
        double own[4];
        for (int r = 0; r < 4; r++) own[r] = x[r * stride + step];
#pragma unroll
        for (int tile = 0; tile < TILES; tile++)
            for (int r = 0; r < 4; r += 2) multiply(own[r], own[r + 1], y[tile * stride + step], sums[r][tile], sums[r + 1][tile]);
    }
}
