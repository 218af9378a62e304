// Alignments up to 2 MiB against all sizes, with sized and aligned delete.
#include <malloc.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <new>

#include "test-apps/hazards/common.h"

int main() {
    int blocks = 0;
    for (std::size_t alignment = 8; alignment <= 2 * kMiB; alignment *= 2) {
        for (std::size_t power = 2; power <= 4 * kMiB; power *= 4) {
            for (const std::size_t size : {power - 1, power, power + 1, power + power / 2}) {
                const std::align_val_t aligned{alignment};
                void* live[5] = {operator new(size, aligned), operator new[](size, aligned), memalign(alignment, size),
                                 aligned_alloc(alignment, size)};
                CHECK(posix_memalign(&live[4], alignment, size) == 0);
                for (std::size_t index = 0; index < COUNT(live); ++index, ++blocks) {
                    CHECK(reinterpret_cast<std::uintptr_t>(live[index]) % alignment == 0);
                    CHECK(malloc_usable_size(mark(live[index], size, index)) >= size);
                }
                for (std::size_t index = 0; index < COUNT(live); ++index) CHECK(is_marked(live[index], size, index));
                operator delete(live[0], size, aligned);
                operator delete[](live[1], size, aligned);
                for (std::size_t index = 2; index < COUNT(live); ++index) free(live[index]);
            }
        }
    }
    std::printf("%d blocks\n", blocks);
}
