#include <nlohmann/json.hpp>

#include "policy/base/text.h"
#include "profiler/analysis/wording.h"
#include "profiler/report/report.h"

namespace memplace::report {
namespace {

using analysis::whole;
using Json = nlohmann::ordered_json;

constexpr int kReportVersion = 1;

double seconds(double nanoseconds) {
    return nanoseconds / kSecond;
}

Json json_of(const symbols::Location& location) {
    Json json;
    json["function"] = location.function;
    if (!location.file.empty()) {
        json["file"] = location.file;
        json["line"] = location.line;
    }
    return json;
}

Json json_of(const analysis::Frame& frame) {
    Json json = json_of(frame.call.location);
    json["symbol"] = frame.call.symbol;
    json["module"] = frame.module;
    json["offset"] = frame.offset;
    for (const symbols::Location& location : frame.call.inlined) json["inlined"].push_back(json_of(location));
    return json;
}

void add_totals(Json& json, const analysis::Totals& totals) {
    json["allocations"] = whole(totals.allocations);
    json["bytes"] = whole(totals.bytes);
    json["peak_bytes"] = whole(totals.peak_bytes);
    json["frees"] = whole(totals.frees);
    json["live_bytes"] = whole(totals.live_bytes);
}

Json json_of(const analysis::Model& model, const analysis::Site& site) {
    const analysis::Totals& totals = site.totals;
    Json json;
    json["id"] = format_site_id(site.id);
    json["function"] = site.function;
    add_totals(json, totals);
    json["smallest"] = totals.smallest;
    json["largest"] = totals.largest;
    json["lifetime"] = site.mortality.is_short() ? "short" : "long";
    json["short_share"] = site.mortality.short_share();
    json["mean_life_seconds"] = totals.frees > 0 ? Json(seconds(totals.total_life / totals.frees)) : Json();
    json["samples"] = site.samples;
    json["ranks"] = site.ranks;
    Json names = Json::array();
    for (const std::size_t frame : site.stack()) names.push_back(model.frames[frame].name());
    json["stack"] = std::move(names);
    json["frames"] = site.stack();
    return json;
}

Json json_of(const read::Process& process) {
    using End = read::Process::End;
    Json json;
    json["program"] = process.program;
    json["command"] = process.command;
    json["host"] = process.host;
    json["pid"] = process.pid;
    json["rank"] = process.rank != format::kNoRank ? Json(process.rank) : Json();
    json["seconds"] = seconds(static_cast<double>(process.duration));
    json["peak_bytes"] = whole(process.peak_bytes);
    json["end"] = process.end == End::kExit ? "exit" : process.end == End::kExec ? "exec" : "unknown";
    return json;
}

}  // namespace

std::string json_report(const analysis::Model& model) {
    Json json;
    json["version"] = kReportVersion;
    json["command"] = model.command;
    json["iterations"] = nullptr;
    json["exact"] = model.exact;
    json["partial"] = model.partial;
    json["runs"] = model.runs;
    json["warnings"] = model.warnings;
    add_totals(json, model.totals);
    for (const char* list : {"processes", "sites", "frames"}) json[list] = Json::array();
    for (const read::Process& process : model.processes) json["processes"].push_back(json_of(process));
    for (const analysis::Site& site : model.sites) json["sites"].push_back(json_of(model, site));
    for (const analysis::Frame& frame : model.frames) json["frames"].push_back(json_of(frame));
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace memplace::report
