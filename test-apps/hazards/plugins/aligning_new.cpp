// A plugin that replaces operator new, and relies on the alignment that its own gives.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <vector>

static int calls = 0;

void* operator new(std::size_t size) {
    ++calls;
    return std::aligned_alloc(256, (size + 255) / 256 * 256);
}
void operator delete(void* block) noexcept {
    std::free(block);
}
void operator delete(void* block, std::size_t) noexcept {
    std::free(block);
}

extern "C" void work() {
    const std::vector<std::vector<char>> vectors(100, std::vector<char>(40));
    int misaligned = 0;
    for (const auto& vector : vectors) misaligned += reinterpret_cast<std::uintptr_t>(vector.data()) % 256 != 0;
    std::printf("its new was called %d times; %d blocks are misaligned\n", calls, misaligned);
}
