// The AArch64 versions of the operations that stream/words.h describes. Include that file, not this one.
#pragma once

#include <atomic>
#include <cstring>

namespace memplace::stream {

inline void copy_words(void* to, const void* from, std::size_t size) {
    std::memcpy(to, from, size);
}

inline void publish() {
    std::atomic_thread_fence(std::memory_order_release);
}

}  // namespace memplace::stream
