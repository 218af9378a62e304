// Every form of new, asked for the impossible: with no handler, one that gives up, and one that throws.
#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <new>

#include "test-apps/hazards/common.h"

namespace {

using std::size_t;

struct OwnError : std::bad_alloc {};

constexpr std::align_val_t kAligned{4096};
int handler_calls = 0;

void give_up_in_the_end() {
    churn(0, 10);
    if (++handler_calls == 3) std::set_new_handler(nullptr);
}

void throw_own_error() {
    ++handler_calls;
    throw OwnError();
}

void* (*const kForms[])(size_t) = {
    [](size_t size) { return operator new(size); },
    [](size_t size) { return operator new[](size); },
    [](size_t size) { return operator new(size, kAligned); },
    [](size_t size) { return operator new[](size, kAligned); },
    [](size_t size) { return operator new(size, std::nothrow); },
    [](size_t size) { return operator new[](size, std::nothrow); },
    [](size_t size) { return operator new(size, kAligned, std::nothrow); },
    [](size_t size) { return operator new[](size, kAligned, std::nothrow); },
};

const char* outcome(void* (*form)(size_t)) {
    try {
        return form(PTRDIFF_MAX / 2) == nullptr ? "null" : "a block";
    } catch (const OwnError&) {
        return "the handler's error";
    } catch (const std::bad_alloc&) {
        return "bad_alloc";
    }
}

}  // namespace

int main() {
    for (const auto form : kForms) {
        for (const std::new_handler handler : {std::new_handler(), give_up_in_the_end, throw_own_error}) {
            handler_calls = 0;
            std::set_new_handler(handler);
            const char* found = outcome(form);
            std::printf("%s after %d calls of the handler\n", found, handler_calls);
        }
    }
}
