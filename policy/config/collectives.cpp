#include "policy/config/collectives.h"

#include "policy/base/text.h"
#include "policy/config/policy.h"
#include "policy/config/value.h"

namespace memplace::config {
namespace {

using collectives::Choice;
using collectives::Collective;

collectives::Algorithm read_algorithm(const Value& value, Collective collective) {
    std::vector<std::string> names;
    for (const auto algorithm : algorithms_for(collective)) names.emplace_back(name_of(algorithm));
    return *find_algorithm(collective, value.keyword(std::string(name_of(collective)) + " algorithm", names));
}

int read_rank_count(const Value& value) {
    return static_cast<int>(value.integer(2, collectives::kMaxRanksPerHost));
}

Choice read_choice(const Value& value, Collective collective) {
    if (value.type() != Value::Type::kTable) return {.algorithm = read_algorithm(value, collective)};
    Choice choice;
    const auto lines = value.read_table({
        {"use", [&](const Value& name) { choice.algorithm = read_algorithm(name, collective); }},
        {"min_ranks", [&](const Value& count) { choice.min_ranks = read_rank_count(count); }},
        {"max_ranks", [&](const Value& count) { choice.max_ranks = read_rank_count(count); }},
        {"max_size", [&](const Value& size) { choice.max_bytes = size.bytes(); }},
    });
    if (!lines.contains("use")) value.fail("a choice names its algorithm, as in { use = \"library\" }");
    if (choice.min_ranks > choice.max_ranks) value.fail("min_ranks is above max_ranks, so no call can fit; swap them");
    return choice;
}

std::string choice_as_toml(const Choice& choice) {
    const Choice unbounded;
    std::string text = "{ use = " + in_quotes(name_of(choice.algorithm));
    if (choice.min_ranks != unbounded.min_ranks) text += ", min_ranks = " + std::to_string(choice.min_ranks);
    if (choice.max_ranks != unbounded.max_ranks) text += ", max_ranks = " + std::to_string(choice.max_ranks);
    if (choice.max_bytes != unbounded.max_bytes) text += ", max_size = " + toml_size(choice.max_bytes);
    return text + " }";
}

std::string collectives_as_toml(const Collectives& table) {
    std::string text = "[collectives]\ndegree = " + std::to_string(table.degree) + '\n';
    if (table.probation != Collectives{}.probation) text += "probation = " + std::to_string(table.probation) + '\n';
    for (const Collective collective : collectives::kCollectives) {
        const std::vector<Choice>& choices = table.choices[index_of(collective)];
        if (choices.empty()) continue;
        text += std::string(name_of(collective)) + " = [\n";
        for (const Choice& choice : choices) text += "    " + choice_as_toml(choice) + ",\n";
        text += "]\n";
    }
    return text;
}

}  // namespace

Collectives read_collectives(const Value& table) {
    constexpr int kHighestDegree = 64;
    constexpr int kLongestProbation = 1'000'000'000;
    Collectives result;
    Value::Readers readers = {
        {"degree", [&](const Value& value) { result.degree = static_cast<int>(value.integer(2, kHighestDegree)); }},
        {"probation",
         [&](const Value& value) {
             result.probation = static_cast<std::uint64_t>(value.integer(0, kLongestProbation));
         }},
    };
    for (const Collective collective : collectives::kCollectives) {
        readers[std::string(name_of(collective))] = [&result, collective](const Value& list) {
            for (const Value& item : list.items()) {
                result.choices[index_of(collective)].push_back(read_choice(item, collective));
            }
        };
    }
    table.read_table(readers);
    return result;
}

std::string with_collectives(const std::string& policy_text, const std::string& path, const Collectives& table) {
    std::string text;
    bool in_old_table = false;
    bool written = false;
    std::vector<std::string> lines = split(policy_text, '\n');
    if (lines.back().empty()) lines.pop_back();
    for (const std::string& line : lines) {
        const std::string_view content = trim(line);
        if (content.starts_with('[')) in_old_table = lower_case(content).starts_with("[collectives]");
        if (in_old_table && !written) text += collectives_as_toml(table);
        written = written || in_old_table;
        if (!in_old_table || content.empty() || content.starts_with('#')) text += line + '\n';
    }
    if (!written) text += '\n' + collectives_as_toml(table);
    try {
        if (parse_policy(text, path).collectives == table) return text;
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the old table is written in another way
    }
    throw InputError(path + ": to have it rewritten, put all of its collectives under one line \"[collectives]\"");
}

}  // namespace memplace::config
