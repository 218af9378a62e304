#include "interposer/entry/cxx_runtime.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>

#include "interposer/loader/exports.h"
#include "interposer/loader/objects.h"
#include "interposer/os/error.h"
#include "policy/match/glob.h"

namespace memplace::entry {
namespace {

constexpr std::array<const char*, static_cast<std::size_t>(Operator::kCount)> kOperatorSymbols{
    "_Znwm",
    "_Znam",
    "_ZnwmRKSt9nothrow_t",
    "_ZnamRKSt9nothrow_t",
    "_ZnwmSt11align_val_t",
    "_ZnamSt11align_val_t",
    "_ZnwmSt11align_val_tRKSt9nothrow_t",
    "_ZnamSt11align_val_tRKSt9nothrow_t",
    "_ZdlPv",
    "_ZdaPv",
    "_ZdlPvRKSt9nothrow_t",
    "_ZdaPvRKSt9nothrow_t",
    "_ZdlPvm",
    "_ZdaPvm",
    "_ZdlPvSt11align_val_t",
    "_ZdaPvSt11align_val_t",
    "_ZdlPvSt11align_val_tRKSt9nothrow_t",
    "_ZdaPvSt11align_val_tRKSt9nothrow_t",
    "_ZdlPvmSt11align_val_t",
    "_ZdaPvmSt11align_val_t",
};

constinit std::array<std::atomic<void*>, kOperatorSymbols.size()> next_operators{};
constinit std::atomic<bool> operators_examined{false};

/// The name of the library that holds it; empty for the executable.
std::string_view home_of(const void* definition) {
    const std::optional<loader::LoadedObject> object = loader::find_loaded(address_of(definition));
    return object ? object->name : "";
}

}  // namespace

void examine_operators() {
    if (operators_examined) return;
    const os::KeepErrno keep;
    const loader::KeepLoaderError keep_message;
    const std::string_view ours = home_of(&operators_examined);
    const std::string_view allocator = home_of(dlsym(RTLD_NEXT, "malloc"));
    bool plain = home_of(dlsym(RTLD_DEFAULT, "malloc")) == ours;
    std::array<Address, kOperatorSymbols.size()> first_operators{};
    for (std::size_t i = 0; i < kOperatorSymbols.size(); ++i) {
        const void* first = dlsym(RTLD_DEFAULT, kOperatorSymbols[i]);
        first_operators[i] = address_of(first);
        next_operators[i] = dlsym(RTLD_NEXT, kOperatorSymbols[i]);
        plain &= home_of(first) == ours;
        if (next_operators[i] == nullptr) continue;
        const std::string_view home = home_of(next_operators[i]);
        // The allocator's operators delete are redirected to us.
        plain &= home == allocator || home == ours || match::names_module("libstdc++", home) ||
                 match::names_module("libc++*", home);
    }
    // A program in C has no operators at all, so C++ code that it loads later binds to its own, or to its runtime's.
    // That must stay so. Those call malloc, where we see them anyway.
    if (next_operators[0] == nullptr) {
        loader::withdraw_exports_if([&](Address definition, bool& withdraw) {
            withdraw = std::ranges::count(first_operators, definition) > 0;
        });
    }
    operators_are_plain = plain;
    operators_examined = true;
}

void* operator_to_forward_to(Operator which) {
    examine_operators();
    return operators_are_plain ? nullptr : next_operators[static_cast<std::size_t>(which)].load();
}

void* original_operator(Operator which) {
    const auto index = static_cast<std::size_t>(which);
    if (next_operators[index] != nullptr) return next_operators[index];
    // A program in C has loaded C++ code before our start, and its runtime is not in the global scope.
    return loader::find_in_any_scope(kOperatorSymbols[index], nullptr);
}

}  // namespace memplace::entry
