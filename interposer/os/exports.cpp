#include "interposer/os/exports.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include "interposer/os/loader.h"
#include "interposer/os/syscall.h"

namespace memplace::os {
namespace {

LoadedObject own_object() {
    return find_loaded(reinterpret_cast<Address>(&withdraw_exports_if)).value_or(LoadedObject{});
}

/// The symbols that the object's GNU hash table leads to: those that it defines.
std::span<ElfW(Sym)> defined_symbols(const LoadedObject& object) {
    ElfW(Sym)* symbols = nullptr;
    const std::uint32_t* hash = nullptr;
    for (const auto* entry = static_cast<ElfW(Dyn)*>(object.segment(PT_DYNAMIC).data());
         entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
        const Address address = entry->d_un.d_ptr < object.bias ? entry->d_un.d_ptr + object.bias : entry->d_un.d_ptr;
        if (entry->d_tag == DT_SYMTAB) symbols = reinterpret_cast<ElfW(Sym)*>(address);
        if (entry->d_tag == DT_GNU_HASH) hash = reinterpret_cast<const std::uint32_t*>(address);
    }
    if (symbols == nullptr || hash == nullptr) return {};
    const std::uint32_t first = hash[1];
    const std::span buckets(hash + 4 + hash[2] * (sizeof(Address) / sizeof(std::uint32_t)), hash[0]);
    std::uint32_t last = std::max(std::ranges::max(buckets), first);
    while ((buckets.data()[buckets.size() + last - first] & 1) == 0) ++last;  // the low bit ends a chain
    return {symbols + first, symbols + last + 1};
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
    const std::span<ElfW(Sym)> symbols = defined_symbols(own);
    // The dynamic symbols lie in the first segment, of which this process has a private copy.
    const Range segment = own.segment(PT_LOAD);
    if (!segment.contains(address_of(symbols.data()))) return;
    const std::uint32_t flags =
        std::ranges::find(own.headers, std::uint32_t{PT_LOAD}, &match::ProgramHeader::p_type)->p_flags;
    const int access = PROT_READ | ((flags & PF_X) != 0 ? PROT_EXEC : 0);
    if (call(SYS_mprotect, segment.begin, segment.size(), access | PROT_WRITE) < 0) return;
    for (ElfW(Sym) & symbol : symbols) {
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
