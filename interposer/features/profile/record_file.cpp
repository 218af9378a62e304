#include "interposer/features/profile/record_file.h"

#include <algorithm>

#include "interposer/os/file.h"
#include "interposer/os/memory.h"
#include "interposer/os/process.h"
#include "interposer/support/lock.h"
#include "interposer/support/metadata.h"

namespace memplace::record {

using Mode = os::File::Mode;

os::Error RecordFile::create(const Path& path, const format::Header& header) {
    {
        const os::File file(path.c_str(), Mode::kCreateNew);
        if (file.error() != 0) return file.error();
        is_mapped_ = file.overwrites_in_place();
    }
    path_ = path;
    if (!grow()) {
        os::remove(path.c_str());
        return error_;
    }
    header_ = new (room_.data()) format::Header(header);
    room_.begin += sizeof header;
    return flush();
}

bool RecordFile::grow() {
    // Most processes of a script need only the first chunk. Even that holds the longest record.
    const Bytes size = round_up(std::clamp(size_, 16 * kKiB, kMiB), os::page_size());
    const os::File file(path_.c_str(), Mode::kUpdate);
    error_ = file.error() != 0 ? file.error() : file.reserve(size_, size);
    if (error_ != 0) return false;
    const Range memory = is_mapped_ ? file.map_for_update(size_, size) : os::map(size);
    auto* chunk = memory.empty() ? nullptr : metadata::create<Chunk>(memory, size_, nullptr);
    if (chunk == nullptr) {
        error_ = ENOMEM;
        return false;
    }
    chunks_.add(*chunk);
    if (!room_.empty()) {
        new (room_.data()) format::Record{format::Kind::kPadding, static_cast<std::uint32_t>(room_.size())};
        publish(room_.size());
    }
    room_ = memory;
    size_ += size;
    return true;
}

void* RecordFile::append(std::string_view record, std::string_view tail) {
    const Bytes size = round_up(record.size() + tail.size(), 8);
    if (error_ != 0 || (size > room_.size() && !grow())) return nullptr;
    auto* place = static_cast<char*>(room_.data());
    tail.copy(place + record.copy(place, record.size()), tail.size());
    reinterpret_cast<format::Record*>(place)->size = static_cast<std::uint32_t>(size);
    room_.begin += size;
    publish(size);
    return place;
}

void RecordFile::publish(Bytes size) {
    std::atomic_ref(header_->used).fetch_add(size, std::memory_order_release);
}

os::Error RecordFile::flush() {
    const TryLock lock(flushing_);
    return is_mapped_ || !lock ? 0 : save(false);
}

os::Error RecordFile::flush_last() {
    constexpr int kMostAttempts = 2000;
    if (is_mapped_) return 0;
    // A flush under way gives up at its next step. It never does if it hangs, or if our caller has interrupted it.
    is_ending_ = true;
    for (int attempt = 0; attempt < kMostAttempts && flushing_; ++attempt) os::sleep(kMillisecond);
    return save(true);
}

os::Error RecordFile::save(bool is_last) const {
    // The header goes last, as it was at first, so that it never covers a record that has not been saved.
    const Bytes used = std::atomic_ref(header_->used).load(std::memory_order_acquire);
    format::Header header = *header_;
    header.used = used;
    const os::File file(path_.c_str(), Mode::kUpdate);
    os::Error error = file.error();
    const auto write = [&](Bytes offset, const void* from, Bytes size) {
        if (error == 0 && (is_last || !is_ending_))
            error = file.write_at(offset, {static_cast<const char*>(from), size});
    };
    for (const Chunk& chunk : chunks_) {
        const Bytes skipped = chunk.offset == 0 ? sizeof header : 0;
        write(chunk.offset + skipped, static_cast<const char*>(chunk.memory.data()) + skipped,
              chunk.memory.size() - skipped);
    }
    write(0, &header, sizeof header);
    return error;
}

}  // namespace memplace::record
