// Any bytes are a profile that can be analysed, reported and advised on, or an InputError.

#include "policy/base/error.h"
#include "policy/base/fuzzing.h"
#include "policy/config/policy.h"
#include "profiler/analysis/digest.h"
#include "profiler/read/parser.h"
#include "profiler/report/report.h"

namespace memplace::fuzzing {
namespace {

std::vector<symbols::Call> named_by_offset(const std::string&, std::uint64_t, const std::vector<Address>& offsets) {
    std::vector<symbols::Call> calls;
    calls.reserve(offsets.size());
    for (const Address offset : offsets) {
        const std::string name = "f" + std::to_string(offset / 256);
        calls.push_back({name, 256, {name, "f.c", static_cast<unsigned>(offset % 256)}});
    }
    return calls;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    read::Parser parser(analysis::condense);
    try {
        parser.add("p", text_of(data, size));
    } catch (const InputError& error) {
        expect(std::string_view(error.what()).starts_with("p "), "an error names the file");
        return 0;
    }
    const analysis::Model model = analysis::build_model(std::move(parser).finish(), named_by_offset);
    for (const auto write : {report::text_report, report::json_report, report::csv_report, report::folded_report})
        write(model, {});
    config::parse_policy(advisor::advise(model, {}), "advice");  // it must not throw
    return 0;
}

}  // namespace memplace::fuzzing
