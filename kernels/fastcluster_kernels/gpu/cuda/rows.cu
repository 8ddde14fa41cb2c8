// Passes that take each row alone.
#include "rows.cuh"

// Without their sign, floats order as their bits do, and NaN comes last. One less than zero is the greatest word.
__global__ void extremes(Rows rows, u64* found) {
    u64 low = ~0ull, high = 0;
    for (i64 place = thread_number(); place < rows.n * rows.d; place += gridDim.x * i64(THREADS)) {
        const u64 word = __double_as_longlong(rows.stored(0, place)) & ~0ull >> 1;
        low = min(low, word - 1), high = max(high, word);
    }
    atomicMin(found, low), atomicMax(found + 1, high);
}

// Squares are summed in units of a power of two near the row's peak, so that none overflows or vanishes.
__global__ void inverse_lengths(Rows rows, double* factors) {
    const i64 i = thread_number();
    if (i >= rows.n) return;
    double peak = 0, squares = 0;
    for (i64 j = 0; j < rows.d; j++) peak = fmax(peak, fabs(rows.stored(i, j)));
    const int exponent = peak > 0 ? ilogb(peak) : 0;
    for (i64 j = 0; j < rows.d; j++) {
        const double x = ldexp(rows.stored(i, j), -exponent);
        squares += x * x;
    }
    factors[i] = peak > 0 ? ldexp(1 / sqrt(squares), -exponent) : 0;
}

__global__ void copy_rows(Rows rows, double* out) {
    const i64 place = thread_number();
    if (place < rows.n * rows.d) out[place] = rows.at(rows.id(place / rows.d), place % rows.d);
}

__global__ void squared_distances(Rows rows, const double* centres, const int* labels, double* out) {
    const i64 i = thread_number();
    if (i >= rows.n) return;
    double squared = 0;
    for (i64 j = 0; j < rows.d; j++) {
        const double gap = rows.at(i, j) - centres[labels[i] * rows.d + j];
        squared += gap * gap;
    }
    out[i] = rows.factors ? settled(squared, rows.is_zero(i)) : squared;
}
