// The definition of a function that the program would call without us. Any thread may use it, before our start too.
#pragma once

#include <dlfcn.h>

#include <atomic>

#include "interposer/os/error.h"

namespace memplace::os {

/// False if the library is null or lacks the function. dlerror then says why.
template <typename Function>
bool look_up(void* library, const char* name, Function*& function) {
    return library != nullptr && (function = reinterpret_cast<Function*>(dlsym(library, name))) != nullptr;
}

template <typename Function>
class NextDefinition;

template <typename Result, typename... Arguments>
class NextDefinition<Result(Arguments...)> {
public:
    constexpr explicit NextDefinition(const char* name) : name_(name) {}

    /// The first use asks the loader, which a signal handler must not do. So our start makes that first use.
    auto* get() {
        auto* function = found_.load(std::memory_order_relaxed);
        if (function != nullptr) [[likely]]
            return function;
        const KeepErrno keep;
        function = reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name_));
        found_.store(function, std::memory_order_relaxed);
        return function;
    }
    Result operator()(Arguments... arguments) { return get()(arguments...); }

private:
    const char* name_;
    std::atomic<Result (*)(Arguments...)> found_{nullptr};
};

}  // namespace memplace::os
