// The rows of a report's main table: sites gathered by function or by line, or one by one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profiler/analysis/source_lines.h"
#include "profiler/analysis/summary.h"

namespace memplace::report {

using Sites = std::vector<const analysis::Site*>;

enum class By : std::uint8_t { kFunction, kLine, kSite };

/// "function", "line" or "site"
const char* name_of(By by);

/// What --by, --top and --at-peak ask for.
struct View {
    std::optional<By> by;
    std::optional<std::size_t> top;
    bool at_peak = false;
};

/// Names each site by its function or its line. Tables and findings share one, so that they speak of the same things.
class Labels {
public:
    /// If `by` is not given, it goes by function, unless most memory comes from one function that says little: `main`,
    /// or one that others were inlined into. `model` must outlive this object.
    Labels(const analysis::Model& model, std::optional<By> by);

    const analysis::Model& model() const { return model_; }
    By by() const { return by_; }
    const analysis::SourceLines& lines() const { return lines_; }
    std::string of(const analysis::Site& site) const;

    /// A group for each label, whatever the lifetimes of its sites.
    std::vector<analysis::Group> gather(const Sites& sites) const;

private:
    bool hides_most_in_one_function() const;

    const analysis::Model& model_;
    analysis::SourceLines lines_;
    By by_;
};

struct Rows {
    /// One for each label and lifetime, or for each site, the weightiest first. No two look alike.
    std::vector<analysis::Group> shown;
    Sites rest;
};

/// With `at_peak`, the rows go by their bytes at the heap's peak, and a site that had none is in neither part.
/// A row with less than `least_weight` goes to the rest.
Rows rows_of(const Labels& labels, const View& view, double least_weight = 0);

/// For the formats that list sites: those of the view's rows, which are single sites unless it says otherwise.
Sites sites_in(const analysis::Model& model, const View& view);

Sites all_sites(const analysis::Model& model);

}  // namespace memplace::report
