// A doubly linked list of records that have `previous` and `next`. The caller serialises its use.
#pragma once

namespace memplace::arena {

template <typename Record>
class List {
public:
    Record* front() const { return front_; }

    void push(Record& record) {
        record.previous = nullptr;
        record.next = front_;
        if (front_ != nullptr) front_->previous = &record;
        front_ = &record;
    }

    void erase(Record& record) {
        (record.previous != nullptr ? record.previous->next : front_) = record.next;
        if (record.next != nullptr) record.next->previous = record.previous;
    }

private:
    Record* front_ = nullptr;
};

}  // namespace memplace::arena
