// Visitors that take every distance: into a matrix, to their least, or to what a medoid swap would change.
#include "search.cuh"

struct Fill : Visitor {
    struct Job { Output out; i64 per_query, per_point; } job;

    __device__ void begin() { limit = infinity(); }
    __device__ void take(i64 point, double rank) {
        job.out.set(place * job.per_query + point * job.per_point, gauge.distance(rank));
    }
};

// Points come in order, so a tie goes to the first. `distances` may be null.
struct Least : Visitor {
    struct Job { int* labels; double* distances; } job;
    int label;

    __device__ void begin() { limit = infinity(); }
    __device__ void take(i64 point, double rank) {
        if (rank < limit) limit = rank, label = point;
    }
    __device__ void end() {
        job.labels[query] = label;
        if (job.distances) job.distances[query] = gauge.distance(limit);
    }
};

// Schubert and Rousseeuw (2021): one pass gives a candidate's swaps with all k medoids. Each point has the slots
// of its two nearest medoids, and the distances to them. `sums[part]` has a column per candidate: a line for what
// each medoid's points would lose, and a last one for what all points would gain.
struct Swaps : Visitor {
    struct Job { const i64* slots; const double* distances; double* sums; i64 k, n_candidates; } job;
    double gain;

    __device__ double& sum(i64 line) { return job.sums[(blockIdx.y * (job.k + 1) + line) * job.n_candidates + place]; }
    __device__ void begin() { limit = infinity(); }
    __device__ void take(i64 point, double rank) {
        const double change = fmin(gauge.distance(rank), job.distances[2 * point + 1]) - job.distances[2 * point];
        if (change < 0) gain -= change;
        else if (job.k) sum(job.slots[2 * point]) += change;
    }
    __device__ void end() { sum(job.k) = gain; }
};
