// The screen: bounds on squared distances, from tensor cores. Each coordinate is split into two bfloat16 numbers, and
// three products of those give 15 bits. A warp scores its 32 rows against up to 64 points at a time.
#include "warp.cuh"

constexpr int SCREENED = 64, TERMS = 16;  // Points at a time, and the coordinates in one product.

struct __align__(16) Quarter { float values[4]; };

struct __align__(16) Split {
    Four high, low;

    __device__ static Split of(const Quarter& x) {
        Split split;
        for (int p = 0; p < 2; p++) {
            const unsigned high = split.high.pairs[p] = paired(x.values[2 * p], x.values[2 * p + 1]);
            split.low.pairs[p] = paired(x.values[2 * p] - first_of(high), x.values[2 * p + 1] - second_of(high));
        }
        return split;
    }
};

// A *score* is ‖c‖² − 2x·c, less gamma × ‖c‖². These are of a quad's rows and 8 × TILES points. Methods speak of the
// row that the lane owns, and `square` is its ‖x‖².
template <int TILES>
struct Scores {
    float values[4][TILES][2], square;

    __device__ float least() const {
        float found[4];
#pragma unroll
        for (int r = 0; r < 4; r++) {
            found[r] = values[r][0][0];
#pragma unroll
            for (int c = 1; c < 2 * TILES; c++) found[r] = fminf(found[r], values[r][c / 2][c % 2]);
        }
        return to_owners(found, [](float a, float b) { return fminf(a, b); });
    }

    // A bit for each point whose score is not above a bound.
    __device__ u64 within(float bound) const {
        float bounds[4];
        from_owners(bound, bounds);
        u64 found = 0;
#pragma unroll
        for (int first = 0; first < TILES; first += 4) {
            unsigned bits[4] = {};
#pragma unroll
            for (int r = 0; r < 4; r++) {
#pragma unroll
                for (int c = 0; c < 2 * min(TILES, 4); c++)
                    if (!(values[r][first + c / 2][c % 2] > bounds[r])) bits[r] += 1u << (c / 2 * 8 + c % 2);
                bits[r] <<= 2 * member();
            }
            found |= u64(to_owners(bits, [](unsigned a, unsigned b) { return a | b; })) << 8 * first;
        }
        return found;
    }
};

// It sees x as (x − origin) × scale. There, ‖x‖² + ‖c‖² − 2x·c errs by less than gamma × (‖x‖² + ‖c‖²) + TINY.
// With `shifts`, which are −origin × scale, float32 rows need no float64. `codes[tile][slab][lane]` has −2c, as
// `multiply` takes it, and `squares` the discounted ‖c‖². All are padded to whole products.
struct Screen {
    static constexpr float TINY = 0x1p-60f, FAR = 0x1p120f;
    const double* origin;
    const Quarter* shifts;
    double scale, gamma;
    Split* codes;
    float* squares;

    __device__ double seen(const Rows& rows, i64 row, int j) const { return j < rows.d ? (rows.at(row, j) - origin[j]) * scale : 0; }

    // Four coordinates of each of a quad's rows, from j on.
    __device__ void fetch(const Rows& rows, const int (&ids)[4], int j, Quarter (&x)[4]) const {
        const float *values = static_cast<const float*>(rows.values) + j, factor = scale;
        const int d = rows.d;
        const bool is_narrow = shifts && !rows.wide && !rows.factors;
        if (is_narrow && d % 4 == 0 && u64(values) % 16 == 0)
            for (int r = 0; r < 4; r++) x[r] = j < d ? *reinterpret_cast<const Quarter*>(values + i64(ids[r]) * d) : Quarter{};
        else if (is_narrow)
            for (int q = 0; q < 16; q++) x[q / 4].values[q % 4] = j + q % 4 < d ? values[i64(ids[q / 4]) * d + q % 4] : 0;
        else {
#pragma unroll 1
            for (int q = 0; q < 4; q++)  // A coordinate at a time, which spares registers.
                for (int r = 0; r < 4; r++) x[r] = {x[r].values[1], x[r].values[2], x[r].values[3], float(seen(rows, ids[r], j + q))};
            return;
        }
        const Quarter shift = shifts[j / 4];
        for (int q = 0; q < 16; q++) x[q / 4].values[q % 4] = fmaf(x[q / 4].values[q % 4], factor, shift.values[q % 4]);
    }

    template <int TILES>
    __device__ Scores<TILES> scores(const Rows& rows, const int (&ids)[4], i64 first) const {
        const int n_slabs = (int(rows.d) + TERMS - 1) / TERMS;
        const Split* code = codes + first / 8 * n_slabs * 32 + lane();
        Scores<TILES> found;
        float own_squares[4] = {};
#pragma unroll
        for (int c = 0; c < 2 * TILES; c++)
            for (int r = 0; r < 4; r++) found.values[r][c / 2][c % 2] = squares[first + c / 2 * 8 + 2 * member() + c % 2];
#pragma unroll 1
        for (int slab = 0; slab < n_slabs; slab++, code += 32) {
            Quarter quarters[4] = {};
            fetch(rows, ids, slab * TERMS + 4 * member(), quarters);
            Split x[4];
#pragma unroll
            for (int r = 0; r < 4; r++) {
                for (float value : quarters[r].values) own_squares[r] = fmaf(value, value, own_squares[r]);
                x[r] = Split::of(quarters[r]);
            }
#pragma unroll
            for (int tile = 0; tile < TILES; tile++) {
                const Split c = code[tile * n_slabs * 32];
                const auto add = [&](Four Split::*part, Four column) {
                    for (int r = 0; r < 4; r += 2) multiply(x[r].*part, x[r + 1].*part, column, found.values[r][tile], found.values[r + 1][tile]);
                };
                add(&Split::low, c.high), add(&Split::high, c.low), add(&Split::high, c.high);
            }
        }
        found.square = to_owners(own_squares, [](float a, float b) { return a + b; });
        return found;
    }

    // The greatest score of a point at this squared distance, in true units. A row beyond the scale rules out nothing.
    __device__ float score_above(double squared, float square) const {
        const double score = squared * scale * scale - square * (1 - gamma) + TINY;
        return square < FAR ? score + fabs(score) * 0x1p-22 : infinity();
    }

    // How far above score + ‖x‖² the squared distance D can lie: 2 gamma (‖x‖² + ‖c‖²), with ‖c‖² ≤ 2‖x‖² + 2D.
    __device__ float doubt(float score, float square) const {
        return gamma < 0.125 ? __fdividef(gamma, 1 - 4 * float(gamma)) * fmaf(11, square, 4 * score) + 4 * TINY : infinity();
    }
};
