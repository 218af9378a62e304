// The parts of the JSON report, from which the HTML page is drawn too.
#pragma once

#include <nlohmann/json.hpp>
#include <vector>

#include "profiler/report/report.h"

namespace memplace::report {

using Json = nlohmann::ordered_json;

template <typename Items, typename Convert>
Json list_of(const Items& items, const Convert& convert) {
    Json list = Json::array();
    for (const auto& item : items) list.push_back(convert(item));
    return list;
}

/// All but sites and frames.
Json overview(const Labels& labels, const Options& options);
/// All but its long lists.
Json site_json(const analysis::Model& model, const analysis::Site& site);
Json frame_json(const analysis::Frame& frame);
Json iterations_json(const std::vector<analysis::IterationRow>& rows);
/// What verdict_json prints.
Json placement_json(const RunSummary& run);

}  // namespace memplace::report
