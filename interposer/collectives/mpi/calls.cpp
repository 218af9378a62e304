// Takes each collective from MPI's arguments to an algorithm, or back to the library.
//
// All ranks of a call must take the same path, so the choice rests only on what they share: the communicator, the
// operation, the byte count, and what they tell each other of their datatypes. The one exception is an argument that is
// an error, which the library then reports.
#include "interposer/collectives/calls.h"

#include <climits>

#include "interposer/collectives/mpi/across_hosts.h"
#include "interposer/collectives/mpi/communicator.h"
#include "interposer/collectives/mpi/datatype.h"
#include "interposer/collectives/mpi/operation.h"
#include "interposer/collectives/process/link.h"
#include "interposer/collectives/shm/pieces.h"

namespace memplace::collectives {
namespace {

// One call, from its communicator to its entry in the counts.
class Call {
public:
    Call(Collective collective, Handle comm)
        : collective_(collective), communicator_(find_communicator(from_handle<MPI_Comm>(comm))) {}

    // If this is false, the call has been counted as the library's.
    bool has_shared_memory() const {
        const std::optional<Handover> reason = communicator_ ? communicator_->begin_call() : Handover::kArguments;
        if (reason) hand_over(*reason);
        return !reason;
    }

    Communicator& communicator() const { return *communicator_; }
    bool spans_hosts() const { return communicator_->shape().spans_hosts; }
    bool is_rank(int root) const { return root >= 0 && root < communicator_->size(); }

    bool gaps_matter(std::size_t bytes) const {
        return collectives::gaps_matter(link_.settings, collective_, communicator_->shape(), bytes);
    }

    // Counts the call. Empty if it is the library's. A rank gets `blocks` times as many bytes as it gives. `lap` is
    // null unless all ranks wait for each other in the call, and the library's result is ours bit for bit.
    std::optional<Algorithm> take(Load load, std::size_t blocks = 1, Lap* lap = nullptr) const {
        if (load.bytes == 0 && collective_ != Collective::kBarrier) return hand_over(Handover::kEmpty);
        const Algorithm algorithm = choose(link_.settings, collective_, communicator_->shape(), load);
        if (algorithm == Algorithm::kLibrary || (spans_hosts() && load.bytes * blocks > INT_MAX)) {
            return hand_over(load.has_gaps ? Handover::kDatatype : Handover::kChosen);
        }
        if (lap != nullptr && is_worth_racing(link_.settings, collective_, communicator_->shape(), load.bytes)) {
            Race& race = communicator_->race_for(collective_, load.bytes);
            const Race::Leg leg = race.next_leg(load.bytes);
            if (leg.is_timed) *lap = Lap::start(communicator_->team(), race, leg);
            if (leg.is_librarys) return hand_over(Handover::kTimed);
        }
        count(link_.counts->of(collective_, algorithm));
        return algorithm;
    }

    std::nullopt_t hand_over(Handover reason) const {
        count(link_.counts->of(collective_, reason));
        return std::nullopt;
    }

private:
    // An atomic addition would wait for the last call's stores to reach the other cores.
    static void count(std::atomic<std::uint64_t>& calls) {
        if (calls_may_overlap()) {
            calls.fetch_add(1, std::memory_order_relaxed);
        } else {
            calls.store(calls.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
        }
    }

    const Link& link_ = link();
    Collective collective_;
    Communicator* communicator_;
};

// A communicator gets shared memory only while no rank has a GPU driver. If one comes later, the other ranks cannot be
// told in time to take another path. So this rank stays on theirs, with copies in host memory that the library makes.
bool buffers_may_be_on_device() {
    if (!has_gpu_driver()) [[likely]]
        return false;
    static std::atomic<bool> has_said = false;
    if (!has_said.exchange(true) && is_first_rank()) {
        say("a GPU driver was loaded after the first collective, so buffers now pass through copies in host memory; "
            "this program is better off without --collectives");
    }
    return true;
}

bool describes_data(Count count, Handle type) {
    const auto handle = from_handle<MPI_Datatype>(type);
    return count >= 0 && handle != mpi.null_type && handle != MPI_Datatype{};
}

// A null pointer is MPI_BOTTOM, which makes sense only with a type that holds addresses.
bool is_buffer(const void* buffer, Count count, const Datatype& type) {
    return count == 0 || type.size() == 0 || (buffer != MPI_IN_PLACE && (buffer != nullptr || !type.dense()));
}

// The root's `value`. Unlike a vote, this lets the root run ahead.
bool told_by(int root, Team& team, bool value) {
    broadcast(team, Algorithm::kPipelined, reinterpret_cast<std::byte*>(&value), sizeof value, root);
    return value;
}

Outcome reduce_to(const Call& call, const void* send, void* receive, Count count, Handle type_handle, Handle op_handle,
                  int root, Lap* lap) {
    if (!describes_data(count, type_handle)) return call.hand_over(Handover::kArguments);
    Communicator& communicator = call.communicator();
    const Datatype type(from_handle<MPI_Datatype>(type_handle), buffers_may_be_on_device());
    const bool due = root == kAllRanks || root == communicator.rank();
    if (due && send == MPI_IN_PLACE) send = receive;
    if (!is_buffer(send, count, type) || (due && !is_buffer(receive, count, type))) {
        return call.hand_over(Handover::kArguments);
    }
    const auto items = static_cast<std::size_t>(count);
    const std::size_t bytes = items * type.size();
    const auto op = from_handle<MPI_Op>(op_handle);
    const Operation operation(op, type);
    const std::optional<Combiner> combine = operation.combiner(bytes);
    if (!combine || (call.spans_hosts() && !operation.is_plain())) return call.hand_over(Handover::kOperation);
    // Two operands have only one sum, whoever adds them.
    const bool has_one_result = communicator.size() == 2 && operation.is_sum_of_floats();
    const std::optional<Algorithm> algorithm =
        call.take({bytes, Operation::is_slow(*combine)}, 1, has_one_result ? lap : nullptr);
    if (!algorithm) return std::nullopt;

    const Packed mine(send, items, type);
    const Packed result(receive, due ? items : 0, type);
    mine.load();
    int error = MPI_SUCCESS;
    if (call.spans_hosts()) {
        error =
            reduce_across_hosts(communicator, *algorithm, mine.data(), result.data(), bytes, *combine, type, op, root);
    } else {
        reduce(communicator.team(), *algorithm, mine.data(), result.data(), bytes, *combine, root);
    }
    result.store();
    return error;
}

}  // namespace

Outcome try_barrier(Handle comm) {
    const Call call(Collective::kBarrier, comm);
    if (!call.has_shared_memory()) return std::nullopt;
    const std::optional<Algorithm> algorithm = call.take({});
    if (!algorithm) return std::nullopt;
    if (call.spans_hosts()) return barrier_across_hosts(call.communicator(), *algorithm);
    barrier(call.communicator().team(), *algorithm);
    return MPI_SUCCESS;
}

Outcome try_broadcast(void* buffer, Count count, Handle type_handle, int root, Handle comm) {
    const Call call(Collective::kBroadcast, comm);
    if (!call.has_shared_memory()) return std::nullopt;
    if (!describes_data(count, type_handle) || !call.is_rank(root)) return call.hand_over(Handover::kArguments);
    const Datatype type(from_handle<MPI_Datatype>(type_handle), buffers_may_be_on_device());
    if (!is_buffer(buffer, count, type)) return call.hand_over(Handover::kArguments);
    const auto items = static_cast<std::size_t>(count);
    const std::size_t bytes = items * type.size();
    Communicator& communicator = call.communicator();
    const bool has_gaps = call.gaps_matter(bytes) && !told_by(root, communicator.team(), type.dense());
    const std::optional<Algorithm> algorithm = call.take({.bytes = bytes, .has_gaps = has_gaps});
    if (!algorithm) return std::nullopt;

    const Packed message(buffer, items, type);
    if (communicator.rank() == root) message.load();
    int error = MPI_SUCCESS;
    if (call.spans_hosts()) {
        error = broadcast_across_hosts(communicator, *algorithm, message.data(), bytes, root);
    } else {
        broadcast(communicator.team(), *algorithm, message.data(), bytes, root);
    }
    if (communicator.rank() != root) message.store();
    return error;
}

Outcome try_reduce(const void* send, void* receive, Count count, Handle type, Handle op, int root, Handle comm) {
    const Call call(Collective::kReduce, comm);
    if (!call.has_shared_memory()) return std::nullopt;
    if (!call.is_rank(root)) return call.hand_over(Handover::kArguments);
    return reduce_to(call, send, receive, count, type, op, root, nullptr);
}

Outcome try_allreduce(Lap& lap, const void* send, void* receive, Count count, Handle type, Handle op, Handle comm) {
    const Call call(Collective::kAllreduce, comm);
    if (!call.has_shared_memory()) return std::nullopt;
    return reduce_to(call, send, receive, count, type, op, kAllRanks, &lap);
}

Outcome try_allgather(Lap& lap, const void* send, Count send_count, Handle send_type, void* receive, Count count,
                      Handle type_handle, Handle comm) {
    const Call call(Collective::kAllgather, comm);
    if (!call.has_shared_memory()) return std::nullopt;
    const bool in_place = send == MPI_IN_PLACE;
    if (!describes_data(count, type_handle) || (!in_place && !describes_data(send_count, send_type))) {
        return call.hand_over(Handover::kArguments);
    }
    Communicator& communicator = call.communicator();
    const bool may_be_on_device = buffers_may_be_on_device();
    const Datatype type(from_handle<MPI_Datatype>(type_handle), may_be_on_device);
    const Datatype own_type = in_place ? type : Datatype(from_handle<MPI_Datatype>(send_type), may_be_on_device);
    if (in_place) {
        send = displaced(receive, communicator.rank() * count * type.extent());
        send_count = count;
    }
    const std::size_t bytes = static_cast<std::size_t>(count) * type.size();
    const std::size_t own_bytes = static_cast<std::size_t>(send_count) * own_type.size();
    if (!is_buffer(receive, count, type) || !is_buffer(send, send_count, own_type) || own_bytes > bytes) {
        return call.hand_over(Handover::kArguments);
    }
    const bool has_gaps = call.gaps_matter(bytes) && !all_agree(communicator.team(), type.dense() && own_type.dense());
    const auto ranks = static_cast<std::size_t>(communicator.size());
    const std::optional<Algorithm> algorithm = call.take({.bytes = bytes, .has_gaps = has_gaps}, ranks, &lap);
    if (!algorithm) return std::nullopt;

    const Packed all(receive, static_cast<std::size_t>(count) * ranks, type);
    const auto* mine = static_cast<const std::byte*>(send);
    // Libraries let a rank send less than the others expect, so we must not read past what it has.
    if (!own_type.direct() || own_bytes < bytes) {
        std::byte* const block = all.data() + static_cast<std::size_t>(communicator.rank()) * bytes;
        own_type.pack(send, static_cast<std::size_t>(send_count), block);
        mine = block;
    }
    int error = MPI_SUCCESS;
    if (call.spans_hosts()) {
        error = allgather_across_hosts(communicator, *algorithm, mine, all.data(), bytes);
    } else {
        allgather(communicator.team(), *algorithm, mine, all.data(), bytes);
    }
    all.store();
    return error;
}

}  // namespace memplace::collectives
