// The JSON that the HTML report is drawn from.
#pragma once

#include <string>

#include "profiler/report/report.h"

namespace memplace::report {

/// The JSON report on one line, with each site's rule and some wording, and without the long lists that the page does
/// not need. page/page.js has its types.
std::string page_data(const analysis::Model& model, const Options& options);

}  // namespace memplace::report
