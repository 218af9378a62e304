#include "policy/config/places.h"

#include <algorithm>
#include <array>

#include "policy/base/fields.h"
#include "policy/base/text.h"

namespace memplace::config {
namespace {

using plan::Binding;
using topology::Tier;
using enum Place::Kind;
using enum Place::NodeUse;

constexpr auto kPlaces = std::to_array<Place>({
    {"default", kPlain, kNever, Binding::kNone, {}, ""},
    {"local", kPlain, kNever, Binding::kLocal, {}, "budget spill space"},
    {"bind", kPlain, kRequired, Binding::kBind, {}, "budget spill space"},
    {"interleave", kPlain, kOptional, Binding::kInterleave, Tier::kDram, "budget spill space weights"},
    {"block", kPlain, kOptional, Binding::kInterleave, Tier::kDram, "budget spill space", plan::Striping::kSlices},
    {"dram", kTier, kOptional, Binding::kPrefer, Tier::kDram, "budget spill space"},
    {"hbm", kTier, kOptional, Binding::kPrefer, Tier::kHbm, "budget spill space"},
    {"pm", kTier, kOptional, Binding::kPrefer, Tier::kPm, "budget spill space"},
    {"pool", kPool, kOptional, Binding::kPrefer, {}, "budget spill space zero"},
    {"replicate", kReplicate, kOptional, Binding::kInterleave, Tier::kDram, "criterion copies seal_at"},
    {"migrate", kMigrate, kOptional, Binding::kPrefer, {}, "budget"},
    {"follow", kFollow, kOptional, Binding::kLocal, {}, "budget spill space"},
    {"auto", kAuto, kNever, Binding::kPrefer, {}, "copies"},
});

}  // namespace

bool Place::takes(std::string_view key) const {
    for (std::string_view rest = keys; !rest.empty();) {
        if (next_field(rest, ' ') == key) return true;
    }
    return false;
}

std::string Place::objection(bool has_nodes) const {
    if (nodes != (has_nodes ? NodeUse::kNever : NodeUse::kRequired)) return "";
    return "place " + in_quotes(name) + (has_nodes ? " takes no nodes" : " needs nodes");
}

const Place& place_named(std::string_view name) {
    return kPlaces.at(static_cast<std::size_t>(std::ranges::find(kPlaces, name, &Place::name) - kPlaces.begin()));
}

std::vector<std::string> place_names(const std::function<bool(const Place&)>& filter) {
    std::vector<std::string> names;
    for (const Place& place : kPlaces) {
        if (!filter || filter(place)) names.emplace_back(place.name);
    }
    return names;
}

}  // namespace memplace::config
