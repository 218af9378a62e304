#include "page.h"
#include "profiler/report/json.h"

namespace memplace::report {

std::string html_report(const analysis::Model& model, const Options& options) {
    constexpr std::string_view kSlot = "{{report}}";
    const std::size_t slot = kPage.find(kSlot);
    std::string page(kPage.substr(0, slot));
    // In JSON these occur within strings alone. Without "<", nothing can end the script element or open a comment.
    for (const char letter : page_data(model, options)) {
        if (letter == '<' || letter == '>' || letter == '&') {
            page += letter == '<' ? "\\u003c" : letter == '>' ? "\\u003e" : "\\u0026";
        } else {
            page += letter;
        }
    }
    return page.append(kPage.substr(slot + kSlot.size()));
}

}  // namespace memplace::report
