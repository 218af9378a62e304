// Follows the program's own calls of mmap and its kin, and turns the mappings that are of interest into objects.
// The calling thread is Busy and holds no lock.
#pragma once

#include "interposer/features/sources/files.h"
#include "interposer/features/sources/tracker.h"

namespace memplace::sources {

/// A call of mmap that has succeeded, or another that has come to the same.
struct MapCall {
    Range range;
    int protection = 0;
    int flags = 0;
    int descriptor = -1;
    Bytes offset = 0;
};

/// Where a call came from. Finding the site costs more than all else that an unwanted mapping needs.
class Origin {
public:
    virtual const site::Site& site() const = 0;
    /// Whether the direct caller is an allocator or middleware, whose mappings are left alone.
    virtual bool is_left_alone() const = 0;

protected:
    ~Origin() = default;
};

class Mappings {
public:
    explicit Mappings(Tracker& tracker) : tracker_(tracker) {}

    /// Only for our start.
    void start() { files_.find_links(tracker_.selector); }

    /// `replaced` is what the mapping has been put over. Runtimes reserve addresses in one place and commit them in
    /// another, so the new mapping keeps that one's site and rule, unless an earlier rule takes it.
    void after_map(const MapCall& call, const Origin& origin, const std::optional<Region>& replaced);
    /// `moved` was at the start of the `old` range, and has been ended. Without it, the mapping was of no interest.
    void after_remap(Range old, Range now, const Origin& origin, std::optional<Region> moved);
    void before_protect(Range range, int protection);

private:
    /// What a descriptor refers to.
    struct File {
        os::FileStatus status;
        std::string_view path;
    };

    void after_map_of_file(const MapCall& call, const Origin& origin);
    std::optional<Region> describe(const MapCall& call, Source source, const Origin& origin, const File* file);
    void enter(const MapCall& call, const Region& region);

    Tracker& tracker_;
    Files files_;
};

}  // namespace memplace::sources
