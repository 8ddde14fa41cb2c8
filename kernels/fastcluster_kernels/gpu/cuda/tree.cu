// Building the tree of search.cuh: each level sorts its nodes' points along an axis. Node i of the 2^level holds
// the positions from i × n >> level on.
#include "rows.cuh"

// The longest axis of up to 64 points, evenly spaced through the node.
__global__ void choose_axes(Rows rows, i64 level, int* axes) {
    const i64 node = thread_number();
    if (node >> level) return;
    const i64 begin = node * rows.n >> level, end = (node + 1) * rows.n >> level;
    double longest = -1;
    for (int j = 0; j < rows.d; j++) {
        double low = infinity(), high = -low;
        for (i64 p = begin; p < end; p += (end - begin + 63) / 64)
            low = fmin(low, rows.at(rows.id(p), j)), high = fmax(high, rows.at(rows.id(p), j));
        if (high - low > longest) longest = high - low, axes[node] = j;
    }
}

__global__ void sort_keys(Rows rows, i64 level, const int* axes, int* nodes, double* coordinates) {
    const i64 p = thread_number();
    if (p >= rows.n) return;
    nodes[p] = (((p + 1) << level) - 1) / rows.n;
    coordinates[p] = rows.at(rows.id(p), axes[nodes[p]]);
}

// The range of each of d values over a level's nodes: from the positions in a leaf, else from the children.
// NaN stands for no value.
__global__ void fit_ranges(const double* values, i64 n, i64 d, i64 level, i64 depth, double* ranges) {
    const i64 i = thread_number() / d, j = thread_number() % d, node = i + (1LL << level);
    if (i >> level) return;
    double* range = ranges + 2 * (node * d + j);
    if (level < depth) {
        const double *left = ranges + 2 * (2 * node * d + j), *right = left + 2 * d;
        range[0] = fmin(left[0], right[0]), range[1] = fmax(left[1], right[1]);
        return;
    }
    double low = values[(i * n >> level) * d + j], high = low;
    for (i64 p = i * n >> level; p < (i + 1) * n >> level; p++)
        low = fmin(low, values[p * d + j]), high = fmax(high, values[p * d + j]);
    range[0] = low, range[1] = high;
}
