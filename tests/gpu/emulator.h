// Runs CUDA C++ kernels on the CPU: one block at a time, a fiber per thread, in shuffled order.
// Threads change at every barrier and atomic. It has what the project's kernels use, and no warp operations.
#include <link.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include <type_traits>
#include <utility>

#define __global__ __attribute__((visibility("default")))
#define __device__
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))
#define __shared__ thread_local  // All fibers run on one thread, so they share one copy.
#define __syncthreads() emulator::barrier(__LINE__, 0)
#define __syncthreads_or(vote) emulator::barrier(__LINE__, vote)

struct dim3 { unsigned x, y, z; };
static dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

constexpr int READY = -1, DONE = 0;  // Any other state is the line of a barrier.
constexpr unsigned MOST_THREADS = 128;

struct Fiber {
    jmp_buf place;
    int state;
    alignas(64) char stack[1 << 16];
};
static Fiber fibers[MOST_THREADS];
static jmp_buf scheduler;
static unsigned seed;
static bool votes, verdict;
static char error[200];
static void (*body)(void**);
static void** arguments;

__attribute__((noinline)) static void suspend(int state) {
    fibers[threadIdx.x].state = state;
    if (!_setjmp(fibers[threadIdx.x].place)) _longjmp(scheduler, 1);
}
__attribute__((noinline)) static void resume(unsigned thread) {
    threadIdx.x = thread;
    if (!_setjmp(scheduler)) _longjmp(fibers[thread].place, 1);
}
static bool barrier(int line, bool vote) { return votes |= vote, suspend(line), verdict; }
static void fail(const char* what) { snprintf(error, sizeof error, "thread %u: %s", threadIdx.x, what), suspend(DONE); }

// What -fsanitize=bounds,alignment,null calls.
void bad_index() asm("__ubsan_handle_out_of_bounds_abort"), bad_address() asm("__ubsan_handle_type_mismatch_v1_abort");
void bad_index() { fail("index out of bounds"); }
void bad_address() { fail("null or misaligned address"); }

// A fiber is made once, and then runs one kernel after another.
__attribute__((noinline)) static void make_fiber(unsigned thread) {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = {fibers[thread].stack, 0, sizeof fibers[thread].stack};
    makecontext(&context, [] { while (true) suspend(DONE), body(arguments); }, 0);
    threadIdx.x = thread;
    if (!_setjmp(scheduler)) setcontext(&context);
}

template <class Visit>
void shuffled(unsigned n, Visit visit) {
    unsigned* order = new unsigned[n];
    for (unsigned i = 0; i < n; i++) order[i] = i, std::swap(order[i], order[rand_r(&seed) % (i + 1)]);
    for (unsigned i = 0; i < n && !*error; i++) visit(order[i]);
    delete[] order;
}

// Fills this library's thread-local segment, which holds every __shared__ variable, with NaN.
static void poison_shared_memory() {
    static thread_local volatile char anchor;
    anchor = 0;
    const auto poison = [](dl_phdr_info* library, size_t, void*) {
        for (auto* part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++)
            if (part->p_type == PT_TLS && size_t(&anchor) - size_t(library->dlpi_tls_data) < part->p_memsz)
                return memset(library->dlpi_tls_data, 0xff, part->p_memsz), 1;
        return 0;
    };
    dl_iterate_phdr(poison, nullptr);
}

static void run_block() {
    poison_shared_memory();
    do {
        verdict = std::exchange(votes, false);
        for (unsigned t = 0; t < blockDim.x; t++) fibers[t].state = READY;
        for (bool moved = true; std::exchange(moved, false);)
            shuffled(blockDim.x, [&](unsigned t) { if (fibers[t].state == READY) resume(t), moved = true; });
        for (unsigned t = 1; t < blockDim.x && !*error; t++)
            if (fibers[t].state != fibers[0].state)
                snprintf(error, sizeof error, "divergent barrier: lines %d and %d", fibers[0].state, fibers[t].state);
    } while (!*error && fibers[0].state != DONE);
}

// Three numbers per parameter: whether it is a pointer, then the NumPy kind and the size of its value or target.
template <class P, class T = std::remove_cv_t<std::remove_pointer_t<P>>>
int* describe(int* out) {
    *out++ = std::is_pointer_v<P>;
    *out++ = std::is_same_v<T, bool> ? 'b' : std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : std::is_unsigned_v<T> ? 'u' : 'V';
    return *out++ = sizeof(T), out;
}
template <class... P>
int signature(void (*)(P...), int* out) { return ((out = describe<P>(out)), ...), sizeof...(P); }

template <class... P>
void call(void (*kernel)(P...), void** values) {
    struct Call { Call(void (*kernel)(P...), P... values) { kernel(values...); } };
    Call{kernel, *static_cast<P*>(*values++)...};  // Braces take their elements in order.
}

template <auto kernel>
const char* launch(const dim3* shapes, void** values, unsigned order) {
    static bool has_fibers;
    for (unsigned t = 0; t < MOST_THREADS && (!has_fibers || *error); t++) make_fiber(t);
    gridDim = shapes[0], blockDim = shapes[1], arguments = values, seed = order, *error = 0, has_fibers = true;
    body = [](void** values) { call(kernel, values); };
    shuffled(gridDim.x * gridDim.y, [](unsigned b) { blockIdx = {b % gridDim.x, b / gridDim.x, 0}, run_block(); });
    return error;
}

}  // namespace emulator

// CUDA has these for equal types only.
template <class T> T min(T a, T b) { return b < a ? b : a; }
template <class T> T max(T a, T b) { return b > a ? b : a; }

// A float argument does not compile: the order of float atomics would change the result.
#define ATOMIC template <class T, class = std::enable_if_t<std::is_integral_v<T>>> T
ATOMIC atomicAdd(T* p, std::decay_t<T> v) { return emulator::suspend(emulator::READY), std::exchange(*p, *p + v); }
ATOMIC atomicMin(T* p, std::decay_t<T> v) { return emulator::suspend(emulator::READY), std::exchange(*p, min(*p, v)); }
ATOMIC atomicMax(T* p, std::decay_t<T> v) { return emulator::suspend(emulator::READY), std::exchange(*p, max(*p, v)); }
ATOMIC atomicCAS(T* p, T old, T v) { return emulator::suspend(emulator::READY), std::exchange(*p, *p == old ? v : *p); }

inline int __ffs(int word) { return __builtin_ffs(word); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline double __longlong_as_double(long long word) { return __builtin_bit_cast(double, word); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
