// Preparing rows for `Products`.
#include "products.cuh"

// A quad takes a row.
__global__ void centre(Rows rows, const double* origin, Centred centred) {
    const i64 i = thread_number() / 4;
    double square = 0;
    for (i64 step = 0, j = member(); step < centred.n_steps; step++, j += 4) {
        const double x = i < rows.n && j < rows.d ? rows.at(rows.id(i), j) - origin[j] : 0;
        centred.of(i - quad())[32 * step] = x, square = fma(x, x, square);
    }
    square = summed(square, 4);
    if (member() == 0) centred.squares[i] = square;
}
