// The names of the files that a process writes. Pure functions.
#pragma once

#include <optional>
#include <string_view>

#include "interposer/base/text.h"
#include "policy/base/fields.h"
#include "policy/match/glob.h"
#include "policy/plan/environment.h"

namespace memplace::job {

struct PathFacts {
    std::string_view host;
    std::string_view job;
    plan::Rank rank = 0;
    int pid = 0;
};

struct OutputPath {
    /// Expands %h, %j, %r, %p and %%.
    OutputPath(std::string_view pattern, const PathFacts& facts) {
        while (!pattern.empty()) {
            text << next_field(pattern, '%');
            if (pattern.empty()) break;
            switch (pattern.front()) {
                case 'h':
                    text << facts.host;
                    break;
                case 'j':
                    text << facts.job;
                    break;
                case 'r':
                    text << facts.rank;
                    break;
                case 'p':
                    text << facts.pid;
                    break;
                default:
                    text << pattern.front();
            }
            tells_ranks_apart |= pattern.front() == 'r' || pattern.front() == 'p';
            pattern.remove_prefix(1);
        }
    }

    /// Turns "summary.json" into "summary.rank3.json".
    void add_rank(plan::Rank rank) {
        std::string_view extension = match::base_name(text.view());
        const std::size_t dot = extension.rfind('.');
        extension.remove_prefix(dot == 0 || dot == std::string_view::npos ? extension.size() : dot);
        const auto kept = Text<NAME_MAX>() << extension;
        text.truncate(text.view().size() - extension.size());
        text << ".rank" << rank << kept.view();
    }

    Path text;
    bool tells_ranks_apart = false;
};

}  // namespace memplace::job
