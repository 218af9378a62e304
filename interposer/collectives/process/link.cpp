#include "interposer/collectives/process/link.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "interposer/features/collectives/link.h"
#include "interposer/loader/restart.h"
#include "policy/plan/environment.h"
#include "policy/plan/variables.h"

// Marks memplace's MPI preloads, whatever their files are called.
extern "C" [[gnu::visibility("default")]] const char memplace_mpi_preload = 0;

namespace memplace::collectives {
namespace {

using LinkFunction = features::CollectivesLink (*)();

LinkFunction find_main_preload() {
    void* const function = dlsym(RTLD_DEFAULT, "memplace_collectives_link");
    dlerror();
    return reinterpret_cast<LinkFunction>(function);
}

// A policy and a summary are the work of libmemplace.so.
[[gnu::constructor]] void bring_main_preload(int /*count*/, char** arguments) {
    const plan::Environment environment(environ);
    if (environment.get(plan::kPolicyVariable).empty() && environment.get(plan::kSummaryVariable).empty()) return;
    constexpr std::array kMainPreload{"libmemplace.so"};
    if (loader::preloads(kMainPreload[0]) || find_main_preload() != nullptr) return;
    loader::restart_with_preloads(arguments, kMainPreload);
    say("a policy or a summary needs libmemplace.so; add it to LD_PRELOAD");
    _exit(plan::kExitOwnFailure);
}

struct LoadedObject {
    std::string path;
    std::uintptr_t begin = UINTPTR_MAX;
    std::uintptr_t end = 0;

    bool holds(const void* address) const { return reinterpret_cast<std::uintptr_t>(address) - begin < end - begin; }
};

std::vector<LoadedObject> objects_after_this() {
    std::vector<LoadedObject> objects;
    dl_iterate_phdr(
        [](dl_phdr_info* info, std::size_t /*size*/, void* list) {
            LoadedObject object{info->dlpi_name};
            for (const auto& header : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
                if (header.p_type != PT_LOAD) continue;
                object.begin = std::min<std::uintptr_t>(object.begin, info->dlpi_addr + header.p_vaddr);
                object.end = std::max<std::uintptr_t>(object.end, info->dlpi_addr + header.p_vaddr + header.p_memsz);
            }
            static_cast<std::vector<LoadedObject>*>(list)->push_back(std::move(object));
            return 0;
        },
        &objects);
    static const char here = 0;
    const auto self = std::ranges::find_if(objects, [](const LoadedObject& object) { return object.holds(&here); });
    objects.erase(objects.begin(), self + 1);
    return objects;
}

void* find_later(const char* name, bool in_sibling) {
    void* found = nullptr;
    for (const LoadedObject& object : objects_after_this()) {
        void* const handle = dlopen(object.path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
        if (handle == nullptr) continue;
        // A handle also leads to the object's dependencies.
        void* const symbol = dlsym(handle, name);
        if (object.holds(symbol) && object.holds(dlsym(handle, "memplace_mpi_preload")) == in_sibling) {
            found = symbol;
            break;
        }
        dlclose(handle);
    }
    dlerror();  // The program must not see our failed look-ups.
    return found;
}

}  // namespace

const Link& link() {
    static const Link instance = [] {
        static Counts unreported;
        const LinkFunction ask = find_main_preload();
        const features::CollectivesLink lent = ask != nullptr ? ask() : features::CollectivesLink{};
        return lent.plan != nullptr ? Link{lent.plan->settings(), lent.counts} : Link{{}, &unreported};
    }();
    return instance;
}

void say(std::string_view text) {
    const std::string line = "memplace: " + std::string(text) + "\n";
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

bool is_first_rank() {
    return plan::Environment(environ).is_first_rank();
}

void* find_beyond(const char* name) {
    return find_later(name, false);
}

void* find_in_sibling(const char* name) {
    return find_later(name, true);
}

void* find_variable(const char* name, const void* function) {
    void* found = dlsym(RTLD_DEFAULT, name);
    if (found == nullptr) {
        if (void* const handle = dlopen(file_holding(function), RTLD_LAZY | RTLD_NOLOAD)) {
            found = dlsym(handle, name);
            dlclose(handle);
        }
    }
    dlerror();
    return found;
}

const char* file_holding(const void* address) {
    Dl_info info{};
    return dladdr(address, &info) != 0 && info.dli_fname != nullptr ? info.dli_fname : "";
}

}  // namespace memplace::collectives
