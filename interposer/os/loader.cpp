#include "interposer/os/loader.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace memplace::os {
namespace {

/// glibc's struct dl_find_object on 64-bit machines, declared here so that a build on an older glibc can use it too.
struct FoundObject {
    std::uint64_t flags;
    const ElfW(Ehdr) * start;
    const void* end;
    const link_map* map;
    std::array<std::uint64_t, 16> rest;
};
using FindObject = int (*)(Address, FoundObject*);
constinit FindObject find_object = nullptr;

template <typename Predicate>
std::optional<LoadedObject> search_under_loader_lock(const Predicate& wanted) {
    struct Search {
        const Predicate& wanted;
        std::optional<LoadedObject> found;
    } search{wanted};
    dl_iterate_phdr(
        [](dl_phdr_info* info, std::size_t, void* argument) {
            auto& [matches, found] = *static_cast<Search*>(argument);
            const LoadedObject object{info->dlpi_name, info->dlpi_addr, {info->dlpi_phdr, info->dlpi_phnum}};
            if (matches(object)) found = object;
            return found ? 1 : 0;
        },
        &search);
    return search.found;
}

std::size_t count_symbols(const LoadedObject& object) {
    if (const auto* hash = object.dynamic_table<std::uint32_t>(DT_HASH)) return hash[1];
    const auto* header = object.dynamic_table<std::uint32_t>(DT_GNU_HASH);
    if (header == nullptr || header[0] == 0) return 0;
    // The last symbol ends the chain of the highest bucket.
    const std::uint32_t first_hashed = header[1];
    const std::span buckets(header + 4 + 2 * std::size_t{header[2]}, header[0]);
    std::uint32_t last = std::ranges::max(buckets);
    if (last < first_hashed) return first_hashed;
    while ((buckets.data()[buckets.size() + last - first_hashed] & 1) == 0) ++last;
    return last + 1;
}

}  // namespace

Range LoadedObject::segment(std::uint32_t type) const {
    const auto header = std::ranges::find(headers, type, &match::ProgramHeader::p_type);
    return header == headers.end() ? Range{} : Range{bias + header->p_vaddr, bias + header->p_vaddr + header->p_memsz};
}

Range LoadedObject::extent() const {
    Range all = segment(PT_LOAD);
    for (const match::ProgramHeader& header : headers) {
        if (header.p_type == PT_LOAD) all.end = std::max(all.end, bias + header.p_vaddr + header.p_memsz);
    }
    return all;
}

Address LoadedObject::dynamic_value(Elf64_Sxword tag) const {
    const Range section = segment(PT_DYNAMIC);
    for (const Elf64_Dyn& entry :
         std::span(static_cast<Elf64_Dyn*>(section.data()), section.size() / sizeof(Elf64_Dyn))) {
        if (entry.d_tag == tag) return entry.d_un.d_val;
        if (entry.d_tag == DT_NULL) break;
    }
    return 0;
}

std::span<Elf64_Sym> LoadedObject::dynamic_symbols() const {
    return {dynamic_table<Elf64_Sym>(DT_SYMTAB), count_symbols(*this)};
}

KeepLoaderError::KeepLoaderError() {
    if (const char* message = dlerror()) unread_ << message;
}

KeepLoaderError::~KeepLoaderError() {
    // A look-up that succeeds clears the error. dlerror would too, but it calls realloc, and a wrapper of that which
    // looks up the next one on its first call would free the message under it.
    [[maybe_unused]] const void* found = dlsym(RTLD_DEFAULT, unread_.view().empty() ? "malloc" : unread_.c_str());
}

void prepare_loader_queries() {
    find_object = reinterpret_cast<FindObject>(dlsym(RTLD_DEFAULT, "_dl_find_object"));
}

std::optional<LoadedObject> find_loaded(Address address) {
    const auto holds_address = [&](const LoadedObject& object) { return object.extent().contains(address); };
    if (find_object == nullptr) return search_under_loader_lock(holds_address);
    FoundObject found{};
    if (find_object(address, &found) != 0) return std::nullopt;
    LoadedObject object{found.map->l_name, found.map->l_addr};
    if (found.map->l_prev == nullptr && object.name.empty()) {  // an executable with gaps is found segment by segment
        object.headers = {reinterpret_cast<const match::ProgramHeader*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
    } else if (std::memcmp(found.start->e_ident, ELFMAG, SELFMAG) == 0 && found.start->e_phoff < 2 * kKiB) {
        object.headers = {reinterpret_cast<const match::ProgramHeader*>(address_of(found.start) + found.start->e_phoff),
                          found.start->e_phnum};
    } else {
        return search_under_loader_lock(holds_address);  // patchelf may have moved the headers to the end
    }
    return object;
}

void for_each_loaded(Callback<const LoadedObject&> each) {
    search_under_loader_lock([&](const LoadedObject& object) {
        each(object);
        return false;
    });
}

bool is_still_loaded(std::string_view name, Address bias) {
    const auto is_it = [&](const LoadedObject& object) { return object.bias == bias && object.name == name; };
    return search_under_loader_lock(is_it).has_value();
}

}  // namespace memplace::os
