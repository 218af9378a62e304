// The reports, one file for each. They only lay out what the model says. docs/internals/reports.md describes them.
#pragma once

#include <string>

#include "profiler/advisor/advisor.h"
#include "profiler/analysis/model.h"
#include "profiler/report/measures.h"
#include "profiler/report/rows.h"
#include "profiler/report/summaries.h"

namespace memplace::report {

inline constexpr std::size_t kLargestPage = 4'000'000;

struct Options {
    const analysis::Model* baseline = nullptr;  ///< an earlier run to compare with
    const Measure* measure = nullptr;           ///< the width of folded stacks, and what pprof shows first
    advisor::Target target;                     ///< the machine that the page's rules are for
    View view;
    const RunSummary* summary = nullptr;  ///< of a placed run, to show beside the profile
};

/// For a terminal of 100 columns: findings, the functions that matter, and the stacks of the largest sites.
/// With a baseline, only what has changed.
std::string text_report(const analysis::Model& model, const Options& options = {});

/// Every site.
std::string json_report(const analysis::Model& model, const Options& options = {});

/// One page that needs no other file, and is smaller than kLargestPage.
std::string html_report(const analysis::Model& model, const Options& options = {});

/// The page for a run that has no profile.
std::string verdict_html(const RunSummary& run);

/// A row for each site, or for each of the view's rows; with a baseline, for each function.
std::string csv_report(const analysis::Model& model, const Options& options = {});

/// A line for each stack, as flame graph tools read. With a baseline, its number comes before the model's.
std::string folded_report(const analysis::Model& model, const Options& options = {});

/// profile.proto, compressed. A baseline is subtracted as by pprof's -diff_base.
std::string pprof_report(const analysis::Model& model, const Options& options = {});

}  // namespace memplace::report
