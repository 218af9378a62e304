// Tries rules on a profile, as the preload would on the program.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "profiler/advisor/rule.h"

namespace memplace::advisor {

/// It remembers which frames each key matches, which is most of the work, so one serves all of an advice.
class Matcher {
public:
    /// `model` must outlive this object.
    explicit Matcher(const analysis::Model& model) : model_(model) {}

    /// Sets the rules' `own` and `others`. Each site goes to the first rule that matches, and to later ones too if its
    /// largest blocks get past that one.
    void distribute(std::vector<Rule>& rules);

private:
    bool matches(const Rule& rule, const analysis::Site& site);
    const std::vector<bool>& frames_named(const std::string& function);
    const std::vector<bool>& frames_at(const std::string& line);

    const analysis::Model& model_;
    std::map<std::string, std::vector<bool>> frames_named_;
    std::map<std::string, std::vector<bool>> frames_at_;
};

/// Of a rule that has been distributed.
bool would_replicate_written_data(const Rule& rule);

}  // namespace memplace::advisor
