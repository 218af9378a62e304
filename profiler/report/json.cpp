#include "profiler/report/json.h"

#include "policy/base/text.h"
#include "profiler/analysis/sources.h"
#include "profiler/analysis/wording.h"
#include "profiler/report/course.h"
#include "profiler/report/diff.h"
#include "profiler/report/findings.h"
#include "profiler/report/ranks.h"

namespace memplace::report {
namespace {

using analysis::whole;
using report::list_of;

constexpr int kReportVersion = 1;

double seconds(double nanoseconds) {
    return nanoseconds / kSecond;
}

Json null_unless(const std::optional<double>& value) {
    return value ? Json(*value) : Json();
}

Json null_if_zero(double bytes) {
    return bytes > 0 ? Json(whole(bytes)) : Json();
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
    json["at_peak_bytes"] = whole(totals.at_peak_bytes);
    json["frees"] = whole(totals.frees);
    json["live_bytes"] = whole(totals.live_bytes);
}

void add_use(Json& json, const analysis::Use& use) {
    json["reads"] = whole(use.reads);
    json["writes"] = whole(use.writes);
    json["threads"] = use.threads;
    json["nodes"] = list_of(use.nodes, std::identity());
    json["remote_share"] = null_unless(use.remote_share);
}

void add_access(Json& json, const analysis::Model& model, const analysis::Access& access) {
    add_use(json, access);
    json["read_only"] = access.read_only;
    json["fill_writes"] = whole(access.fill_writes);
    json["filling_threads"] = access.filling_threads;
    json["writing_threads"] = access.writing_threads;
    json["shared_share"] = access.shared_share;
    json["scattered_share"] = access.scattered_share;
    json["falsely_shared"] = whole(access.falsely_shared);
    json["phases"] = list_of(access.phases, [&](const analysis::UseInPhase& use) {
        Json in_phase{{"name", model.phases.list[use.phase].name}};
        add_use(in_phase, use);
        return in_phase;
    });
}

/// All but its long lists.
Json json_of(const analysis::Model& model, const analysis::Site& site) {
    const analysis::Totals& totals = site.totals;
    Json json;
    json["id"] = format_site_id(site.id);
    json["function"] = site.function;
    json["source"] = name_of(site.source);
    if (!site.name.empty()) json[site.source == plan::Source::kFile ? "mapped_file" : "variable"] = site.name;
    if (site.source != plan::Source::kHeap) json["untouched_bytes"] = whole(site.untouched_bytes);
    add_totals(json, totals);
    json["touched_bytes"] = whole(site.touched_bytes);
    json["smallest"] = totals.smallest;
    json["largest"] = totals.largest;
    json["lifetime"] = site.mortality.is_short() ? "short" : "long";
    json["short_share"] = site.mortality.short_share();
    json["mean_life_seconds"] = totals.frees > 0 ? Json(seconds(totals.total_life / totals.frees)) : Json();
    json["samples"] = site.samples;
    json["imbalance"] = balance_of(model, site).imbalance();
    json["equal_bytes"] = whole(site.equal_bytes);
    if (model.has_access) add_access(json, model, site.access);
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
    json["peak_resident_bytes"] = null_if_zero(static_cast<double>(process.peak_resident));
    json["threads"] = process.threads;
    json["unbound_threads"] = process.unbound_threads;
    json["end"] = process.end == End::kExit ? "exit" : process.end == End::kExec ? "exec" : "unknown";
    return json;
}

Json json_of(const Host& host) {
    return {{"name", host.name},
            {"peak_bytes", whole(host.heap)},
            {"peak_resident_bytes", null_if_zero(host.resident)},
            {"outside_heap_bytes", host.resident > 0 ? Json(whole(host.outside_heap)) : Json()},
            {"limit_bytes", null_if_zero(host.limit)}};
}

Json json_of(const std::optional<analysis::Resident>& resident) {
    if (!resident) return {};
    Json json{{"host", resident->process->host},
              {"pid", resident->process->pid},
              {"bytes", whole(resident->total())},
              {"named_bytes", whole(resident->named())}};
    for (const analysis::ResidentPart& part : resident->parts) json["parts"][part.key] = whole(part.bytes);
    return json;
}

Json ids_of(const Sites& sites) {
    return list_of(sites, [](const analysis::Site* site) { return format_site_id(site->id); });
}

Json json_of(const analysis::Group& row) {
    Json json{{"label", row.label}, {"lifetime", row.short_lived ? "short" : "long"}};
    add_totals(json, row.totals);
    json["sites"] = ids_of(row.sites);
    return json;
}

Json json_of(const Finding& finding) {
    return {{"kind", finding.kind},
            {"level", finding.level_name()},
            {"title", finding.title},
            {"text", finding.text},
            {"functions",
             list_of(finding.sources,
                     [](const Finding::Source& source) {
                         return Json{{"function", source.function}, {"label", source.label}, {"amount", source.amount}};
                     })},
            {"sites", ids_of(finding.sites)}};
}

Json json_of(const analysis::IterationRow& row) {
    return {{"first", row.first},
            {"count", row.count},
            {"start_seconds", seconds(static_cast<double>(row.start))},
            {"seconds", seconds(static_cast<double>(row.duration))},
            {"allocations", whole(row.allocations)},
            {"frees", whole(row.frees)}};
}

Json json_of(const analysis::Phase& phase) {
    return {{"name", phase.name},
            {"seconds", phase.seconds},
            {"share", phase.share},
            {"bytes_per_second", null_unless(phase.traffic)}};
}

Json json_of(const analysis::Footprint& footprint) {
    return {{"bytes", whole(footprint.accumulated)}, {"peak_bytes", whole(footprint.peak)}};
}

Json json_of(const analysis::SizeBin& bin) {
    return {{"smallest", bin.smallest}, {"short", json_of(bin.short_lived)}, {"long", json_of(bin.long_lived)}};
}

Json json_of(const analysis::MemoryOverTime::Curve& curve) {
    return {{"id", format_site_id(curve.site)}, {"bytes", list_of(curve.bytes, whole)}};
}

Json json_of(const Change& change) {
    Json json{{"function", change.function}, {"status", change.status()}};
    add_totals(json["before"], change.before);
    add_totals(json["after"], change.after);
    json["change"] = {{"allocations", change.in(&analysis::Totals::allocations)},
                      {"bytes", change.in(&analysis::Totals::bytes)},
                      {"peak_bytes", change.in(&analysis::Totals::peak_bytes)}};
    return json;
}

template <typename Item>
Json list_of(const std::vector<Item>& items) {
    return list_of(items, [](const Item& item) { return json_of(item); });
}

void add_course(Json& json, const analysis::Model& model) {
    const analysis::Iterations& iterations = model.iterations;
    json["iterations_found_by"] = name_of(iterations.found_by);
    json["iteration_hints"] = iterations.hints;
    json["iterations_estimated"] = iterations.is_estimate;
    json["iteration_seconds"] =
        iterations.typical > 0 ? Json(seconds(static_cast<double>(iterations.typical))) : Json();
    json["per_iteration"] = list_of(iterations.rows);
    json["sizes"] = {{"bins", list_of(model.sizes.bins)},
                     {"short", json_of(model.sizes.short_lived)},
                     {"long", json_of(model.sizes.long_lived)},
                     {"short_share_of_blocks", model.sizes.short_lived_blocks}};
    json["phases_found_by"] = name_of(model.phases.found_by);
    json["phases"] = list_of(model.phases.list);
    json["over_time"] = {{"step_seconds", seconds(static_cast<double>(model.memory.step))},
                         {"bytes", list_of(model.memory.total, whole)},
                         {"sites", list_of(model.memory.sites)}};
}

}  // namespace

Json site_json(const analysis::Model& model, const analysis::Site& site) {
    return json_of(model, site);
}

Json frame_json(const analysis::Frame& frame) {
    return json_of(frame);
}

Json iterations_json(const std::vector<analysis::IterationRow>& rows) {
    return list_of(rows);
}

Json overview(const Labels& labels, const Options& options) {
    const analysis::Model& model = labels.model();
    Json json;
    json["version"] = kReportVersion;
    json["command"] = model.command;
    json["iterations"] =
        model.iterations.found_by != analysis::FoundBy::kNothing ? Json(model.iterations.count) : Json();
    json["exact"] = model.exact;
    json["access"] = model.has_access;
    if (model.has_access) json["access_samples"] = whole(model.access_samples);
    json["partial"] = model.partial;
    json["runs"] = model.runs;
    json["warnings"] = model.warnings;
    add_totals(json, model.totals);
    json["ranks"] = model.ranks;
    json["imbalance"] = balance_of(model).imbalance();
    json["findings"] = list_of(findings_of(labels));
    if (const analysis::Model* baseline = options.baseline) {
        Json diff = json_of(Change{"", baseline->totals, model.totals});
        diff.erase("function");
        diff["command"] = baseline->command;
        diff["warnings"] = baseline->warnings;
        diff["functions"] = list_of(changes(*baseline, model));
        json["diff"] = std::move(diff);
    }
    add_course(json, model);
    json["heap_peak_bytes"] = whole(model.totals.peak_bytes - model.beyond_heap_bytes);
    json["resident"] = json_of(analysis::resident_of(model));
    json["hosts"] = list_of(hosts_of(model));
    json["processes"] = list_of(model.processes);
    return json;
}

std::string json_report(const analysis::Model& model, const Options& options) {
    const Labels labels(model, options.view.by);
    Json json = overview(labels, options);
    if (options.summary != nullptr) json["placement"] = placement_json(*options.summary);
    if (options.view.by) json["rows"] = list_of(rows_of(labels, options.view).shown);
    json["sites"] = list_of(sites_in(model, options.view), [&](const analysis::Site* site) {
        Json entry = json_of(model, *site);
        entry["stack"] = list_of(site->stack(), [&](std::size_t frame) { return model.frames[frame].name(); });
        entry["ranks"] = site->ranks;
        entry["peak_bytes_by_rank"] = list_of(site->peak_by_rank, whole);
        return entry;
    });
    json["frames"] = list_of(model.frames);
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace memplace::report
