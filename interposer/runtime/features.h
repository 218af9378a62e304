// The features, in the order in which they start and hear of every later event. They finish in the opposite order.
#pragma once

#include <array>

#include "interposer/features/auto/feature.h"
#include "interposer/features/budget/feature.h"
#include "interposer/features/collectives/feature.h"
#include "interposer/features/follow/feature.h"
#include "interposer/features/iterations/feature.h"
#include "interposer/features/migrate/feature.h"
#include "interposer/features/profile/deleted_libraries.h"
#include "interposer/features/profile/feature.h"
#include "interposer/features/replica/feature.h"
#include "interposer/features/sources/feature.h"
#include "interposer/runtime/lifecycle.h"
#include "interposer/runtime/threads.h"

namespace memplace::runtime {

using features::Feature;

struct Features {
    Features(const features::Context& lent, const Threads& counted) : context(lent), threads(counted) {}

    auto begin() const { return all.begin(); }
    auto end() const { return all.end(); }

    const features::Context& context;
    const Threads& threads;

    BlockCounts counts{context, threads};
    features::Collectives collectives{context};
    features::Budgets budgets{context};
    features::Profiling profiling{context};
    features::Migration migration{context, budgets};
    features::Replication replication{context, profiling};
    features::Following following{context};
    features::Automatic automatic{context, budgets, following};
    features::AccessSampling access_sampling{context, profiling};
    features::DeletedLibraries deleted_libraries{context, profiling};
    features::Iterations iterations{context, finish};
    features::Sources sources{context, profiling};  ///< last, so that all others hear of the static data

    std::array<Feature*, 12> all{&counts,          &collectives,       &budgets,    &profiling,
                                 &migration,       &replication,       &following,  &automatic,
                                 &access_sampling, &deleted_libraries, &iterations, &sources};
};

}  // namespace memplace::runtime
