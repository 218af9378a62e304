// A list that only grows. Any thread may read it or add to it, without a lock. All zeroes is an empty one.
#pragma once

#include <atomic>

namespace memplace {

/// `Record` has a member `Record* next`, and is never destroyed.
template <typename Record>
class Chain {
public:
    class Iterator {
    public:
        explicit Iterator(Record* record) : record_(record) {}
        Record& operator*() const { return *record_; }
        Iterator& operator++() { return *this = Iterator(record_->next); }
        bool operator==(const Iterator&) const = default;

    private:
        Record* record_;
    };

    /// Publishes all that was written to the record before.
    void add(Record& record) {
        record.next = head_.load(std::memory_order_relaxed);
        while (!head_.compare_exchange_weak(record.next, &record, std::memory_order_release)) {
        }
    }
    /// Only while no other thread exists.
    void clear() { head_.store(nullptr, std::memory_order_relaxed); }

    Iterator begin() const { return Iterator(head_.load(std::memory_order_acquire)); }
    Iterator end() const { return Iterator(nullptr); }

private:
    std::atomic<Record*> head_{nullptr};
};

}  // namespace memplace
