#include "tools/doctor/test_memory.h"

#include <numaif.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace memplace::doctor {

TestMemory::TestMemory(Bytes size, Bytes alignment) {
    void* start = mmap(nullptr, size + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot map memory to try");
    mapping_ = {address_of(start), address_of(start) + size + alignment};
    memory_.begin = round_up(mapping_.begin, alignment);
    memory_.end = memory_.begin + size;
}

TestMemory::~TestMemory() {
    munmap(mapping_.data(), mapping_.size());
}

std::span<const std::uint64_t> TestMemory::words() const {
    return {static_cast<const std::uint64_t*>(memory_.data()), memory_.size() / sizeof(std::uint64_t)};
}

int TestMemory::place_on(const NodeSet& nodes) const {
    std::array<unsigned long, kMaxNodes / 64> mask{};
    for (const Node node : nodes) mask[node / 64] |= 1UL << node % 64;
    const int mode = nodes.size() > 1 ? MPOL_INTERLEAVE : MPOL_PREFERRED;
    return mbind(memory_.data(), memory_.size(), mode, mask.data(), kMaxNodes + 1, 0) == 0 ? 0 : errno;
}

int TestMemory::move_to(Node node) const {
    std::vector<void*> all = pages(SIZE_MAX);
    const std::vector<int> targets(all.size(), static_cast<int>(node));
    std::vector<int> results(all.size());
    return move_pages(0, all.size(), all.data(), targets.data(), results.data(), MPOL_MF_MOVE) >= 0 ? 0 : errno;
}

int TestMemory::advise(int advice) const {
    return madvise(memory_.data(), memory_.size(), advice) == 0 ? 0 : errno;
}

void TestMemory::fill() const {
    std::memset(memory_.data(), 1, memory_.size());
}

double TestMemory::share_on(const NodeSet& nodes) const {
    const std::vector<void*> sample = pages(255);
    double there = 0;
    for (void* page : sample) {
        int node = 0;  // containers that refuse move_pages often allow this call
        if (get_mempolicy(&node, nullptr, 0, page, MPOL_F_NODE | MPOL_F_ADDR) != 0) return -1;
        there += nodes.contains(static_cast<Node>(node)) ? 1 : 0;
    }
    return there / static_cast<double>(sample.size());
}

std::vector<void*> TestMemory::pages(std::size_t most) const {
    const auto page = static_cast<std::size_t>(getpagesize());
    const std::size_t count = memory_.size() / page;
    std::vector<void*> some(std::min(count, most));
    for (std::size_t i = 0; i < some.size(); ++i)
        some[i] = static_cast<char*>(memory_.data()) + i * count / some.size() * page;
    return some;
}

}  // namespace memplace::doctor
