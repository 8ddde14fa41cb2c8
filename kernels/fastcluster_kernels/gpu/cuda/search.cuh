// The one search: a thread takes a query through a *space* of points, and a *visitor* says what it is after.
// The grid's second dimension cuts the space into parts, for visitors whose results add up.
#include "gauge.cuh"
#include "tile.cuh"

// A visitor extends this with its `Job` and its own state. `begin()` sets the limit, and `take(point, rank)` sees
// each point within it. Points are numbered by their place in the space's rows.
struct Visitor {
    static constexpr bool nearest_first = true;
    Gauge gauge;
    i64 query, place;  // Its row, and its place among the queries.
    double limit;      // The greatest rank that is still of interest; negative once none is.

    __device__ bool wants(int node, double rank) const { return true; }
    __device__ void end() {}
};

// Every pair, through the register tile. It takes the kinds up to HAMMING.
struct Tiles {
    static constexpr int COLUMNS = 16;
    Rows points;
    i64 same_rows;

    template <class V>
    __device__ void walk(const Rows& queries, V& v) const {
        __shared__ i64 rows[THREADS];
        __shared__ double ranks[COLUMNS][THREADS];
        const i64 begin = blockIdx.y * points.n / gridDim.y, end = (blockIdx.y + 1) * points.n / gridDim.y;
        rows[threadIdx.x] = v.query;
        for (i64 first = begin; first < end && __syncthreads_or(v.limit >= 0); first += COLUMNS) {
            double sums[COLUMNS] = {};
            fold<double, COLUMNS>(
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
                double rank = ranks[point - first][threadIdx.x];
                if (queries.factors) {
                    const bool itself = same_rows && points.id(point) == v.query;
                    rank = itself ? 0 : settled(rank, queries.is_zero(v.query) || points.is_zero(points.id(point)));
                }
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

// Every pair, one at a time: for the kinds from MINKOWSKI on, whose time a tile would not shorten.
struct Pairs {
    Rows points;

    template <class V>
    __device__ void walk(const Rows& queries, V& v) const {
        const i64 end = (blockIdx.y + 1) * points.n / gridDim.y;
        for (i64 point = blockIdx.y * points.n / gridDim.y; point < end && v.limit >= 0; point++) {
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
    static constexpr int MOST_FEATURES = 8;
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

// Only the first `*count` queries are asked, if that is given.
template <class Space, class V>
__global__ void __launch_bounds__(THREADS, 4) search(Space space, Gauge gauge, Rows queries, const int* count, typename V::Job job) {
    const i64 n = count ? *count : queries.n, place = thread_number();
    if (place - threadIdx.x >= n) return;
    V v{{gauge, queries.id(min(place, n - 1)), place, -1}, job};
    if (place < n) v.begin();
    space.walk(queries, v);
    if (place < n) v.end();
}
