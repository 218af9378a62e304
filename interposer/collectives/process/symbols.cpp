#include "interposer/collectives/process/symbols.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

// Marks memplace's MPI preloads, whatever their files are called.
extern "C" [[gnu::visibility("default")]] const char memplace_mpi_preload = 0;

namespace memplace::collectives {
namespace {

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
