// Visitors that ask about a query's surroundings. A *range* per node is the (least, greatest) of a value per row.
#include "search.cuh"

// A max-heap of (rank, row), in a query's own stretch of the results.
struct Heap {
    double* ranks;
    i64* rows;

    __device__ bool precedes(double rank, i64 row, i64 place) const {
        return rank < ranks[place] || (rank == ranks[place] && row < rows[place]);
    }
    // Puts an entry at or below a hole.
    __device__ void sift(i64 size, i64 hole, double rank, i64 row) const {
        for (i64 child; (child = 2 * hole + 1) < size; hole = child) {
            child += child + 1 < size && precedes(ranks[child], rows[child], child + 1);
            if (!precedes(rank, row, child)) break;
            ranks[hole] = ranks[child], rows[hole] = rows[child];
        }
        ranks[hole] = rank, rows[hole] = row;
    }
    __device__ void sort(i64 size) const {
        for (i64 last = size - 1; last > 0; last--) {
            const double rank = ranks[last];
            const i64 row = rows[last];
            ranks[last] = ranks[0], rows[last] = rows[0];
            sift(last, 0, rank, row);
        }
    }
    __device__ void to_distances(const Gauge& gauge, i64 size) const {
        for (i64 i = 0; i < size; i++) ranks[i] = gauge.distance(ranks[i]);
    }
};

// The k nearest, nearest first, with ties going to the lowest row. A place that stays empty is infinitely far.
struct KNearest : Visitor {
    struct Job { double* distances; i64* rows; i64 k; const double* node_rows; } job;
    Heap heap;

    __device__ void begin() {
        heap = {job.distances + query * job.k, job.rows + query * job.k}, limit = infinity();
        for (i64 i = 0; i < job.k; i++) heap.ranks[i] = limit, heap.rows[i] = 1LL << 62;
    }
    // A node that can at best tie is of use only if it has a lower row, so duplicates cost little.
    __device__ bool wants(int node, double rank) const { return rank < limit || job.node_rows[2LL * node] < heap.rows[0]; }
    __device__ void take(i64 row, double rank) {
        if (heap.precedes(rank, row, 0)) heap.sift(job.k, 0, rank, row), limit = heap.ranks[0];
    }
    __device__ void end() { heap.sort(job.k), heap.to_distances(gauge, job.k); }
};

// The weight in reach, or any total from `enough` up. With no weights, each row has 1.
struct Weigh : Visitor {
    struct Job { double reach, enough; const double* weights; double* totals; } job;
    double total;

    __device__ void begin() { limit = job.reach; }
    __device__ void take(i64 row, double) {
        total += job.weights ? job.weights[row] : 1;
        if (total >= job.enough) limit = -1;
    }
    __device__ void end() { job.totals[query] = total; }
};

// Lists the rows in reach, which `Weigh` has counted.
struct Collect : Visitor {
    struct Job { double reach; const i64* starts; double* distances; i64* rows; i64 sorted; } job;
    Heap list;
    i64 size;

    __device__ void begin() { limit = job.reach, list = {job.distances + job.starts[query], job.rows + job.starts[query]}; }
    __device__ void take(i64 row, double rank) { list.ranks[size] = rank, list.rows[size++] = row; }
    __device__ void end() {
        if (job.sorted) {
            for (i64 hole = size / 2 - 1; hole >= 0; hole--) list.sift(size, hole, list.ranks[hole], list.rows[hole]);
            list.sort(size);
        }
        list.to_distances(gauge, size);
    }
};

// The least label in reach, or -1, which is also the label of a row that has none.
struct LeastLabel : Visitor {
    struct Job { double reach; const i64* labels; const double* node_labels; i64* found; } job;
    u64 least;

    __device__ void begin() { limit = job.reach, least = ~0ull; }
    __device__ bool wants(int node, double) const { return job.node_labels[2LL * node] < least; }
    __device__ void take(i64 row, double) { least = min(least, u64(job.labels[row])); }
    __device__ void end() { job.found[query] = least; }
};

// Adds to `sums[part][j][query]` the weighted offsets of the rows in reach from the query's origin, and for j = d
// their weight. With a decay, a row weighs exp(decay × (rank − nearest[query])). Rows come in one order for all
// queries, so that equal windows with equal origins get equal means.
struct Window : Visitor {
    static constexpr bool nearest_first = false;
    struct Job { double reach, decay; Rows points; const double *nearest, *origins; double* sums; i64 m; } job;
    double nearest;

    __device__ void begin() { nearest = job.nearest ? job.nearest[query] : 0, limit = nearest + job.reach; }
    __device__ void take(i64 row, double rank) {
        const double weight = job.nearest ? exp((rank - nearest) * job.decay) : 1;
        double* sums = job.sums + blockIdx.y * (gauge.d + 1) * job.m + query;
        for (i64 j = 0; j < gauge.d; j++)
            sums[j * job.m] += weight * (job.points.at(row, j) - job.origins[query * gauge.d + j]);
        sums[gauge.d * job.m] += weight;
    }
};

// Adds the weights in reach to `tallies[place][label]`.
struct Vote : Visitor {
    struct Job { double reach; const i64* labels; const double* weights; double* tallies; i64 n_labels; } job;

    __device__ void begin() { limit = job.reach; }
    __device__ void take(i64 row, double) { job.tallies[place * job.n_labels + job.labels[row]] += job.weights[row]; }
};
