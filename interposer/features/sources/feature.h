// The sources of memory beyond the heap, as a feature: static data, and private, shared and file mappings. Where no
// rule takes them and nothing is profiled, it makes nothing and is never called.
#pragma once

#include "interposer/features/feature.h"
#include "interposer/features/profile/feature.h"
#include "interposer/features/sources/mappings.h"
#include "interposer/features/sources/modules.h"

namespace memplace::features {

class Sources final : public Feature {
public:
    struct Parts {
        Parts(const Context& context, bool is_profiled) : tracker(context, is_profiled) {}

        sources::Tracker tracker;
        sources::Modules modules{tracker};
        sources::Mappings mappings{tracker};
    };

    Sources(const Context& context, const Profiling& profiling) : Feature(context), profiling_(profiling) {}

    /// Null unless something beyond the heap is followed.
    Parts* parts() const { return parts_; }
    void after_dlclose() const;

    void start() override;
    void start_helpers() override { after_load(); }
    void after_load() override;
    bool needs_tending() const override { return needs_tending_; }
    void tend(unsigned round) override;
    bool publish(const Ledger& ledger) override;

private:
    const Profiling& profiling_;
    Parts* parts_ = nullptr;
    bool needs_tending_ = false;
};

}  // namespace memplace::features
