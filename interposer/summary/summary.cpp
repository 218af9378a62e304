#include "interposer/summary/summary.h"

#include <algorithm>
#include <array>
#include <utility>

#include "interposer/os/memory.h"
#include "interposer/os/output.h"
#include "interposer/os/process.h"
#include "interposer/summary/json_writer.h"
#include "interposer/summary/troubles.h"
#include "policy/base/fields.h"

namespace memplace::summary {
namespace {

using arena::Trouble;
using Mode = os::File::Mode;
using String = JsonWriter::String;

constexpr int kSummaryVersion = 1;

std::string_view truth(bool value) {
    return value ? "true" : "false";
}

std::string_view effective_place(const plan::Plan& plan, const plan::Rule& rule, const Ledger::Entry& entry,
                                 Sections sections) {
    for (const Section* section : sections) {
        if (const std::string_view place = section->fallback_place(entry); !place.empty()) return place;
    }
    const bool unbound = entry.troubles[static_cast<std::size_t>(Trouble::kBindRefused)] != 0 && !rule.placement.pool;
    return plan.dry_run || unbound ? "default" : rule.effective.view();
}

void write_reason(JsonWriter& json, const plan::Plan& plan, const plan::Rule& rule, const Ledger::Entry& entry,
                  Sections sections) {
    bool any = false;
    const auto add = [&](std::string_view reason) {
        (json << (std::exchange(any, true) ? "; " : "\"")).escaped(reason);
    };
    if (plan.dry_run) add("this is a dry run");
    if (!rule.reason.empty()) add(rule.reason.view());
    for (std::size_t kind = 0; kind < entry.troubles.size(); ++kind) {
        if (const int noted = entry.troubles[kind]; noted != 0)
            add(describe(static_cast<Trouble>(kind), noted - 1).view());
    }
    for (const Section* section : sections) section->explain(entry, add);
    json << (any ? "\"" : "null");
}

void write_pages(JsonWriter& json, const Ledger::Entry& entry) {
    if (entry.count_is_refused) {
        json << "null";
        return;
    }
    std::string_view separator;
    json << '{';
    for (Node node = 0; node < kMaxNodes && entry.matched; ++node) {
        const Bytes pages = entry.resident[node] / os::page_size();
        if (pages > 0) json << std::exchange(separator, ", ") << '"' << node << "\": " << pages;
    }
    json << '}';
}

void write_rule(JsonWriter& json, const plan::Plan& plan, const Ledger& ledger, Sections sections, std::size_t index) {
    const plan::Rule& rule = plan.rules[index];
    const Ledger::Entry& entry = ledger.entry(index);
    json << "\n    {\n      \"name\": " << String{rule.name.view()};
    json << ",\n      \"matched\": " << truth(entry.matched);
    json << ",\n      \"blocks\": " << entry.blocks.load();
    json << ",\n      \"bytes\": " << entry.bytes.load();
    json << ",\n      \"unplaced_blocks\": " << entry.unplaced_blocks.load();
    json << ",\n      \"requested\": " << String{rule.requested.view()};
    json << ",\n      \"effective\": " << String{effective_place(plan, rule, entry, sections)};
    write_reason(json << ",\n      \"reason\": ", plan, rule, entry, sections);
    write_pages(json << ",\n      \"pages_by_node\": ", entry);
    for (const Section* section : sections) section->write_rule(json, ledger, index);
    json << "\n    }";
}

/// The next number in `text`, which loses it and all before.
std::uint64_t next_number(std::string_view& text) {
    constexpr std::string_view kDigits = "0123456789";
    text.remove_prefix(std::min(text.find_first_of(kDigits), text.size()));
    const std::uint64_t number = number_in(text);
    text.remove_prefix(std::min(text.find_first_not_of(kDigits), text.size()));
    return number;
}

void resume_field(Ledger::Entry& entry, std::string_view key, std::string_view value) {
    if (key == "matched") entry.matched_in_job = entry.matched = value.find("true") != std::string_view::npos;
    if (key == "blocks") entry.blocks_in_job = entry.blocks = next_number(value);
    if (key == "bytes") entry.bytes_in_job = entry.bytes = next_number(value);
    if (key == "unplaced_blocks") entry.unplaced_blocks = next_number(value);
    while (key == "pages_by_node" && !value.empty()) {
        const std::uint64_t node = next_number(value);
        const std::uint64_t pages = next_number(value);
        if (node < kMaxNodes) entry.resident[node] += pages * os::page_size();
    }
}

}  // namespace

void resume_summary(const plan::Plan& plan, const Ledger& ledger) {
    const char* path = ledger.header().summary_path.c_str();
    if (os::is_special(path)) return;
    bool same_process = false;
    bool same_plan = false;
    std::size_t rules = 0;
    std::array<char, 16 * kKiB> buffer;
    os::File(path, Mode::kRead).read_lines(buffer, [&](std::string_view line) {  // each field has a line of its own
        next_field(line, '"');
        const std::string_view key = next_field(line, '"');
        if (key == "pid") same_process = std::cmp_equal(next_number(line), os::process_id());
        if (key == "plan") same_plan = next_number(line) == plan.origin;
        if (key == "name") ++rules;
        if (same_process && same_plan && rules > 0 && rules <= plan.rules.size())
            resume_field(ledger.entry(rules - 1), key, line);
    });
}

os::Error write_summary(const plan::Plan& plan, const Ledger& ledger, Sections sections, bool is_last) {
    const auto write = [&](const os::File& file, os::Error& error) {
        JsonWriter json(file);
        json << "{\n  \"version\": " << kSummaryVersion;
        json << ",\n  \"complete\": " << truth(ledger.header().complete);
        json << ",\n  \"host\": " << String{os::host_name().view()};
        json << ",\n  \"pid\": " << ledger.header().owner;
        json << ",\n  \"plan\": \"" << plan.origin << '"';
        json << ",\n  \"rank\": ";
        ledger.header().rank ? json << *ledger.header().rank : json << "null";
        json << ",\n  \"dry_run\": " << truth(plan.dry_run);
        json << ",\n  \"page_size\": " << os::page_size();
        json << ",\n  \"pages_sampled\": " << truth(ledger.header().pages_are_sampled);
        for (const Section* section : sections) section->write(json, ledger);
        json << ",\n  \"rules\": [";
        for (std::size_t i = 0; i < plan.rules.size(); ++i)
            write_rule(json << (i > 0 ? "," : ""), plan, ledger, sections, i);
        error = (json << "\n  ]\n}\n").flush();
    };

    return os::replace_file(ledger.header().summary_path.view(), is_last, write);
}

}  // namespace memplace::summary
