// One feature's part of the summary. The reporter serialises all calls, which take no lock and never allocate. They may
// be made in a process where the feature has not started, such as a launcher that writes the summary of its ranks.
#pragma once

#include <span>
#include <string_view>

#include "interposer/base/callback.h"
#include "interposer/job/ledger.h"
#include "interposer/summary/json_writer.h"

namespace memplace::summary {

using job::Ledger;

class Section {
public:
    /// Adds to the ledger what has changed in this process since the last call. Returns whether anything has.
    virtual bool publish(const Ledger& /*ledger*/) { return false; }

    // These two write members of an object, each after a comma.
    virtual void write(JsonWriter& /*json*/, const Ledger& /*ledger*/) const {}
    virtual void write_rule(JsonWriter& /*json*/, const Ledger& /*ledger*/, std::size_t /*rule*/) const {}

    /// Calls `each` with the reasons why the rule has got less than it asks for.
    virtual void explain(const Ledger::Entry& /*entry*/, Callback<std::string_view> /*each*/) const {}
    /// The place that the rule has come down to. Empty if the feature has no such news.
    virtual std::string_view fallback_place(const Ledger::Entry& /*entry*/) const { return {}; }

protected:
    ~Section() = default;
};

using Sections = std::span<Section* const>;

}  // namespace memplace::summary
