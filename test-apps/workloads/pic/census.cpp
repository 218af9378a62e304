#include "test-apps/workloads/pic/census.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "test-apps/workloads/common/world.h"

namespace pic {

void Census::count(std::string_view phase, std::initializer_list<const Vectors*> used) {
    if (!has_begun_) return;
    const auto page_size = static_cast<std::uintptr_t>(getpagesize());
    std::vector<std::uintptr_t> pages;
    for (const Vectors* vectors : used) {
        for (const std::vector<double>& component : *vectors) {
            const auto begin = reinterpret_cast<std::uintptr_t>(component.data());
            const std::uintptr_t end = begin + component.size() * sizeof(double);
            for (std::uintptr_t page = begin - begin % page_size; page < end; page += page_size) pages.push_back(page);
        }
    }
    std::vector<int> nodes(pages.size());
    if (syscall(SYS_move_pages, 0, pages.size(), pages.data(), nullptr, nodes.data(), 0) != 0) {
        std::perror("move_pages");
        std::exit(1);
    }
    const std::lock_guard lock(mutex_);
    for (const int node : nodes) ++pages_[{phase, node < 0 ? -1 : node}];  // -1: on its way, or swapped out
}

void Census::print() const {
    for (const auto& [key, pages] : pages_) {
        std::printf("rank: %d phase: %.*s node: %d pages: %zu\n", workload::world::rank(),
                    static_cast<int>(key.first.size()), key.first.data(), key.second, pages);
    }
}

}  // namespace pic
