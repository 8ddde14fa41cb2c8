// Cluster sums in fixed point. Integer additions commute, so the sums are exact and the same on every run, and a
// row that leaves takes away just what it brought.
#include "rows.cuh"

constexpr int LIMB_BITS = 27;  // Three limbs hold any float64, and a limb has room for 2³⁶ terms.

// `limbs[copy][cluster][j]` sums feature j, for j = d the weights, and for j = d + 1 in its first limb the rows.
// Limb l counts units of 2^(lowest + 27 l). Blocks add to different copies, to spread the contention.
struct Totals {
    u64* limbs;
    i64 n_copies, k, d, n_limbs, lowest;

    __device__ u64* of(i64 copy, i64 c, i64 j) const { return limbs + ((copy * k + c) * (d + 2) + j) * n_limbs; }

    __device__ void move(double term, i64 from, i64 to, i64 j) const {
        if (term == 0) return;
        const int top = ilogb(term) - lowest;
        for (int l = top / LIMB_BITS; top >= 0 && l >= 0 && term != 0; l--) {
            const double piece = trunc(ldexp(term, int(-lowest - l * LIMB_BITS)));
            term -= ldexp(piece, int(lowest + l * LIMB_BITS));
            shift(i64(piece), from, to, j, l);
        }
    }
    __device__ void shift(i64 amount, i64 from, i64 to, i64 j, int l) const {
        if (from >= 0) atomicAdd(of(blockIdx.x % n_copies, from, j) + l, u64(-amount));
        atomicAdd(of(blockIdx.x % n_copies, to, j) + l, u64(amount));
    }
};

// Moves the rows whose label has changed; with no old labels, adds all. A row is shared among `lanes` threads.
__global__ void transfer(Rows rows, const double* weights, const int* old_labels, const int* labels, i64 lanes, Totals totals) {
    const i64 i = thread_number() / lanes, lane = thread_number() % lanes;
    if (i >= rows.n) return;
    const int from = old_labels ? old_labels[i] : -1, to = labels[i];
    const double weight = weights ? weights[i] : 1;
    if (from == to || weight == 0) return;
    for (i64 j = lane; j < rows.d; j += lanes) totals.move(rows.at(i, j) * weight, from, to, j);
    if (lane == 0) totals.move(weight, from, to, rows.d), totals.shift(1, from, to, rows.d + 1, 0);
}

// A number kept as value + error, which has twice the digits of float64 (Knuth's two-sum).
struct Long {
    double value, error;

    __device__ void add(double term) {
        const double sum = value + term, taken = sum - value;
        error += (value - (sum - taken)) + (term - taken), value = sum;
    }
};

__device__ inline Long read(const Totals& totals, const double* bases, i64 c, i64 j) {
    Long total{bases[c * (totals.d + 2) + j], 0};
    for (int l = 0; l < totals.n_limbs; l++) {
        i64 limb = 0;
        for (i64 copy = 0; copy < totals.n_copies; copy++) limb += totals.of(copy, c, j)[l];
        const int exponent = j > totals.d ? 0 : totals.lowest + l * LIMB_BITS;
        total.add(ldexp(double(limb % (1LL << 32)), exponent)), total.add(ldexp(double(limb / (1LL << 32)), exponent + 32));
    }
    return total;
}

// Per cluster: its mean, its weight and its count, with `bases` added to the sums.
__global__ void average(Totals totals, const double* bases, double* out) {
    const i64 c = thread_number() / (totals.d + 2), j = thread_number() % (totals.d + 2);
    if (c >= totals.k) return;
    const Long sum = read(totals, bases, c, j), weights = read(totals, bases, c, totals.d);
    const double weight = weights.value + weights.error;
    double result = sum.value + sum.error;
    if (j < totals.d && weight > 0) {  // One step of refinement rounds correctly: the mean of equal rows is that row.
        result *= 1 / weight;
        result += (fma(result, -weight, sum.value) + sum.error) * (1 / weight);
    }
    out[thread_number()] = result;
}
