// Joining rows: DBSCAN's union-find, and the rounds of Borůvka's algorithm.
#include "search.cuh"

// Union-find that all threads share. A set's root is its least member, whatever the order of unions.
// Halving a path needs no lock: a member that is not a root may point at any of its ancestors.
__device__ inline int find(volatile int* parents, int member) {
    for (int parent; (parent = parents[member]) != member;) {
        const int grandparent = parents[parent];
        if (grandparent != parent) parents[member] = grandparent;
        member = grandparent;
    }
    return member;
}

__device__ inline void unite(int* parents, int a, int b) {
    do a = find(parents, a), b = find(parents, b);
    while (a != b && atomicCAS(parents + max(a, b), max(a, b), min(a, b)) != max(a, b));
}

// A row that is in no set has the parent -1, and gets that root.
__global__ void find_roots(int* parents, i64 n, int* roots) {
    const i64 i = thread_number();
    if (i < n) roots[i] = parents[i] < 0 ? -1 : find(parents, i);
}

// Each row's root as a round began, and their range per node.
struct Sets {
    const int* roots;
    const double* node_roots;

    __device__ bool is_foreign(i64 row, int root) const { return roots[row] >= 0 && roots[row] != root; }
    __device__ bool has_foreign(i64 node, int root) const { return node_roots[2 * node] < root || node_roots[2 * node + 1] > root; }
};

// Unites the query with the rows of other sets in reach. With `unfinished`, it stops at the first, and says so there.
struct Join : Visitor {
    struct Job { double reach; Sets sets; int* parents; bool* unfinished; } job;
    int root;

    __device__ void begin() { limit = job.reach, root = job.sets.roots[query]; }
    __device__ bool wants(int node, double) const { return job.sets.has_foreign(node, root); }
    __device__ void take(i64 row, double) {
        if (!job.sets.is_foreign(row, root)) return;
        unite(job.parents, query, row);
        if (job.unfinished) limit = -1;
    }
    __device__ void end() {
        if (job.unfinished) job.unfinished[query] = limit < 0;
    }
};

// Per row: its lightest edge to another set, unless the set has a lighter one. Per root: that least weight, whose
// bits order as it does, and the first row that offers it.
struct Offers {
    double* weights;
    int* targets;
    u64* least;
    int* sources;
};

// The nearest foreign neighbour under mutual reachability. The set's best so far only rules out heavier edges, so
// the threads' order decides nothing about the edge that wins.
struct LightestEdge : Visitor {
    struct Job { Sets sets; const double *cores, *node_cores; double alpha; Offers offers; } job;
    double weight, bound, core;
    int root, target;

    __device__ void begin() {
        root = job.sets.roots[query], core = job.cores[query], weight = infinity(), target = -1;
        aim();
    }
    __device__ void aim() {
        bound = __longlong_as_double(*static_cast<volatile u64*>(job.offers.least + root));
        limit = core > bound || core >= weight ? -1 : gauge.rank_above(fmin(weight, bound) * job.alpha);
    }
    __device__ double weight_of(double rank, double other_core) const {
        return fmax(gauge.distance(rank) / job.alpha, fmax(core, other_core));
    }
    __device__ bool wants(int node, double rank) {
        if (!job.sets.has_foreign(node, root)) return false;
        const double least = weight_of(rank, job.node_cores[2LL * node]);
        return aim(), least < weight && least <= bound;
    }
    __device__ void take(i64 row, double rank) {
        const double offered = job.sets.is_foreign(row, root) ? weight_of(rank, job.cores[row]) : infinity();
        if (offered >= weight) return;
        weight = offered, target = row;
        if (weight < bound) atomicMin(job.offers.least + root, u64(__double_as_longlong(weight)));
        aim();
    }
    __device__ void end() { job.offers.weights[query] = weight, job.offers.targets[query] = target; }
};

__global__ void elect(const int* roots, i64 n, Offers offers) {
    const i64 i = thread_number();
    if (i < n && offers.targets[i] >= 0 && u64(__double_as_longlong(offers.weights[i])) == offers.least[roots[i]])
        atomicMin(offers.sources + roots[i], int(i));
}

__global__ void unite_pairs(int* parents, const int* a, const int* b, i64 n) {
    const i64 i = thread_number();
    if (i < n) unite(parents, a[i], b[i]);
}
