// What a person should know first about a run, in sentences. Text, JSON and HTML give the same.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profiler/report/rows.h"

namespace memplace::report {

struct Finding {
    enum class Level : std::uint8_t { kWarning, kAdvice, kNote };

    /// A function or a line with a large part in it. Together they are no more than the finding's whole.
    struct Source {
        std::string amount;  ///< such as "12.0 MiB" or "40%"
        std::string function;
        std::string label;  ///< as the tables have it
    };

    const char* level_name() const;

    const char* kind;  ///< for scripts; docs/internals/reports.md lists them
    Level level;
    std::string title;  ///< one sentence
    std::string text;   ///< its evidence, and what to do; may be empty
    std::vector<Source> sources;
    std::vector<const analysis::Site*> sites;
};

/// The gravest first. They point into the model.
std::vector<Finding> findings_of(const Labels& labels);

}  // namespace memplace::report
