// The one search: a thread takes a query through a *space* of points, and a *visitor* says what it is after.
// The grid's second dimension cuts the space into parts, for visitors whose results add up.
#include "gauge.cuh"
#include "products.cuh"
#include "screen.cuh"
#include "tile.cuh"

// A visitor extends this with its `Job` and its own state. `begin()` sets the limit, and `take(point, rank)` sees
// each point within it, but for some that `considers` or `wants` turn down. Points are numbered by their place in the space's rows.
struct Visitor {
    static constexpr bool nearest_first = true;
    Gauge gauge;
    i64 query, place;  // Its row, and its place among the queries.
    double limit;      // The greatest rank that is still of interest; negative once none is.

    __device__ bool wants(int node, double rank) const { return true; }
    __device__ bool considers(i64 point) const { return true; }
    __device__ void end() {}
};

// Where this block's part of n points begins, or with `next` where it ends. Parts are whole multiples of `unit`.
__device__ inline i64 border(i64 n, bool next, int unit = 1) {
    return min((blockIdx.y + next) * ((n + unit - 1) / unit) / gridDim.y * unit, n);
}

// A rank as it counts under cosine, between rows that may be zero or the same.
__device__ inline double settled(double rank, const Rows& queries, i64 query, const Rows& points, i64 row, bool same_rows) {
    return !queries.factors ? rank : same_rows && row == query ? 0 : settled(rank, queries.is_zero(query) || points.is_zero(row));
}

// Every pair, through the register tile. It takes the kinds up to HAMMING.
struct Tiles {
    static constexpr int COLUMNS = 16, BLOCKS = 4;
    Rows points;
    i64 same_rows;

    template <class V>
    __device__ void walk(const Rows& queries, V& v) const {
        __shared__ i64 rows[THREADS];
        __shared__ double ranks[COLUMNS][THREADS];
        const i64 begin = border(points.n, false), end = border(points.n, true);
        rows[threadIdx.x] = v.query;
        for (i64 first = begin; first < end && __syncthreads_or(v.limit >= 0); first += COLUMNS) {
            double sums[COLUMNS] = {};
            fold<COLUMNS>(
                points.d, first == begin, [&](int thread, i64 j) { return queries.at(rows[thread], j); },
                [&](int column, i64 j) { return points.at(points.id(min(first + column, end - 1)), j); },
                [&](double x, const double* theirs) {
                    if (v.gauge.kind <= CHORD) step<EUCLIDEAN>(sums, x, theirs);
                    else if (v.gauge.kind == MANHATTAN) step<MANHATTAN>(sums, x, theirs);
                    else if (v.gauge.kind == HAMMING) step<HAMMING>(sums, x, theirs);
                    else step<CHEBYSHEV>(sums, x, theirs);
                });
#pragma unroll
            for (int c = 0; c < COLUMNS; c++) ranks[c][threadIdx.x] = sums[c];
#pragma unroll 1
            for (i64 point = first; point < min(first + COLUMNS, end); point++) {
                const double rank = settled(ranks[point - first][threadIdx.x], queries, v.query, points, points.id(point), same_rows);
                if (rank <= v.limit) v.take(point, rank);
            }
        }
    }

    template <Kind KIND>
    __device__ static void step(double (&sums)[COLUMNS], double x, const double* theirs) {
#pragma unroll
        for (int c = 0; c < COLUMNS; c++) sums[c] = Gauge{KIND}.step(sums[c], x - theirs[c]);
    }
};

// The pairs that the screen cannot rule out, in order, each measured directly. It takes the kinds up to CHORD.
struct Screened {
    static constexpr int BLOCKS = 3;
    Rows points;
    i64 same_rows;
    Screen screen;

    template <class V>
    __device__ void walk(const Rows& queries, V& v) const {
        int ids[4];
        from_owners(int(v.query), ids);
        const unsigned end = border(points.n, true, SCREENED);
        for (unsigned first = border(points.n, false, SCREENED); first < end && __ballot_sync(~0u, v.limit >= 0); first += SCREENED) {
            const auto scores = screen.scores<SCREENED / 8>(queries, ids, first);
            const double limit = v.limit + (queries.factors ? 1e-30 : 0);  // So much may be settled as zero.
            for (u64 near = scores.within(screen.score_above(limit, scores.square)); near && v.limit >= 0; near &= near - 1) {
                const i64 point = first + __ffsll(near) - 1;
                if (point >= end || !v.considers(point)) continue;
                const i64 row = points.id(point);
                const double rank = settled(squared_between(queries, v.query, points, row), queries, v.query, points, row, same_rows);
                if (rank <= v.limit) v.take(point, rank);
            }
        }
    }
};

// Every pair, by dot products. Where those cancel too many digits, the warp takes direct differences as well.
struct Products {
    static constexpr int TILES = 4, COLUMNS = 8 * TILES, BLOCKS = 3;
    Rows points;
    Centred centred_points, centred_queries;

    template <class V>
    __device__ void walk(const Rows& queries, V& v) const {
        __shared__ double ranks[COLUMNS][THREADS + 4];
        const i64 top = v.place - lane(), end = border(points.n, true, COLUMNS);
        const double least_share = (points.d + 8) * 0x1p-52 / 2e-12;
        for (i64 first = border(points.n, false, COLUMNS); first < end; first += COLUMNS) {
            double sums[4][TILES][2] = {};
            dot_products(centred_queries, top, centred_points, first, sums);
            const auto rank = [&](int r, int column) -> double& { return ranks[column][threadIdx.x - lane() + quad() + 8 * r]; };
            const auto column_at = [](int c) { return c / 2 * 8 + 2 * member() + c % 2; };
            unsigned cancelled = 0;
            __syncwarp();
#pragma unroll
            for (int q = 0; q < COLUMNS; q++) {
                const int r = q % 4, c = q / 4;
                const double both = centred_queries.squares[top + quad() + 8 * r] + centred_points.squares[first + column_at(c)];
                cancelled |= unsigned(!((rank(r, column_at(c)) = fma(sums[r][c / 2][c % 2], -2, both)) > fma(both, least_share, 1e-290))) << q;
            }
#pragma unroll 1
            for (int r = 0; r < 4; r++) {
                if (!(cancelled >> r & 0x11111111)) continue;
                const i64 query = queries.id(min(top + quad() + 8 * r, queries.n - 1));
                int ids[2 * TILES];
                double squared[2 * TILES] = {};
                for (int c = 0; c < 2 * TILES; c++) ids[c] = points.id(min(first + column_at(c), end - 1));
                for (i64 j = 0; j < points.d; j++)
                    for (int c = 0; c < 2 * TILES; c++) squared[c] = Gauge{EUCLIDEAN}.step(squared[c], queries.stored(query, j) - points.stored(ids[c], j));
                for (int c = 0; c < 2 * TILES; c++)
                    if (cancelled >> (4 * c + r) & 1) rank(r, column_at(c)) = squared[c];
            }
            __syncwarp();
            for (int c = 0; c < min(end - first, i64(COLUMNS)) && v.limit >= 0; c++) v.take(first + c, ranks[c][threadIdx.x]);
        }
    }
};

// Every pair, one at a time: for the kinds from MINKOWSKI on, whose time a tile would not shorten.
struct Pairs {
    static constexpr int BLOCKS = 4;
    Rows points;

    template <class V>
    __device__ void walk(const Rows& queries, V& v) const {
        const i64 end = border(points.n, true);
        for (i64 point = border(points.n, false); point < end && v.limit >= 0; point++) {
            const double rank = measure(v.gauge, queries, v.query, points.id(point));
            if (rank <= v.limit) v.take(point, rank);
        }
    }

    __device__ double measure(const Gauge& gauge, const Rows& queries, i64 a, i64 b) const {
        if (gauge.kind >= STORED) return gauge.kind == STORED ? points.stored(a, b) : points.stored(b, a);
        const auto gap = [&](i64 j) { return queries.at(a, j) - points.at(b, j); };
        if (gauge.kind != HAVERSINE) return gauge.rank(gap);
        const double north = sin(gap(0) / 2), east = sin(gap(1) / 2);
        const double haversine = north * north + cos(queries.at(a, 0)) * cos(points.at(b, 0)) * (east * east);
        return 2 * asin(sqrt(fmin(fmax(haversine, 0.0), 1.0)));
    }
};

// A balanced kd-tree with tight boxes. The root is node 1, and the children of node i are 2i and 2i + 1.
// The point at *position* p is row `order[p]`, with coordinates `points[p]`. Leaves share the positions evenly.
struct Tree {
    static constexpr int MOST_FEATURES = 8, BLOCKS = 4;
    const double* points;
    const int* order;
    const double* boxes;  // [node][axis][low or high]
    i64 n, depth;

    template <class V>
    __device__ void walk(const Rows& queries, V& v) const {
        __shared__ double coordinates[MOST_FEATURES][THREADS];
        const i64 d = v.gauge.d;
        for (i64 j = 0; j < d; j++) coordinates[j][threadIdx.x] = queries.at(v.query, j);
        const auto rank_to = [&](i64 node) {
            const double rank = v.gauge.rank([&](i64 j) {
                const double x = coordinates[j][threadIdx.x], *box = boxes + 2 * (node * d + j);
                return x - fmin(fmax(x, box[0]), box[1]);
            });
            return v.gauge.kind == MINKOWSKI ? rank * (1 - 0x1p-40) : rank;  // pow need not be monotonic.
        };

        // There is no stack: bit b of `pending` says that the sibling of the ancestor b levels up is still to do.
        for (int node = gridDim.y + blockIdx.y, pending = 0; v.limit >= 0;) {
            const double rank = rank_to(node);
            if (rank <= v.limit && v.wants(node, rank)) {
                const i64 leaf = node - (1LL << depth);
                if (leaf < 0) {
                    node = 2 * node + (V::nearest_first && rank_to(2 * node + 1) < rank_to(2 * node));
                    pending = 2 * pending + 1;
                    continue;
                }
                for (i64 p = leaf * n >> depth; p < (leaf + 1) * n >> depth; p++) {
                    const double found = v.gauge.rank([&](i64 j) { return coordinates[j][threadIdx.x] - points[p * d + j]; });
                    if (found <= v.limit) v.take(order[p], found);
                }
            }
            if (!pending) return;
            const int up = __ffs(pending) - 1;
            node = (node >> up) ^ 1, pending = (pending >> up) ^ 1;
        }
    }
};

// Only the first `*count` queries are asked, if that is given. A space leaves registers for so many `BLOCKS` at once.
template <class Space, class V>
__global__ void __launch_bounds__(THREADS, Space::BLOCKS) search(Space space, Gauge gauge, Rows queries, const int* count, typename V::Job job) {
    const i64 n = count ? *count : queries.n, place = thread_number();
    if (place - threadIdx.x >= n) return;
    V v{{gauge, queries.id(min(place, n - 1)), place, -1}, job};
    if (place < n) v.begin();
    space.walk(queries, v);
    if (place < n) v.end();
}
