// Names sites by their lines of source, through any functions that the compiler has inlined.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "profiler/analysis/model.h"

namespace memplace::analysis {

class SourceLines {
public:
    /// `model` must outlive this object.
    explicit SourceLines(const Model& model);

    /// "solve (cg.c:42)", or without debug information "solve (app+0x11a9)".
    std::string label(const Site& site) const;

    /// Whether the site's line is in a function that was inlined into the site's own.
    bool is_inlined(const Site& site) const;

    /// For each of `sites`, what to add to its label so that it differs from the others', such as " < main (cg.c:90)".
    std::vector<std::string> distinctions(const std::vector<const Site*>& sites) const;

private:
    using Chain = std::vector<const symbols::Location*>;

    /// Null if the site is not named after a frame.
    const Frame* origin_of(const Site& site) const;
    /// The site's label, and then that of each call that led there.
    std::vector<std::string> trail(const Site& site) const;

    const Model& model_;
    /// For each frame that a site is named after, its lines: the innermost first, from the one that wanted the block.
    std::map<const Frame*, Chain> own_lines_;
};

}  // namespace memplace::analysis
