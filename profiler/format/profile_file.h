// The layout of a profile file, which one process writes: a Header, then records up to `Header::used`.
// Safe inside malloc.
//
// The process updates the file in place through a shared mapping, so it is readable however the run ends. A record is
// whole before `used` covers it. Numbers are little-endian, and text is padded with NULs. Readers skip records of an
// unknown kind and the unknown end of a longer header or record, so additions need no new version.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "policy/base/site_id.h"
#include "policy/base/units.h"

namespace memplace::format {

inline constexpr std::array<char, 8> kMagic{'m', 'e', 'm', 'p', 'l', 'a', 'c', 'e'};
inline constexpr std::uint32_t kVersion = 1;
inline constexpr std::string_view kExtension = ".heap";
/// Of the copy of a library that the program has deleted. Its name is its identity, in decimal.
inline constexpr std::string_view kLibraryExtension = ".so";
inline constexpr std::int32_t kNoRank = -1;

struct Header {
    enum Flag : std::uint32_t {
        kFinished = 1,   ///< the process reached exit or _exit; not set after a signal or an exec
        kTruncated = 2,  ///< the file could not grow, so later sites are missing
    };
    /// The flags from this bit on are those of unseen_writers.h. Only a profile with sampled accesses has them.
    static constexpr unsigned kFirstUnseenWriter = 8;

    std::array<char, 8> magic = kMagic;
    std::uint32_t version = kVersion;
    std::uint32_t size = sizeof(Header);
    std::uint64_t used = sizeof(Header);
    std::uint32_t flags = 0;
    std::int32_t rank = kNoRank;
    std::int32_t pid = 0;
    std::int32_t parent_pid = 0;
    Nanoseconds started = 0;   ///< since 1970
    Nanoseconds duration = 0;  ///< up to the exit, or else to the last recorded event
    Bytes sample_period = 0;   ///< 0 if every block was recorded
    double peak_bytes = 0;     ///< of all sites together
    std::array<char, 72> host{};
    std::array<char, 64> job{};       ///< what %j expands to
    std::array<char, 64> program{};   ///< the executable's file name
    std::array<char, 512> command{};  ///< the arguments, with spaces between them
};

/// The records of each kind are numbered from 0 in their order, and each comes before the first that names it.
/// trace_records.h has the kinds from kRun on.
enum class Kind : std::uint32_t {
    kPadding = 0,
    kModule = 1,
    kSite = 2,
    kRun = 3,
    kSeries = 4,
    kLifetimes = 5,
    kActivity = 6,
    kIteration = 7,
    kPhase = 8,
    kAccess = 9,
    kPages = 10,
    kSource = 11,
    kResident = 12,
    kPythonLine = 13,
    kPythonStack = 14,
    kAtPeak = 15,
};

struct Record {
    Kind kind = Kind::kPadding;
    std::uint32_t size = 0;  ///< of the whole record; a multiple of 8
};

/// An executable or library. The NUL-terminated path starts `path_offset` bytes into the record.
struct ModuleRecord {
    Record record{Kind::kModule, 0};
    std::uint64_t identity = 0;  ///< match::module_identity, which tells a rebuilt file from the profiled one
    std::uint32_t path_offset = sizeof(ModuleRecord);
    std::uint32_t reserved = 0;
};

struct Frame {
    static constexpr std::uint32_t kNoModule = 0xffffffff;  ///< generated code
    /// Never in a file. A reader gives it to a Python frame, whose `offset` then counts the lines that it has read.
    static constexpr std::uint32_t kPython = 0xfffffffe;

    std::uint32_t module = kNoModule;
    std::uint32_t offset = 0;  ///< the return address as the ELF file numbers it; the call ends just before
};

/// Counts and bytes are estimates, since each sampled block stands for several.
struct SiteRecord {
    Record record{Kind::kSite, sizeof(SiteRecord)};
    /// Several records of a file may share an id, and are then one site: see `identity_depth`.
    SiteId id{};
    std::uint32_t depth = 0;
    /// The id covers this many frames. Those beyond differ between the threads of one OpenMP region, or are libc's.
    std::uint32_t identity_depth = 0;
    std::array<Frame, kSiteDepth> frames{};  ///< the caller of malloc first

    std::uint64_t samples = 0;
    double allocations = 0;
    double bytes = 0;
    double frees = 0;
    double live_bytes = 0;
    double peak_bytes = 0;
    Bytes smallest = kUnlimited;
    Bytes largest = 0;
    double total_life = 0;  ///< nanoseconds, summed over the freed blocks
};

static_assert(sizeof(Header) == 784 && sizeof(ModuleRecord) == 24 && sizeof(SiteRecord) == 224);

}  // namespace memplace::format
