// Replaces only the basic new and delete, as the standard allows. The array, sized and nothrow forms must lead there.
#include <cstdio>
#include <cstdlib>
#include <new>

#include "test-apps/hazards/common.h"

namespace {

constexpr std::size_t kHeader = 16;
int allocated = 0, released = 0;

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
    ++allocated;
    return static_cast<char*>(marked_block(size + kHeader, 0)) + kHeader;
}

[[gnu::noinline]] void operator delete(void* block) noexcept {
    ++released;
    check_and_free(static_cast<char*>(block) - kHeader, kHeader, 0);
}

int main() {
    for (std::size_t size = 8; size < 16 * kMiB; size *= 32) {
        operator delete(operator new(size), size);
        operator delete[](operator new[](size));
        operator delete[](operator new[](size), size);
        operator delete(operator new(size, std::nothrow), std::nothrow);
        operator delete[](operator new[](size, std::nothrow), std::nothrow);
    }
    std::printf("%d allocated, %d released\n", allocated, released);
}
