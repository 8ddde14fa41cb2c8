// Metrics. A *rank* is built from the gaps between coordinates, and orders pairs as their distance does.
// No rank decreases as a gap grows, so the gaps to a box bound every rank inside it.
#include "rows.cuh"

// CHORD is haversine on unit 3-vectors. A stored matrix has a row per query, or if TRANSPOSED a column.
enum Kind { EUCLIDEAN, SQEUCLIDEAN, COSINE, CHORD, MANHATTAN, CHEBYSHEV, HAMMING, MINKOWSKI, HAVERSINE, STORED, TRANSPOSED };

struct Gauge {
    i64 kind, d;
    double p;

    __device__ double step(double rank, double gap) const {
        return kind <= CHORD       ? rank + gap * gap
               : kind == MANHATTAN ? rank + fabs(gap)
               : kind == HAMMING   ? rank + (gap != 0)
                                   : fmax(rank, fabs(gap));
    }

    // From `gap(j)` for each coordinate. Minkowski's are measured in units near the largest, so no power overflows.
    template <class Gap>
    __device__ double rank(Gap gap) const {
        double rank = 0, sum = 0;
        for (i64 j = 0; j < d; j++) rank = step(rank, gap(j));
        if (kind != MINKOWSKI || rank == 0) return rank;
        const double unit = p < 512 ? ldexp(1.0, ilogb(rank)) : rank;
        for (i64 j = 0; j < d; j++) sum += raised(fabs(gap(j)) / unit);
        return pow(sum, 1 / p) * unit;
    }

    __device__ double raised(double x) const {
        if (p > 32 || p != floor(p)) return pow(x, p);
        double result = x;
        for (int power = 1; power < p; power++) result *= x;
        return result;
    }

    __device__ double distance(double rank) const {
        return kind == EUCLIDEAN ? sqrt(rank)
               : kind == COSINE  ? rank / 2
               : kind == CHORD   ? 2 * asin(fmin(sqrt(rank) / 2, 1.0))
               : kind == HAMMING ? rank / d
                                 : rank;
    }

    // At least the rank of every pair within a distance.
    __device__ double rank_above(double distance) const {
        const double factor = kind == EUCLIDEAN || kind == CHORD ? distance : kind == COSINE ? 2 : kind == HAMMING ? d : 1;
        return distance * (1 + 0x1p-40) * factor;
    }
};
