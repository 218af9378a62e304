#include "interposer/api/tally/partition.h"

#include <numeric>

namespace memplace::tally {
namespace {

std::int64_t divide_up(std::int64_t amount, std::int64_t parts) {
    return (amount - 1) / parts + 1;
}

}  // namespace

// Stripes are shortened until every holder gets the same number of them.
Partition::Partition(std::int64_t bins, int holders)
    : bins_(bins), holders_(holders), stripe_(divide_up(bins, holders * divide_up(bins, holders * kLongestStripe))) {}

std::int64_t Partition::bins_of(int holder) const {
    const std::int64_t round = stripe_ * holders_;
    return bins_ / round * stripe_ + std::clamp<std::int64_t>(bins_ % round - holder * stripe_, 0, stripe_);
}

std::vector<Piece> Partition::pieces_of(int holder) const {
    std::vector<Piece> pieces;
    for (std::int64_t bin = holder * stripe_; bin < bins_; bin += stripe_ * holders_) {
        pieces.push_back(piece_at(bin, bins_ - bin));
    }
    return pieces;
}

std::vector<int> choose_servers(const std::vector<int>& host_of_rank, int servers) {
    std::vector<int> by_host(host_of_rank.size());
    std::iota(by_host.begin(), by_host.end(), 0);
    std::ranges::stable_sort(by_host, {}, [&](int rank) { return host_of_rank[static_cast<std::size_t>(rank)]; });

    std::vector<int> chosen;
    std::int64_t owed = 0;  // servers due so far, in units of 1/ranks
    for (const int rank : by_host) {
        owed += servers;
        if (owed < std::ssize(by_host)) continue;
        owed -= std::ssize(by_host);
        chosen.push_back(rank);
    }
    return chosen;
}

}  // namespace memplace::tally
