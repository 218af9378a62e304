#include "interposer/loader/exports.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <sys/mman.h>

#include <algorithm>

#include "interposer/os/memory.h"
#include "interposer/os/syscall.h"

namespace memplace::loader {
namespace {

LoadedObject own_object() {
    return find_loaded(reinterpret_cast<Address>(&withdraw_exports_if)).value_or(LoadedObject{});
}

void* find_in_scope_of(const char* library, const char* name, const char* version) {
    void* handle = *library == '\0' ? nullptr : dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) return nullptr;
    void* definition = find_in(handle, name, version);
    dlclose(handle);
    return own_object().extent().contains(address_of(definition)) ? nullptr : definition;
}

/// The rights that the loader has left on the page of `address`.
int rights_at(const LoadedObject& object, Address address) {
    const Range relro = object.segment(PT_GNU_RELRO);
    if (address >= round_down(relro.begin, os::page_size()) && address < round_down(relro.end, os::page_size()))
        return PROT_READ;
    for (const match::ProgramHeader& header : object.headers) {
        if (header.p_type != PT_LOAD || address - (object.bias + header.p_vaddr) >= header.p_memsz) continue;
        return PROT_READ | ((header.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
               ((header.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
    }
    return PROT_READ;
}

/// Changes a field of one of the loader's tables, in this process's private copy of it.
template <typename Field>
bool overwrite(const LoadedObject& object, Field& field, const Field& value) {
    const int rights = rights_at(object, address_of(&field));
    const bool is_protected = (rights & PROT_WRITE) == 0;
    const Address first_page = round_down(address_of(&field), os::page_size());
    const Bytes size = address_of(&field + 1) - first_page;
    if (is_protected && os::call(SYS_mprotect, first_page, size, rights | PROT_WRITE) < 0) return false;
    field = value;
    if (is_protected) os::call(SYS_mprotect, first_page, size, rights);
    return true;
}

bool is_exported_function(const Elf64_Sym& symbol) {
    return symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC;
}

/// Calls `each` with every word of the object that the loader fills with the address of a symbol.
void for_each_reference(const LoadedObject& object, Callback<Address&> each) {
    for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)}) {
        const std::span all(object.dynamic_table<Elf64_Rela>(table), object.dynamic_value(size) / sizeof(Elf64_Rela));
        const std::size_t relative = table == DT_RELA ? object.dynamic_value(DT_RELACOUNT) : 0;  // these come first
        for (const Elf64_Rela& relocation : all.subspan(std::min(relative, all.size()))) {
            if (ELF64_R_SYM(relocation.r_info) != 0 && relocation.r_offset % alignof(Address) == 0)
                each(*reinterpret_cast<Address*>(object.bias + relocation.r_offset));
        }
    }
}

}  // namespace

void withdraw_exports_if(Callback<Address, bool&> judge) {
    const LoadedObject own = own_object();
    const std::span<Elf64_Sym> symbols = own.dynamic_symbols();
    // The dynamic symbols lie in the first segment, of which this process has a private copy.
    const Range segment = own.segment(PT_LOAD);
    if (!segment.contains(address_of(symbols.data()))) return;
    const int access = rights_at(own, segment.begin);
    if (os::call(SYS_mprotect, segment.begin, segment.size(), access | PROT_WRITE) < 0) return;
    for (Elf64_Sym& symbol : symbols) {
        bool withdraw = false;
        if (symbol.st_shndx != SHN_UNDEF) judge(own.bias + symbol.st_value, withdraw);
        if (!withdraw) continue;
        symbol.st_value = 0;
        symbol.st_shndx = SHN_UNDEF;
    }
    os::call(SYS_mprotect, segment.begin, segment.size(), access);
}

LoadedObject loaded_libc() {
    return find_loaded(address_of(gnu_get_libc_version())).value_or(LoadedObject{});
}

void for_each_export(const LoadedObject& library, Callback<std::string_view, Address> each) {
    const char* names = library.dynamic_table<char>(DT_STRTAB);
    for (const Elf64_Sym& symbol : library.dynamic_symbols()) {
        if (is_exported_function(symbol)) each(names + symbol.st_name, library.bias + symbol.st_value);
    }
}

bool redirect_exports(const LoadedObject& library, std::span<const Redirection> redirections) {
    bool is_done = true;
    const Range extent = library.extent();
    const auto redirect = [&](const LoadedObject& holder, Address& field, Address base) {
        if (!extent.contains(base + field)) return;
        const auto found = std::ranges::find(redirections, base + field, &Redirection::from);
        if (found != redirections.end()) is_done &= overwrite(holder, field, found->to - base);
    };
    for (Elf64_Sym& symbol : library.dynamic_symbols()) {
        if (is_exported_function(symbol)) redirect(library, symbol.st_value, library.bias);
    }
    const Address own_bias = own_object().bias;
    for_each_loaded([&](const LoadedObject& object) {
        if (object.bias != own_bias) for_each_reference(object, [&](Address& word) { redirect(object, word, 0); });
    });
    return is_done;
}

void* find_in(void* handle, const char* name, const char* version) {
    // Before glibc 2.36, dlsym gives the oldest version for RTLD_NEXT. dlvsym passes over a wrapper that has none.
    void* any = dlsym(handle, name);
    void* exact = version == nullptr ? nullptr : dlvsym(handle, name, version);
    if (any == nullptr || exact == nullptr || any == exact) return exact == nullptr ? any : exact;
    return find_loaded(address_of(exact)).value_or(LoadedObject{}).extent().contains(address_of(any)) ? exact : any;
}

void* find_in_any_scope(const char* name, const void* caller, const char* version) {
    Dl_info info{};
    void* definition = dladdr(caller, &info) == 0 ? nullptr : find_in_scope_of(info.dli_fname, name, version);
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
        definition = find_in_scope_of(cursor.library.c_str(), name, version);
    }
    return definition;
}

}  // namespace memplace::loader
