// Nearest centres through a float32 screen, with no n × k matrix. Rows that it leaves in doubt are listed for `Least`.
#include "tile.cuh"

constexpr int COLUMNS = 32;

// The screen sees x as (x − origin) × scale, in float32 if there is a `narrow_origin`. In it, ‖x‖² + ‖c‖² − 2x·c is within
// gamma × (‖x‖² + ‖c‖²) of the true value. `codes` holds −2c, and `squares` ‖c‖².
struct Screen {
    const double* origin;
    const float* narrow_origin;
    double scale, gamma;
    i64 k;
    float *codes, *squares;

    __device__ float seen(const Rows& rows, i64 i, i64 j) const {
        if (narrow_origin) return (static_cast<const float*>(rows.values)[i * rows.d + j] - narrow_origin[j]) * float(scale);
        return (rows.at(i, j) - origin[j]) * scale;
    }
};

__global__ void encode(Screen screen, const double* centres, i64 d) {
    const i64 c = thread_number();
    if (c >= screen.k) return;
    double square = 0;
    for (i64 j = 0; j < d; j++) {
        const double x = (centres[c * d + j] - screen.origin[j]) * screen.scale;
        screen.codes[c * d + j] = -2 * x, square += x * x;
    }
    screen.squares[c] = square;
}

// A score is the squared distance without ‖x‖², and less gamma × ‖c‖². A row is settled if its second least score
// is above the least by more than both could err.
__global__ void __launch_bounds__(THREADS) screen_rows(Rows rows, Screen screen, int* labels, int* doubtful, int* n_doubtful) {
    const i64 i = thread_number(), top = i - threadIdx.x;
    const float discount = 1 - screen.gamma;
    float least = infinity(), second = least, square = 0;
    int label = 0;
    for (i64 first = 0; first < screen.k; first += COLUMNS) {
        float sums[COLUMNS] = {};
        square = 0;
        fold<float, COLUMNS>(
            rows.d, first == 0, [&](int thread, i64 j) { return screen.seen(rows, min(top + thread, rows.n - 1), j); },
            [&](int column, i64 j) { return screen.codes[min(first + column, screen.k - 1) * rows.d + j]; },
            [&](float x, const float* theirs) {
                square = fmaf(x, x, square);
#pragma unroll
                for (int c = 0; c < COLUMNS; c++) sums[c] = fmaf(x, theirs[c], sums[c]);
            });
#pragma unroll
        for (int c = 0; c < COLUMNS; c++) {
            if (first + c >= screen.k) break;
            const float score = fmaf(screen.squares[first + c], discount, sums[c]);
            second = fminf(second, fmaxf(score, least));
            if (score < least) least = score, label = first + c;
        }
    }
    if (i >= rows.n) return;
    labels[i] = label;
    const double error = 2 * screen.gamma * (1 + screen.gamma) * (double(square) + screen.squares[label]) + 0x1p-60;
    if (!(double(second) - least > error) || rows.is_zero(i)) doubtful[atomicAdd(n_doubtful, 1)] = i;
}
