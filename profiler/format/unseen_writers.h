// The signs that something may write to a process's memory with neither a fault nor a call that the preload sees. The
// data of such a process is not replicated. A profile stores them as bits with these numbers. Safe inside malloc.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace memplace::format {

enum class UnseenWriter : std::uint8_t {
    kIoUring,
    kLinuxAio,
    kOwnSystemCalls,
    kTimerThread,
    kDeepBinding,
    kPeerProcesses,
    kPinnedPages,
    kGpu,
    kHiddenFaults,
    // The next two write nothing unseen, but would make a steered load read the wrong memory.
    kGsSegment,
    kFixedAddresses,
    kGeneratedCode,
};

/// What follows "the program".
constexpr std::string_view describe(UnseenWriter writer) {
    constexpr std::array<std::string_view, 12> kTexts{
        "uses io_uring",
        "uses Linux AIO",
        "makes system calls past libc",
        "has a SIGEV_THREAD timer",
        "loads a library with RTLD_DEEPBIND or dlmopen",
        "lets other processes write to its memory past MPI's shared library",
        "has had the kernel pin pages for a device",
        "uses a GPU",
        "blocks or handles SIGSEGV past libc",
        "uses the GS segment",
        "maps memory between 38 and 85 TiB",
        "generates code that may make system calls",
    };
    const auto index = static_cast<std::size_t>(writer);
    return index < kTexts.size() ? kTexts[index] : "has a writer that a later release of memplace knows";
}

/// What follows that.
constexpr std::string_view explain(UnseenWriter writer) {
    const bool upsets_steering = writer == UnseenWriter::kGsSegment || writer == UnseenWriter::kFixedAddresses;
    return upsets_steering ? ", which steering needs for itself" : ", whose writes memplace cannot see";
}

}  // namespace memplace::format
