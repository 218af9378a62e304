// The five kinds of memory that a rule can take and a profile can name. Plain data: safe anywhere, inside malloc too.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>

namespace memplace::plan {

/// Profiles store these numbers.
enum class Source : std::uint8_t {
    kHeap,
    kStatic,  ///< a variable, or the data of a stripped module
    kMmap,    ///< a private anonymous mapping
    kShared,  ///< shared anonymous, POSIX or System V memory, or an MPI window
    kFile,
};
inline constexpr std::array kSources{Source::kHeap, Source::kStatic, Source::kMmap, Source::kShared, Source::kFile};
inline constexpr std::array kSourceNames{"heap", "static", "mmap", "shared", "file"};

constexpr const char* name_of(Source source) {
    return kSourceNames[static_cast<std::size_t>(source)];
}

class SourceSet {
public:
    constexpr SourceSet(std::initializer_list<Source> sources = {}) {
        for (const Source source : sources) insert(source);
    }

    constexpr void insert(Source source) { bits_ |= 1U << static_cast<unsigned>(source); }
    constexpr void insert(SourceSet more) { bits_ |= more.bits_; }
    constexpr bool empty() const { return bits_ == 0; }
    constexpr bool contains(Source source) const { return overlaps({source}); }
    constexpr bool overlaps(SourceSet other) const { return (bits_ & other.bits_) != 0; }
    constexpr bool covers(SourceSet other) const { return (bits_ & other.bits_) == other.bits_; }
    constexpr bool operator==(const SourceSet&) const = default;

private:
    unsigned bits_ = 0;
};

inline constexpr SourceSet kMappings{Source::kMmap, Source::kShared, Source::kFile};
inline constexpr SourceSet kBeyondHeap{Source::kStatic, Source::kMmap, Source::kShared, Source::kFile};
inline constexpr SourceSet kAnySource{Source::kHeap, Source::kStatic, Source::kMmap, Source::kShared, Source::kFile};

}  // namespace memplace::plan
