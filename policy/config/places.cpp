#include "policy/config/places.h"

#include <algorithm>
#include <array>

namespace memplace::config {
namespace {

using plan::Binding;
using plan::Striping;
using topology::Tier;

constexpr auto kPlaces = std::to_array<Place>({
    {"default"},
    {"local", NodeUse::kNever, Binding::kLocal},
    {"bind", NodeUse::kRequired, Binding::kBind},
    {"interleave", NodeUse::kOptional, Binding::kInterleave, Striping::kNone, Tier::kDram},
    {"block", NodeUse::kOptional, Binding::kInterleave, Striping::kSlices, Tier::kDram},
    {"dram", NodeUse::kOptional, Binding::kPrefer, Striping::kNone, Tier::kDram},
    {"hbm", NodeUse::kOptional, Binding::kPrefer, Striping::kNone, Tier::kHbm},
    {"pm", NodeUse::kOptional, Binding::kPrefer, Striping::kNone, Tier::kPm},
    {"pool", NodeUse::kOptional, Binding::kPrefer, Striping::kNone, std::nullopt, true},
    {"replicate", NodeUse::kOptional, Binding::kInterleave, Striping::kNone, Tier::kDram},
    {"migrate", NodeUse::kOptional, Binding::kPrefer},
});

}  // namespace

const Place& place_named(std::string_view name) {
    return *std::ranges::find(kPlaces, name, &Place::name);
}

std::vector<std::string> place_names() {
    std::vector<std::string> names;
    names.reserve(kPlaces.size());
    for (const Place& place : kPlaces) names.emplace_back(place.name);
    return names;
}

}  // namespace memplace::config
