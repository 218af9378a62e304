// A sealed memory file with some chunks' worth of pages, all in one place, and an index by which any process finds a
// page by its contents. Only the sealing thread uses these, but for a CopyWriter, which one copy
// thread has to itself.
//
// The file has a slot for each chunk, in which pages have the offsets that they have in the chunk; then its Contents.
#pragma once

#include <array>
#include <optional>

#include "interposer/features/replica/arrangement.h"
#include "interposer/features/replica/chunk.h"
#include "interposer/os/clock.h"
#include "interposer/os/memory_file.h"

namespace memplace::replica {

/// It changes with the format, so that processes of different releases pass each other by.
inline constexpr const char* kCopyFileName = "memplace-replica-2";
inline constexpr unsigned kMostSlots = 2048;

/// Counts pages from the start of a file.
using FilePage = std::uint32_t;

FilePage pages_per_slot();

class CopyFile {
public:
    /// Takes over a file that this process or another has made. False if it is not a whole, sealed copy.
    bool adopt(os::MemoryFile file);
    void close();
    /// Gives up the mapping that comparing has made.
    void close_view();

    const os::MemoryFile& file() const { return file_; }
    FilePage pages() const { return pages_; }
    FilePage present_pages() const { return present_; }
    /// Another process had the turn, and may have been writing the same pages.
    bool is_out_of_turn() const { return is_out_of_turn_; }
    FilePage used_pages() const { return used_count_; }

    /// All that follows needs it. False if there is no address space.
    bool open_view();
    /// Whether the file has that page, and this process does not map it yet. Any number is safe.
    bool offers(FilePage page) const;
    Address address_of_page(FilePage page) const;
    /// The first page with that fingerprint.
    std::optional<FilePage> find(std::uint32_t fingerprint) const;
    /// The first page of the slot that was made from the chunk at that offset in its rule's addresses.
    std::optional<FilePage> slot_from(Bytes origin) const;

    /// This needs no view.
    void mark_used(FilePage first, FilePage count, bool used);

private:
    friend class CopyWriter;
    struct Contents;
    const Contents& contents() const;

    os::MemoryFile file_;
    Range view_;
    FilePage pages_ = 0;
    FilePage present_ = 0;
    bool is_out_of_turn_ = false;
    FilePage used_count_ = 0;
    Range used_;  ///< one bit for each page, from the first use on
};

class CopyWriter {
public:
    /// `bound`: the pages go to the place's nodes.
    CopyWriter(const Place& place, bool bound, unsigned slots, bool is_out_of_turn);
    CopyWriter(const CopyWriter&) = delete;
    ~CopyWriter();

    /// `slot` is the number of its first page. Slots may be written in any order.
    void begin_slot(FilePage slot, Bytes origin, bool as_huge_page);
    /// `part` lies in the slot's chunk.
    void write(FilePage slot, Range part);
    /// On failure the file is closed, and `error` says why.
    os::MemoryFile finish();
    os::Error error() const { return error_; }

    /// In nanoseconds of CPU time, over all that have finished. Nothing before the first.
    static std::optional<double> time_for_byte();

private:
    CopyFile::Contents& contents() const;
    void gather(Range written) const;

    Nanoseconds began_ = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
    const Place& place_;
    bool bound_;
    FilePage pages_;
    os::MemoryFile file_;
    Range view_;
    Range contents_;
    os::Error error_ = 0;
};

}  // namespace memplace::replica
