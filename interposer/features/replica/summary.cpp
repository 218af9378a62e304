// A replicating rule's part of the summary.

#include <utility>

#include "interposer/features/replica/feature.h"

namespace memplace::features {
namespace {

/// With four decimals; null if there is nothing to take a share of.
void write_share(JsonWriter& json, std::uint64_t part, std::uint64_t whole) {
    if (whole == 0) {
        json << "null";
        return;
    }
    const auto share =
        static_cast<std::uint64_t>(static_cast<double>(std::min(part, whole)) / static_cast<double>(whole) * 10'000);
    json << Decimal{share, 10'000};
}

void write_copies(JsonWriter& json, const replica::Figures& figures) {
    std::string_view separator;
    const auto write = [&](Node node, Bytes bytes) {
        if (bytes > 0)
            json << std::exchange(separator, ", ") << "{\"node\": " << node << ", \"bytes\": " << bytes << '}';
    };
    json << '[';
    for (std::size_t copy = 0; copy < plan::kMaxCopies; ++copy)
        write(figures.node_of_copy[copy], figures.bytes.by_copy[copy].load());
    for (Node node = 0; node < kMaxNodes; ++node) write(node, figures.bytes.strays_by_node[node].load());
    json << ']';
}

bool is_only_interleaved(const replica::Figures& figures) {
    const auto copies = std::ranges::count_if(figures.bytes.by_copy, [](const auto& bytes) { return bytes != 0; });
    const bool is_unsteered = !figures.obstacle(replica::Obstacle::kNoSteering).view().empty();
    if (!figures.obstacle(replica::Obstacle::kUnseenWriter).view().empty()) return true;
    return copies < 2 && (is_unsteered || figures.bytes.interleaved != 0);
}

/// What most of the reads that were not steered have in common. Empty if there were none.
replica::OnceText::Text why_not_steered(const replica::Figures& figures) {
    using replica::Unsteered;
    constexpr std::array<std::string_view, static_cast<std::size_t>(Unsteered::kCount)> kTexts{
        "the data was not sealed yet",
        "the data keeps being written",
        "the data lies with a buffer of MPI, a device or the kernel",
        "the loads had not been found yet",
        "the code that reads is left alone",
        "the loads also read other memory; select all the tables that one function reads",
        "the loads also read parts that were not sealed"};
    const auto* most =
        std::ranges::max_element(figures.unsteered_reads, {}, [](const auto& count) { return count.load(); });
    const auto index = static_cast<std::size_t>(most - figures.unsteered_reads.begin());
    replica::OnceText::Text text;
    if (*most != 0) text << kTexts[index];
    if (*most != 0 && Unsteered(index) == Unsteered::kLeftAlone && !figures.why_left_alone.view().empty())
        text << " (" << figures.why_left_alone.view() << ')';
    return text;
}

void write_text(JsonWriter& json, std::string_view text) {
    text.empty() ? json << "null" : json << JsonWriter::String{text};
}

}  // namespace

replica::OnceText::Text Replication::shortfall_of(const replica::Figures& figures) {
    constexpr std::uint64_t kEnoughSamples = 100;
    constexpr Bytes kWorthSaying = 8 * kMiB;
    replica::OnceText::Text text;
    const Bytes pinned = figures.bytes.pinned.load();
    if (figures.samples >= kEnoughSamples && figures.steered_reads < figures.reads / 2) {
        text << "only " << 100 * figures.steered_reads / figures.reads << "% of " << figures.samples.load()
             << " sampled reads went to copies, mainly since " << why_not_steered(figures).view();
    } else if (pinned >= kWorthSaying && pinned > figures.bytes.sealed.load()) {
        text << pinned / kMiB
             << " MiB were not replicated, since they are a window or a lasting buffer of MPI, a device or the kernel, "
                "or the program has set their protection";
    }
    return text;
}

std::string_view Replication::fallback_place(const Ledger::Entry& entry) const {
    return context_.plan.readers.copies != 0 && is_only_interleaved(entry.replicas) ? "interleave" : "";
}

void Replication::explain(const Ledger::Entry& entry, Callback<std::string_view> each) const {
    for (const replica::OnceText& obstacle : entry.replicas.obstacles) {
        if (!obstacle.view().empty()) each(obstacle.view());
    }
    if (const auto shortfall = shortfall_of(entry.replicas); !shortfall.view().empty()) each(shortfall.view());
}

void Replication::write_rule(JsonWriter& json, const Ledger& ledger, std::size_t rule) const {
    if (context_.plan.rules[rule].replication.homes.empty()) return;
    const replica::Figures& figures = ledger.entry(rule).replicas;
    std::string_view separator = ",\n      \"replicas\": {";
    const auto field = [&](std::string_view key) -> JsonWriter& {
        return json << std::exchange(separator, ",") << "\n        \"" << key << "\": ";
    };
    field("sealed_bytes") << figures.bytes.sealed.load();
    write_copies(field("copies"), figures);
    field("interleaved_bytes") << figures.bytes.interleaved.load();
    field("saved_bytes") << figures.bytes.saved.load();
    field("written_bytes") << figures.bytes.written.load();
    field("pinned_bytes") << figures.bytes.pinned.load();
    field("sparse_bytes") << figures.bytes.sparse.load();
    field("writes_after_sealing") << figures.sealed_writes.load();
    field("steered_functions") << figures.steered_functions.load();
    field("steered_loads") << figures.steered_loads.load();
    field("functions_left_alone") << figures.functions_left_alone.load();
    write_text(field("why_left_alone"), figures.why_left_alone.view());
    field("sampled_reads") << figures.samples.load();
    write_share(field("steered_share"), figures.steered_reads, figures.reads);
    write_share(field("local_share"), figures.local_reads, figures.located_reads);
    write_text(field("why_not_steered"), why_not_steered(figures).view());
    json << "\n      }";
}

}  // namespace memplace::features
