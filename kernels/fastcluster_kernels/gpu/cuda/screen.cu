// Preparing points for the screen, and labelling rows with it. The rows that it leaves in doubt are listed for `Least`.
#include "screen.cuh"

// A quad takes a point. The points that pad the last tiles are farther than any.
__global__ void encode(Screen screen, Rows points) {
    const i64 c = thread_number() / 4, n_slabs = (points.d + TERMS - 1) / TERMS;
    double square = 0;
    for (int slab = 0; slab < n_slabs; slab++) {
        Quarter code;
        for (int q = 0; q < 4; q++) {
            const double x = c < points.n ? screen.seen(points, points.id(c), slab * TERMS + 4 * member() + q) : 0;
            code.values[q] = -2 * x, square += x * x;
        }
        screen.codes[(c / 8 * n_slabs + slab) * 32 + lane()] = Split::of(code);
    }
    square = summed(square, 4);
    if (member() == 0) screen.squares[c] = c < points.n ? square * (1 - screen.gamma) : Screen::FAR;
}

// Each has a squared distance that its nearest point is within.
struct Doubtful {
    int *rows, *count;
    double* limits;
};

// A row is settled if only one score is within the doubt of the least.
template <int TILES>
__global__ void __launch_bounds__(THREADS, TILES < 8 ? 4 : 3) label_rows(Rows rows, Screen screen, i64 k, int* labels, Doubtful doubtful) {
    const i64 i = thread_number(), ahead = i + (1 << 17);
    if (i - lane() >= rows.n) return;
    if (ahead < rows.n && rows.d <= 32) prefetch(static_cast<const float*>(rows.values) + (ahead * rows.d << rows.wide));
    int ids[4], label = 0, n_near = 0;
    for (int r = 0; r < 4; r++) ids[r] = min(i - member() + r, rows.n - 1);
    float least = infinity(), bound, square;
    for (i64 first = 0; first < k; first += 8 * TILES) {
        const Scores<TILES> scores = screen.scores<TILES>(rows, ids, first);
        const float earlier = least;
        least = fminf(least, scores.least()), square = scores.square, bound = least + screen.doubt(least, square);
        if (earlier > bound) n_near = 0;
        if (const u64 near = scores.within(bound)) n_near += __popcll(near), label = first + __ffsll(near) - 1;
    }
    if (i >= rows.n) return;
    labels[i] = label;
    if (n_near == 1 && !rows.is_zero(i)) return;
    const int place = atomicAdd(doubtful.count, 1);
    doubtful.rows[place] = i;
    doubtful.limits[place] = rows.is_zero(i) ? infinity() : (double(bound) + square) / screen.scale / screen.scale * (1 + 0x1p-20) + 1e-300;
}
