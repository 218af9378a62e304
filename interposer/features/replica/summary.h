// A replicating rule's part of the summary. It takes no lock and never allocates.
#pragma once

#include "interposer/job/replica_figures.h"
#include "interposer/os/callback.h"
#include "interposer/summary/json_writer.h"

namespace memplace::runtime {

/// Whether the rule has come down to interleaving.
bool is_only_interleaved(const replica::Figures& figures);

void for_each_reason(const replica::Figures& figures, os::Callback<std::string_view> each);

/// The value of the rule's "replicas".
void write_replicas(JsonWriter& json, const replica::Figures& figures);

}  // namespace memplace::runtime
