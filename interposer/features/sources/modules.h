// Finds the static data of the executable and its libraries by their symbols, as they are loaded and unloaded.
// The calling thread is Busy and holds no lock.
#pragma once

#include "interposer/features/sources/tracker.h"
#include "interposer/loader/objects.h"
#include "interposer/os/aside.h"

namespace memplace::sources {

class Modules {
public:
    explicit Modules(Tracker& tracker) : tracker_(tracker) {}

    /// At our start or within dlopen, when no module can be unloaded.
    void look_for_new();
    /// After dlclose.
    void forget_unloaded();

private:
    /// If the same module is loaded at the same address again, its record serves again.
    struct Module {
        loader::LoadedObject object;  ///< its headers hold while it is loaded
        Range extent;
        const char* path = nullptr;
        std::atomic<bool> is_loaded{false};
        Module* next = nullptr;
        Module* next_new = nullptr;
    };
    struct Variable {
        Range bytes;
        std::string_view symbol;  ///< empty for the data of a stripped module
    };

    Module* record_of(const loader::LoadedObject& object);
    void examine(Module& module);
    void consider(const Module& module, std::uint64_t identity, const Variable& variable);

    Tracker& tracker_;
    std::atomic<bool> is_looking_{false};
    os::SpareStack stack_;
    std::array<Chain<Module>, 64> modules_;  ///< by a hash of their address
};

}  // namespace memplace::sources
