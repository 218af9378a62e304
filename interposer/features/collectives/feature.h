// What this library does for the MPI preloads, which do the work: it lends them the plan, and reports their counts.
#pragma once

#include "interposer/features/collectives/link.h"
#include "interposer/features/feature.h"

namespace memplace::features {

class Collectives final : public Feature {
public:
    using Feature::Feature;

    /// To preload an MPI library is to ask for collectives. Only for our start, before the plan is obtained.
    static void notice_preloads();
    /// If collectives were asked for without an MPI preload, starts the program over with them. Only for our
    /// constructor.
    void bring_preloads(char** arguments) const;
    CollectivesLink link() { return {&context_.plan.collectives, &counts_}; }

    /// A forked child leaves its parent's calls to the parent.
    void after_fork_in_child(bool has_new_ledger) override;
    bool publish(const Ledger& ledger) override;
    void write(JsonWriter& json, const Ledger& ledger) const override;

private:
    bool add_news_to(collectives::Counts& total);

    /// This process's calls. They are kept apart from the ledger, whose cache lines all ranks would fight over.
    collectives::Counts counts_;
    collectives::Counts published_;
};

}  // namespace memplace::features
