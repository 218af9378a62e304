// Whatever a job does, the parts in its report do not exceed their whole, and its findings agree with its tables.

#include <gmock/gmock.h>

#include <map>
#include <nlohmann/json.hpp>
#include <random>
#include <regex>
#include <set>

#include "policy/base/text.h"
#include "profiler/report/report.h"

namespace memplace::report {
namespace {

using Report = nlohmann::json;

constexpr std::uint32_t kSites = 12;
constexpr std::uint32_t kSitesPerFunction = 3;

/// Draws jobs at random, and records them as the profiler would, with each event in a stretch of its own.
class RandomJob {
public:
    explicit RandomJob(unsigned seed) : random_(seed) {
        profile_.modules.push_back({"/app"});
        for (std::uint32_t site = 0; site < kSites; ++site)
            profile_.stacks.push_back({SiteId{site + 1}, {{0, site}}, 1});
        const bool has_ranks = below(2) == 0;
        for (unsigned count = 1 + below(2) * below(6); count > 0; --count) add_process(has_ranks);
        std::ranges::stable_sort(profile_.processes, {}, &read::Process::started);
    }

    analysis::Model model() const {
        return analysis::build_model(
            profile_, [](const std::string&, std::uint64_t, const std::vector<Address>& sites) {
                std::vector<symbols::Call> calls;
                for (const Address site : sites) {
                    const std::string name = "f" + std::to_string(site / kSitesPerFunction);
                    calls.push_back({name, 4 * kKiB, {name, "app.c", static_cast<unsigned>(site / 2)}});
                }
                return calls;
            });
    }

    /// The most that these sites held together in the last process.
    double true_peak(const std::set<SiteId>& sites) const {
        double live = 0;
        double most = 0;
        for (const auto& [site, bytes] : events_) most = std::max(most, live += sites.contains(site) ? bytes : 0);
        return most;
    }

private:
    struct Block {
        std::uint32_t site;
        Bytes size;
        Nanoseconds born;
    };

    unsigned below(unsigned end) { return static_cast<unsigned>(random_() % end); }

    void add_process(bool has_rank) {
        constexpr unsigned kSteps = 120;
        read::Process& process = profile_.processes.emplace_back(
            read::Process{.program = "app",
                          .host = below(2) == 0 ? "a" : "b",
                          .job = below(6) == 0 ? "other" : "",
                          .rank = has_rank ? static_cast<std::int32_t>(below(4)) : format::kNoRank,
                          .pid = static_cast<std::int32_t>(100 + profile_.processes.size()),
                          .started = below(3) * below(8) * kSecond,
                          .duration = kSteps * 50 * kMillisecond});
        for (std::uint32_t site = 0; site < kSites; ++site) {
            process.usages.push_back({.stack = site, .smallest = kUnlimited});
            for (std::uint32_t bin = 0; bin < format::kSizeBins; ++bin)
                process.trace.series.push_back({.site = site, .bin = bin});
        }
        events_.clear();
        levels_.clear();
        std::multimap<unsigned, Block> by_death;
        for (unsigned step = 0; step < kSteps; ++step) {
            const Nanoseconds now = step * 50 * kMillisecond;
            for (auto [dying, end] = by_death.equal_range(step); dying != end; ++dying)
                record(process, dying->second, now, false);
            const Block block{below(kSites), (1 + below(4)) * 300 * kKiB * (1U << below(7)), now};
            record(process, block, now, true);
            by_death.emplace(step + 1 + below(block.site % 2 == 0 ? 4 : 2 * kSteps), block);
        }
        // The tables of a site may be the same in all ranks, though they were not all live at once.
        for (format::SeriesRecord& series : process.trace.series) {
            if (series.site == 1 && series.bin == 0) series.fingerprinted_bytes = kGiB;
        }
        process.memory_limit = 64 * kGiB;
        process.peak_resident = 2 * kGiB;
    }

    void record(read::Process& process, const Block& block, Nanoseconds now, bool is_birth) {
        const auto size = static_cast<double>(block.size);
        const double change = is_birth ? size : -size;
        const std::uint32_t series = block.site * format::kSizeBins + format::size_bin(block.size);
        const auto level = static_cast<float>(levels_[series] += change);
        process.trace.activity.push_back({.series = series,
                                          .begin = now,
                                          .last_birth = now,
                                          .allocations = is_birth ? 1.0 : 0.0,
                                          .live_bytes = level,
                                          .peak_bytes = level});
        events_.emplace_back(SiteId{block.site + 1}, change);
        read::Usage& usage = process.usages[block.site];
        usage.live_bytes += change;
        usage.peak_bytes = std::max(usage.peak_bytes, usage.live_bytes);
        double heap = 0;
        for (const read::Usage& one : process.usages) heap += one.live_bytes;
        process.peak_bytes = std::max(process.peak_bytes, heap);
        if (is_birth) {
            ++usage.allocations;
            usage.bytes += size;
            usage.smallest = std::min(usage.smallest, block.size);
            usage.largest = std::max(usage.largest, block.size);
            ++process.trace.series[series].allocations;
            process.trace.series[series].bytes += size;
        } else {
            ++usage.frees;
            process.trace.lifetimes.push_back(
                {.series = series, .first_bin = format::life_bin(now - block.born), .bytes = {size}});
        }
    }

    std::mt19937 random_;
    read::Profile profile_;
    std::vector<std::pair<SiteId, double>> events_;
    std::map<std::uint32_t, double> levels_;
};

double number(const Report& object, const char* key) {
    return object.at(key).get<double>();
}

double sum_of(const Report& list, const char* key) {
    double sum = 0;
    for (const Report& item : list) sum += number(item, key);
    return sum;
}

void expect_totals_within(const Report& part, const Report& whole) {
    for (const char* key : {"allocations", "bytes", "peak_bytes", "at_peak_bytes", "frees", "live_bytes"})
        EXPECT_LE(number(part, key), number(whole, key) + 1) << key;
    EXPECT_LE(number(part, "at_peak_bytes"), number(part, "peak_bytes") + 1);
    EXPECT_LE(number(part, "peak_bytes"), number(part, "bytes") + 1);
}

void expect_sites_within_rows(const Report& report) {
    std::map<std::string, const Report*> row_of_site;
    std::set<std::pair<std::string, std::string>> looks;
    for (const Report& row : report["rows"]) {
        expect_totals_within(row, report);
        EXPECT_TRUE(looks.emplace(row["label"], row["lifetime"]).second) << row["label"];
        for (const Report& id : row["sites"]) row_of_site[id] = &row;
    }
    for (const Report& site : report["sites"]) {
        expect_totals_within(site, *row_of_site.at(site["id"]));
        for (const Report& peak : site["peak_bytes_by_rank"]) {
            EXPECT_LE(peak.get<double>(), number(site, "peak_bytes") * 1.000001);
            EXPECT_LE(number(site, "equal_bytes"), peak.get<double>());
        }
    }
    EXPECT_NEAR(sum_of(report["rows"], "bytes"), number(report, "bytes"), kSites);
    EXPECT_NEAR(sum_of(report["rows"], "at_peak_bytes"), number(report, "peak_bytes"), kSites);
}

void expect_course_within_heap(const Report& report) {
    const Report& sizes = report["sizes"];
    for (const char* life : {"short", "long"}) {
        EXPECT_LE(number(sizes[life], "peak_bytes"), number(report, "peak_bytes"));
        for (const Report& bin : sizes["bins"]) {
            EXPECT_LE(number(bin[life], "peak_bytes"), number(sizes[life], "peak_bytes") + 1);
            EXPECT_LE(number(bin[life], "peak_bytes"), number(bin[life], "bytes"));
        }
    }
    EXPECT_NEAR(number(sizes["short"], "bytes") + number(sizes["long"], "bytes"), number(report, "bytes"), 2);
    for (const Report& bytes : report["over_time"]["bytes"])
        EXPECT_LE(bytes.get<double>(), number(report, "peak_bytes"));
    for (const Report& host : report["hosts"]) {
        EXPECT_LE(number(host, "peak_bytes"), number(report, "peak_bytes"));
        EXPECT_LE(number(host, "outside_heap_bytes"), number(host, "peak_resident_bytes"));
    }
}

/// The first amount of memory that the text names.
double amount_in(const std::string& text) {
    static const std::regex amount("[0-9.]+ [KMG]?i?B");
    std::smatch found;
    return std::regex_search(text, found, amount) ? static_cast<double>(parse_bytes(found.str())) : 0;
}

/// Findings give three digits.
void expect_finding_agrees(const Report& finding, const Report& report) {
    constexpr double kRounding = 1.011;
    const std::string kind = finding["kind"];
    const bool is_of_peaks = kind != "temporaries";
    const double whole = kind == "temporaries" ? number(report["sizes"]["short"], "bytes")
                         : kind == "imbalance" ? amount_in(finding["text"])
                                               : amount_in(finding["title"]);
    if (kind == "long_lived") {
        EXPECT_NEAR(whole, number(report["sizes"]["long"], "peak_bytes"), whole * (kRounding - 1));
    }
    if (is_of_peaks && !finding["functions"].empty()) {
        EXPECT_LE(whole, number(report, "peak_bytes") * kRounding) << kind;
    }
    double parts = 0;
    for (const Report& source : finding["functions"]) {
        double in_rows = 0;
        for (const Report& row : report["rows"])
            in_rows += row["label"] == source["label"] ? number(row, is_of_peaks ? "peak_bytes" : "bytes") : 0;
        EXPECT_LE(amount_in(source["amount"]), in_rows * kRounding) << kind;
        if (kind == "long_lived") {
            const auto is_its_row = [&](const Report& row) {
                return row["label"] == source["label"] && row["lifetime"] == "long";
            };
            const double peak = std::min(
                number(*std::find_if(report["rows"].begin(), report["rows"].end(), is_its_row), "peak_bytes"), whole);
            EXPECT_NEAR(amount_in(source["amount"]), peak, peak * (kRounding - 1));
        }
        parts += amount_in(source["amount"]);
    }
    EXPECT_LE(parts, whole * kRounding) << kind;
}

TEST(Agreement, PartsStayWithinTheirWholeAndFindingsMatchTables) {
    std::set<std::string> kinds;
    for (unsigned seed = 0; seed < 150 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        const By by = seed % 2 == 0 ? By::kFunction : By::kLine;
        const Report report = Report::parse(json_report(RandomJob(seed).model(), {.view = {by}}));
        expect_sites_within_rows(report);
        expect_course_within_heap(report);
        for (const Report& finding : report["findings"]) {
            expect_finding_agrees(finding, report);
            kinds.insert(finding["kind"].get<std::string>());
        }
    }
    EXPECT_THAT(kinds, testing::IsSupersetOf({"long_lived", "temporaries", "imbalance", "equal_across_ranks"}));
}

TEST(Agreement, ARowsPeakIsWhatItsSitesHeldTogether) {
    int checked = 0;
    for (unsigned seed = 0; seed < 40; ++seed) {
        const RandomJob job(seed);
        const analysis::Model model = job.model();
        if (model.processes.size() > 1) continue;
        for (const analysis::Group& row : rows_of({model, By::kFunction}, {}).shown) {
            std::set<SiteId> ids;
            for (const analysis::Site* site : row.sites) ids.insert(site->id);
            EXPECT_NEAR(row.totals.peak_bytes, job.true_peak(ids), 1) << seed;
            checked += row.sites.size() > 1 ? 1 : 0;
        }
    }
    EXPECT_GT(checked, 20);
}

}  // namespace
}  // namespace memplace::report
