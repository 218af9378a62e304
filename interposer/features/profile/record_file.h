// A file that grows by records, which are then changed in memory.
//
// Where a file system overwrites in place, that memory is a shared mapping of bytes that are on the disk already: the
// file is always current, and a full disk cannot raise SIGBUS. Elsewhere the memory is private, and `flush` saves it.
#pragma once

#include <atomic>

#include "interposer/base/chain.h"
#include "interposer/base/text.h"
#include "interposer/os/error.h"
#include "profiler/format/profile_file.h"

namespace memplace::record {

class RecordFile {
public:
    /// Fails with EEXIST rather than overwrite a file.
    os::Error create(const Path& path, const format::Header& header);

    format::Header& header() const { return *header_; }
    const Path& path() const { return path_; }
    Bytes size() const { return std::atomic_ref(header_->used).load(std::memory_order_relaxed); }
    bool needs_flushing() const { return !is_mapped_; }

    /// Appends a record, given as its parts, and returns where it lies; null if the file cannot grow.
    /// The caller serialises the calls.
    void* append(std::string_view record, std::string_view tail = {});
    /// Why it could not.
    os::Error error() const { return error_; }

    /// Any thread may call these, in a signal handler too. The first does nothing if another thread is at it.
    os::Error flush();
    os::Error flush_last();

private:
    struct Chunk {
        Range memory;
        Bytes offset;
        Chunk* next;
    };

    bool grow();
    void publish(Bytes size);
    os::Error save(bool is_last) const;

    Path path_;
    bool is_mapped_ = false;
    os::Error error_ = 0;
    format::Header* header_ = nullptr;
    Chain<Chunk> chunks_;
    Range room_;
    Bytes size_ = 0;
    std::atomic<bool> flushing_{false};
    std::atomic<bool> is_ending_{false};
};

}  // namespace memplace::record
