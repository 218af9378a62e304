#include "interposer/os/exports.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include <algorithm>

#include "interposer/os/loader.h"
#include "interposer/os/syscall.h"

namespace memplace::os {
namespace {

LoadedObject own_object() {
    return find_loaded(reinterpret_cast<Address>(&withdraw_exports_if)).value_or(LoadedObject{});
}

void* find_in_scope_of(const char* library, const char* name) {
    void* handle = *library == '\0' ? nullptr : dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) return nullptr;
    void* definition = dlsym(handle, name);
    dlclose(handle);
    return own_object().extent().contains(address_of(definition)) ? nullptr : definition;
}

}  // namespace

void withdraw_exports_if(Callback<Address, bool&> judge) {
    const LoadedObject own = own_object();
    const std::span<Elf64_Sym> symbols = own.dynamic_symbols();
    // The dynamic symbols lie in the first segment, of which this process has a private copy.
    const Range segment = own.segment(PT_LOAD);
    if (!segment.contains(address_of(symbols.data()))) return;
    const std::uint32_t flags =
        std::ranges::find(own.headers, std::uint32_t{PT_LOAD}, &match::ProgramHeader::p_type)->p_flags;
    const int access = PROT_READ | ((flags & PF_X) != 0 ? PROT_EXEC : 0);
    if (call(SYS_mprotect, segment.begin, segment.size(), access | PROT_WRITE) < 0) return;
    for (Elf64_Sym& symbol : symbols) {
        bool withdraw = false;
        if (symbol.st_shndx != SHN_UNDEF) judge(own.bias + symbol.st_value, withdraw);
        if (!withdraw) continue;
        symbol.st_value = 0;
        symbol.st_shndx = SHN_UNDEF;
    }
    call(SYS_mprotect, segment.begin, segment.size(), access);
}

void* find_in_any_scope(const char* name, const void* caller) {
    Dl_info info{};
    void* definition = dladdr(caller, &info) == 0 ? nullptr : find_in_scope_of(info.dli_fname, name);
    // One library at a time, since dlopen must not be called under the lock of dl_iterate_phdr.
    struct Cursor {
        std::size_t left;
        Path library;
    };
    for (std::size_t index = 0; definition == nullptr; ++index) {
        Cursor cursor{index};
        const auto step = [](dl_phdr_info* object, std::size_t, void* argument) {
            auto& [left, library] = *static_cast<Cursor*>(argument);
            if (left-- > 0) return 0;
            library << object->dlpi_name;
            return 1;
        };
        if (dl_iterate_phdr(step, &cursor) == 0) break;
        definition = find_in_scope_of(cursor.library.c_str(), name);
    }
    return definition;
}

}  // namespace memplace::os
