#include "interposer/runtime/next.h"

#include <dlfcn.h>

#include <atomic>

#include "interposer/os/error.h"

namespace memplace::runtime {
namespace {

constinit thread_local bool is_looking_up = false;

template <auto kMember, typename Result, typename... Arguments>
Result first_call(Arguments... arguments) {
    // dlsym frees its last error, and before glibc 2.34 it asks for a buffer that it can do without.
    if (is_looking_up) return Result();
    look_up_next();
    return (next.*kMember)(arguments...);
}

template <typename Function>
void look_up(Function& function, const char* name) {
    std::atomic_ref(function).store(reinterpret_cast<Function>(dlsym(RTLD_NEXT, name)), std::memory_order_relaxed);
}

}  // namespace

constinit Next next{
    first_call<&Next::malloc>,         first_call<&Next::free>,
    first_call<&Next::calloc>,         first_call<&Next::realloc>,
    first_call<&Next::posix_memalign>, first_call<&Next::aligned_alloc>,
    first_call<&Next::memalign>,       first_call<&Next::valloc>,
    first_call<&Next::pvalloc>,        first_call<&Next::malloc_usable_size>,
    first_call<&Next::dlclose>,        first_call<&Next::exit>,
};

void look_up_next() {
    const os::KeepErrno keep;
    is_looking_up = true;
    look_up(next.malloc, "malloc");
    look_up(next.free, "free");
    look_up(next.calloc, "calloc");
    look_up(next.realloc, "realloc");
    look_up(next.posix_memalign, "posix_memalign");
    look_up(next.aligned_alloc, "aligned_alloc");
    look_up(next.memalign, "memalign");
    look_up(next.valloc, "valloc");
    look_up(next.pvalloc, "pvalloc");
    look_up(next.malloc_usable_size, "malloc_usable_size");
    look_up(next.dlclose, "dlclose");
    look_up(next.exit, "_exit");
    is_looking_up = false;
}

}  // namespace memplace::runtime
