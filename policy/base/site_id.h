// The identity of an allocation site. Safe anywhere, inside malloc too.
#pragma once

#include <cstddef>
#include <cstdint>

namespace memplace {

/// A hash of the site's frames, each taken as a build of a module and an offset in it. It is the same
/// in every run and rank of one build, and differs between builds.
enum class SiteId : std::uint64_t {};

/// How many frames, counted from the caller of malloc, a site holds and a rule sees.
inline constexpr std::size_t kSiteDepth = 16;

}  // namespace memplace
