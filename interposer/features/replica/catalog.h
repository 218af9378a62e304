// The copies that this process and the others of its user hold on this host. Only the sealing thread uses it.
//
// Each sealing thread lists the files that it uses in a directory file, and takes a name that tells where that is.
// Others read both through /proc. Nobody answers requests, so a process that is stopped or killed holds nobody up.
#pragma once

#include <span>

#include "interposer/features/replica/copy_file.h"

namespace memplace::replica {

struct OpenCopy : CopyFile {
    explicit operator bool() const { return static_cast<bool>(file()); }

    /// Of two files with the same pages, all processes take the same one.
    bool goes_before(const OpenCopy& other) const {
        return std::pair(is_out_of_turn(), inode) < std::pair(other.is_out_of_turn(), other.inode);
    }

    std::uint64_t place = 0;
    std::uint64_t inode = 0;
    bool is_own = false;             ///< this process made it
    bool is_retired = false;         ///< mostly unused: its users move to a new file, so that it can go
    FilePage listed_pages = 0;       ///< that our directory says we use
    FilePage most_used_by_peer = 0;  ///< at the last look
    Nanoseconds doubted_at = 0;      ///< what was mapped from it before then should look for a better file
    Nanoseconds seen_at = 0;         ///< with a peer
    Nanoseconds changed_at = 0;      ///< in how much of it we use
};

class Catalog {
public:
    /// Call it from the sealing thread, before all else.
    os::Error open();

    /// By descriptor, so some are empty.
    std::span<OpenCopy> open_copies() const { return open_copies_.first(end_); }
    std::size_t files_in_use() const;
    bool has_peers() const { return has_peers_; }

    /// Looks what the peers hold, and opens what is new in that place, if any. Returns whether there was something.
    bool look_around(std::optional<std::uint64_t> place);

    /// Keeps other processes from making copies in that place, which could be the same ones. Empty while another has
    /// the turn.
    static os::Name try_turn(std::uint64_t place);
    /// Null if the file is no copy, or there is no room for it.
    OpenCopy* add_own(os::MemoryFile file, std::uint64_t place);

    /// Brings the directory up to date.
    void publish();
    /// Closes the files and views that nobody needs, and retires or doubts those that waste memory.
    void tidy();

private:
    struct Listing {
        std::uint64_t place;
        std::uint64_t inode;
        FilePage used_pages;  ///< 0 for no file
    };

    bool read_directory(os::Holder peer, long number, std::optional<std::uint64_t> place);
    OpenCopy* add(os::MemoryFile file, std::uint64_t place);

    os::MemoryFile directory_;
    os::Name name_;
    std::span<OpenCopy> open_copies_;
    std::size_t end_ = 0;  ///< all from here on are empty
    std::span<Listing> listings_;
    bool has_peers_ = false;
    Nanoseconds judged_at_ = 0;
};

}  // namespace memplace::replica
