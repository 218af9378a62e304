// A C++ plugin for a C host, whose C++ runtime is thus outside the global scope. Built against the shared
// libstdc++, and again with a copy of its own.
#include <dlfcn.h>
#include <unwind.h>

#include <cstdint>
#include <cstdio>
#include <new>

#include "test-apps/hazards/common.h"

namespace {

struct Thrown {
    int* value;
};

int handler_calls = 0;

void give_up() {
    ++handler_calls;
    std::set_new_handler(nullptr);
}

}  // namespace

extern "C" void work() {
    try {
        throw Thrown{new int(7)};
    } catch (const Thrown& thrown) {
        std::printf("caught %d\n", *thrown.value);
        delete thrown.value;
    }

    std::set_new_handler(give_up);
    const volatile std::size_t impossible = PTRDIFF_MAX / 2;
    try {
        operator delete(operator new(impossible));
    } catch (const std::bad_alloc&) {
        std::printf("caught bad_alloc after %d call of the handler\n", handler_calls);
    }

    Dl_info unwinder{};
    CHECK(dladdr(reinterpret_cast<void*>(&_Unwind_RaiseException), &unwinder) != 0);
    std::printf("the unwinder is in %s\n", unwinder.dli_fname);
}
