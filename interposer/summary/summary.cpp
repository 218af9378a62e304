#include "interposer/summary/summary.h"

#include <algorithm>
#include <utility>

#include "interposer/os/aside.h"
#include "interposer/os/memory.h"
#include "interposer/os/message.h"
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

void write_pages(JsonWriter& json, std::span<const std::atomic<Bytes>> resident) {
    std::string_view separator;
    json << '{';
    for (Node node = 0; node < resident.size(); ++node) {
        const std::uint64_t pages = resident[node].load() / os::page_size();
        if (pages > 0) json << std::exchange(separator, ", ") << '"' << node << "\": " << pages;
    }
    json << '}';
}

void write_pages(JsonWriter& json, const Ledger::Entry& entry) {
    if (entry.count_is_refused) {
        json << "null";
        return;
    }
    write_pages(json, std::span(entry.resident).first(entry.matched ? kMaxNodes : 0));
}

void write_rest(JsonWriter& json, const plan::Plan& plan, const Ledger::Header& header) {
    const std::string_view requested = plan.tiers.rest_requested.view();
    if (requested.empty()) {
        json << "null";
        return;
    }
    const bool is_bound = plan.tiers.rest.binding != plan::Binding::kNone && !plan.dry_run && !header.rest_is_refused;
    json << "{\"requested\": " << String{requested} << ", \"effective\": " << String{is_bound ? requested : "default"};
    write_pages(json << ", \"pages_by_node\": ", header.rest_resident);
    json << '}';
}

/// Null if a process may run near several nodes, since it is then unknown who uses a page.
void write_local_bytes(JsonWriter& json, const Ledger::Entry& entry) {
    Bytes resident = 0;
    for (Node node = 0; node < kMaxNodes && entry.matched; ++node) resident += entry.resident[node].load();
    resident > 0 && entry.bound.load() == resident ? json << entry.local.load() : json << "null";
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
    write_local_bytes(json << ",\n      \"local_bytes\": ", entry);
    for (const Section* section : sections) section->write_rule(json, ledger, index);
    json << "\n    }";
}

void stream_summary(const plan::Plan& plan, const Ledger& ledger, Sections sections, Callback<std::string_view> take) {
    JsonWriter json(take);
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
    json << ",\n  \"tiers_by_node\": {";
    for (const plan::SummaryNode& node : plan.summary_nodes)
        json << (&node == plan.summary_nodes.begin() ? "\"" : ", \"") << node.id << "\": " << String{node.tier.view()};
    json << '}';
    for (const Section* section : sections) section->write(json, ledger);
    write_rest(json << ",\n  \"rest\": ", plan, ledger.header());
    json << ",\n  \"rules\": [";
    for (std::size_t i = 0; i < plan.rules.size(); ++i)
        write_rule(json << (i > 0 ? "," : ""), plan, ledger, sections, i);
    (json << "\n  ]\n}\n").flush();
}

/// Calls `each` with the key and the text of each member of a JSON object or array. Strings lose their quotes.
void for_each_member(std::string_view json, Callback<std::string_view, std::string_view> each) {
    std::string_view key;
    std::size_t start = 0;
    int depth = 0;
    bool is_quoted = false;
    for (std::size_t at = 0; at < json.size(); ++at) {
        const char letter = json[at];
        if (letter == '"') is_quoted = !is_quoted;
        if (is_quoted && letter == '\\') ++at;
        if (is_quoted) continue;
        if ((letter == '{' || letter == '[') && ++depth == 1) start = at + 1;
        const bool ends = (letter == '}' || letter == ']') && --depth == 0;
        if (!ends && (depth != 1 || (letter != ':' && letter != ','))) continue;
        const std::size_t first = json.find_first_not_of(" \n\"", std::exchange(start, at + 1));
        const std::size_t end = std::max(json.find_last_not_of(" \n\"", at - 1) + 1, first);
        const std::string_view text(&json[first], end - first);
        letter == ':' ? void(key = text) : each(key, text);
    }
}

void resume_rule(Ledger::Entry& entry, std::string_view rule) {
    for_each_member(rule, [&](std::string_view key, std::string_view value) {
        if (key == "matched") entry.matched_in_job = entry.matched = value == "true";
        if (key == "blocks") entry.blocks_in_job = entry.blocks = number_in(value);
        if (key == "bytes") entry.bytes_in_job = entry.bytes = number_in(value);
        if (key == "unplaced_blocks") entry.unplaced_blocks = number_in(value);
        if (key != "pages_by_node") return;
        for_each_member(value, [&](std::string_view node, std::string_view pages) {
            if (number_in(node) < kMaxNodes) entry.resident[number_in(node)] += number_in(pages) * os::page_size();
        });
    });
}

}  // namespace

void resume_summary(const plan::Plan& plan, const Ledger& ledger) {
    const char* path = ledger.header().summary_path.c_str();
    if (os::is_special(path)) return;
    const os::File file(path, Mode::kRead);
    const Range buffer = os::map(file.size());
    const std::string_view json(static_cast<char*>(buffer.data()), file.read_at(0, buffer.data(), buffer.size()));
    bool same_process = false;
    bool same_plan = false;
    std::size_t rules = 0;
    for_each_member(json, [&](std::string_view key, std::string_view value) {
        if (key == "pid") same_process = std::cmp_equal(number_in(value), os::process_id());
        if (key == "plan") same_plan = number_in(value) == plan.origin;
        if (key != "rules" || !same_process || !same_plan) return;
        for_each_member(value, [&](std::string_view /*key*/, std::string_view rule) {
            if (rules < plan.rules.size()) resume_rule(ledger.entry(rules++), rule);
        });
    });
    os::unmap(buffer);
}

os::Error write_summary(const plan::Plan& plan, const Ledger& ledger, Sections sections, bool is_last) {
    const auto write = [&](const os::File& file, os::Error& error) {
        stream_summary(plan, ledger, sections, [&](std::string_view piece) {
            if (error == 0) error = file.write(piece);
        });
    };
    return os::replace_file(ledger.header().summary_path.view(), is_last, write);
}

void show_verdict(const plan::Plan& plan, const Ledger& ledger, Sections sections) {
    // The text goes as arguments, which need no file and no descriptor. The kernel takes 2 MiB of them.
    constexpr Bytes kMostText = kMiB;
    const Range memory = os::map(kMostText);
    std::span<char> room(static_cast<char*>(memory.data()), memory.size());
    std::array<const char*, 128> arguments{"verdict", "--"};
    std::size_t count = 2;
    bool fits = true;
    stream_summary(plan, ledger, sections, [&](std::string_view piece) {
        fits &= piece.size() < room.size() && count < arguments.size();
        if (!fits) return;
        arguments[count++] = room.data();
        std::ranges::copy(piece, room.begin());
        room = room.subspan(piece.size() + 1);
    });
    if (fits) {
        const os::Helper helper({arguments.data(), count}, kMostText);
        helper.output().empty() ? os::say("--verbose shows nothing, since it cannot run ", os::Helper::path())
                                : os::write_message(helper.output());
    } else {
        os::say("--verbose has no room for this many rules; use --summary and \"memplace report\"");
    }
    os::unmap(memory);
}

}  // namespace memplace::summary
