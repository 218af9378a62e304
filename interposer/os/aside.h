// Runs work where it cannot disturb the program: on a stack of our own, with descriptors of our own, or as another
// program. All of these block signals meanwhile, and none allocates or changes errno.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "interposer/base/callback.h"
#include "policy/base/units.h"

namespace memplace::os {

/// For work that needs more stack than a small thread, a coroutine or a signal handler has left.
class SpareStack {
public:
    /// The caller serialises the use of one SpareStack. False if there is no memory for it.
    bool run(Callback<> work);

private:
    Range memory_;
};

/// Runs `work` in a short-lived thread that has a copy of the descriptor table and the caller's thread-locals, and
/// waits for it. The program then cannot close or reuse a descriptor under it. False if there can be no such thread.
bool run_with_own_descriptors(Callback<> work);

/// Runs the memplace command that is installed beside this library, without the preload, and collects its output.
class Helper {
public:
    Helper(std::span<const char* const> arguments, Bytes most_output);
    Helper(const Helper&) = delete;
    ~Helper();

    /// Finds the command. Call it once, while the loader may still be asked.
    static void locate();
    static const char* path();

    static constexpr int kDidNotRun = 127;
    /// A large process does not learn it, and gets 0. So the output itself must show whether it is whole.
    int status() const;
    std::string_view output() const;

private:
    struct Result;
    Range memory_;
};

}  // namespace memplace::os
