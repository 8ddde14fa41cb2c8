// Cluster sums in fixed point. Integer additions commute, so the sums are exact and the same on every run, and a
// row that leaves takes away just what it brought.
#include "warp.cuh"

constexpr int LIMB_BITS = 27;  // Three limbs hold any float64, and a limb has room for 2³⁶ terms.

// `limbs[copy][cluster][limb][j]` sums feature j, for j = d the weights, and for j = d + 1 in its first limb the rows.
// Limb l counts units of 2^(lowest + 27 l). Blocks add to different copies, to spread the contention.
struct Totals {
    u64* limbs;
    i64 n_copies, k, d, n_limbs, lowest;

    __device__ u64* of(i64 copy, i64 c, i64 l, i64 j) const { return limbs + ((copy * k + c) * n_limbs + l) * (d + 2) + j; }
};

// A row on its way from one cluster's limbs, if it had one, to another's.
struct Move {
    const Totals& totals;
    u64 *from, *to;

    __device__ void shift(i64 amount, int l, int j) const {
        if (amount == 0) return;
        if (from) atomicAdd(from + l * (totals.d + 2) + j, u64(-amount));
        atomicAdd(to + l * (totals.d + 2) + j, u64(amount));
    }
    __device__ void add(double term, int j) const {
        const i64 word = __double_as_longlong(term), sign = word < 0 ? -1 : 1;
        const int exponent = word >> 52 & 0x7ff, place = max(exponent, 1) - 1075 - int(totals.lowest);
        const u64 digits = ((word & ((1LL << 52) - 1)) | i64(exponent > 0) << 52) >> min(max(-place, 0), 63);
        const int l = max(place, 0) / LIMB_BITS, up = max(place, 0) % LIMB_BITS, mask = (1 << LIMB_BITS) - 1;
        shift(sign * (digits << up & mask), l, j);
        shift(sign * (digits >> (LIMB_BITS - up) & mask), l + 1, j);
        shift(sign * (digits >> (2 * LIMB_BITS - up)), l + 2, j);
    }
};

// Moves the rows whose label has changed; with no old labels, adds all. A warp lists those among its 32 × RUNS rows,
// and then shares each among `lanes` threads.
constexpr int RUNS = 4;

__global__ void transfer(Rows rows, const double* weights, const int* old_labels, const int* labels, i64 lanes, Totals totals) {
    __shared__ int lists[THREADS / 32][32 * RUNS];
    int *list = lists[threadIdx.x / 32], n_listed = 0;
    const i64 first = (thread_number() - lane()) * RUNS + lane();
    bool moves[RUNS];
    for (int run = 0; run < RUNS; run++) {
        const i64 i = min(first + 32 * run, rows.n - 1);
        moves[run] = (i == first + 32 * run) & (!old_labels || old_labels[i] != labels[i]) & (!weights || weights[i] != 0);
    }
    for (int run = 0; run < RUNS; run++) {
        const unsigned movers = __ballot_sync(~0u, moves[run]);
        if (moves[run]) list[n_listed + __popcll(movers & ((1u << lane()) - 1))] = first + 32 * run;
        n_listed += __popcll(movers);
    }
    __syncwarp();
    const int copy = blockIdx.x % unsigned(totals.n_copies), width = lanes, d = rows.d;
    for (int place = lane() / width; place < n_listed; place += 32 / width) {
        const i64 i = list[place];
        const double weight = weights ? weights[i] : 1;
        const Move move{totals, old_labels ? totals.of(copy, old_labels[i], 0, 0) : nullptr, totals.of(copy, labels[i], 0, 0)};
        for (int j = lane() % width; j < d; j += width) move.add(rows.at(i, j) * weight, j);
        if (lane() % width == 0) move.add(weight, d), move.shift(1, 0, d + 1);
    }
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
        for (i64 copy = 0; copy < totals.n_copies; copy++) limb += *totals.of(copy, c, l, j);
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
