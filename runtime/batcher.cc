// Who waits for whom. Requests gather in a Batch, and the one that can wait longest runs it, under
// its own deadline and cancellation. Any other may leave at any time.

#include "runnel/batcher.h"

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>

#include "runtime/batch_rows.h"
#include "runtime/boundary.h"
#include "runtime/endpoint.h"
#include "runtime/session_state.h"

namespace runnel {
namespace internal {
namespace {

// Nothing tells a waiting request that its flag has been set.
constexpr auto kCancelPoll = std::chrono::milliseconds(1);

// As good as for ever, and far from overflowing a time point.
constexpr std::chrono::nanoseconds kMaxWait = std::chrono::years(1);

struct Request {
  std::span<const Tensor> inputs;
  RunContext context;
  int64_t rows = 0;
  int64_t first_row = 0;  // In the batch, once that has been joined.
};

// All but `outputs` is guarded by the BatchQueue's mutex. The leader writes that while it runs.
struct Batch {
  enum State {
    kOpen,
    kJoining,  // The leader is reading the members' inputs.
    kRunning,
    kDone,
    kFailed,    // Perhaps through one member's fault, so each runs alone.
    kDeserted,  // The leader was stopped, so the others gather again.
  };

  // Of those with the latest deadline, one that cannot be cancelled; and then the last to come,
  // which is awake.
  Request* Leader() const {
    return *std::ranges::max_element(members.rbegin(), members.rend(), {}, [](const Request* r) {
      return std::pair(r->context.deadline, r->context.cancel == nullptr);
    });
  }

  State state = kOpen;
  std::vector<Request*> members;
  int64_t rows = 0;
  Clock::time_point due = Clock::time_point::max();
  std::condition_variable changed;
  std::vector<Tensor> outputs;
};

}  // namespace

class BatchQueue {
 public:
  BatchQueue(std::shared_ptr<Endpoint> endpoint, const BatcherOptions& options)
      : endpoint_(std::move(endpoint)),
        rows_(endpoint_->FeedShapes(), endpoint_->session().environment().allocator),
        max_rows_(options.max_rows),
        max_wait_(std::min(options.max_wait, kMaxWait)) {}

  absl::Status Check() const {
    if (max_rows_ < 1) return Invalid("max_rows is ", max_rows_, ", but must be at least 1");
    if (max_wait_.count() < 0) return Invalid("max_wait is negative");
    if (!rows_.possible())
      return Invalid("requests cannot be joined, since no feed has a first dimension of any size");
    ASSIGN_OR_RETURN(const bool writes, endpoint_->WritesState());
    if (writes)
      return Invalid("requests cannot be joined, since the call writes a variable or a table");
    return absl::OkStatus();
  }

  absl::Status Run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs,
                   const RunOptions& options) {
    Request request{inputs, ContextFor(options), rows_.Count(inputs)};
    requests_.fetch_add(1, std::memory_order_relaxed);
    const bool joins = request.rows > 0 && options.profile == nullptr && splits_.load();
    while (joins) {
      Lock lock(mutex_);
      const Clock::time_point now = Clock::now();
      away_ = now < awaited_until_ ? std::max<int64_t>(away_ - 1, 0) : 0;
      if (request.rows >= max_rows_ || (open_.empty() && NoneToCome(now))) {
        const Running running(*this, lock, 1);
        return RunAlone(request, outputs);
      }
      const std::shared_ptr<Batch> batch = Enter(request, now);
      RETURN_IF_ERROR(TakePart(*batch, request, lock));
      const Batch::State state = batch->state;
      lock.unlock();
      if (state == Batch::kFailed) break;
      if (state == Batch::kDone)
        return rows_.Cut(batch->outputs, request.first_row, request.rows, inputs, outputs);
    }
    return RunAlone(request, outputs);
  }

  BatcherStats stats() const { return {requests_.load(), runs_.load()}; }

 private:
  using Lock = std::unique_lock<std::mutex>;

  // While it lives, `lock` is released, and others know that these callers will be back.
  class Running {
   public:
    Running(BatchQueue& queue, Lock& lock, int64_t callers)
        : queue_(queue), lock_(lock), callers_(callers) {
      ++queue_.running_;
      lock_.unlock();
    }
    ~Running() {
      lock_.lock();
      const Clock::time_point now = Clock::now();
      --queue_.running_;
      queue_.away_ = callers_ + (now < queue_.awaited_until_ ? queue_.away_ : 0);
      queue_.awaited_until_ = now + queue_.max_wait_;
    }

   private:
    BatchQueue& queue_;
    Lock& lock_;
    const int64_t callers_;
  };

  bool NoneToCome(Clock::time_point now) const {
    return running_ == 0 && (away_ == 0 || now >= awaited_until_);
  }

  absl::Status RunAlone(const Request& request, std::vector<Tensor>& outputs) {
    runs_.fetch_add(1, std::memory_order_relaxed);
    RETURN_IF_ERROR(endpoint_->RunIn(request.inputs, outputs, request.context));
    if (request.rows > 0 && !BatchRows::AllHave(outputs, request.rows)) splits_ = false;
    return absl::OkStatus();
  }

  // The rest need the lock.

  std::shared_ptr<Batch> Enter(Request& request, Clock::time_point now) {
    const auto takes = [&](const std::shared_ptr<Batch>& batch) {
      return request.rows <= max_rows_ - batch->rows &&
             rows_.Agree(batch->members[0]->inputs, request.inputs);
    };
    auto found = std::ranges::find_if(open_, takes);
    if (found == open_.end()) {
      const auto batch = std::make_shared<Batch>();
      batch->members.push_back(&request);
      found = open_.insert(open_.end(), batch);
    } else {
      (*found)->members.push_back(&request);
    }
    Batch& batch = **found;
    batch.rows += request.rows;
    // A request keeps at least half of its time for the Run.
    const Clock::duration patience = std::min(max_wait_, (request.context.deadline - now) / 2);
    const auto hasten = [&](Batch& each, Clock::time_point due) {
      if (due >= each.due) return;
      each.due = due;
      if (each.Leader() != &request) each.changed.notify_all();
    };
    hasten(batch, batch.rows == max_rows_ ? now : now + patience);
    if (NoneToCome(now)) {
      for (const std::shared_ptr<Batch>& each : open_) hasten(*each, now);
    }
    return *found;
  }

  void Close(const Batch& batch) {
    open_.remove_if([&](const std::shared_ptr<Batch>& each) { return each.get() == &batch; });
  }

  // Returns once the batch has ended, or fails if this request is stopped first.
  absl::Status TakePart(Batch& batch, Request& request, Lock& lock) {
    while (batch.state < Batch::kDone) {
      absl::Status stopped = request.context.Check();
      if (!stopped.ok() && batch.state != Batch::kJoining) {
        if (batch.state == Batch::kOpen) Leave(batch, request);
        return stopped;
      }
      const Clock::time_point now = Clock::now();
      Clock::time_point until = stopped.ok() ? request.context.deadline : Clock::time_point::max();
      if (request.context.cancel != nullptr) until = std::min(until, now + kCancelPoll);
      if (batch.state == Batch::kOpen && batch.Leader() == &request) {
        const Clock::time_point due =
            running_ == 0 ? std::min(batch.due, awaited_until_) : batch.due;
        if (now >= due) return Lead(batch, request, lock);
        until = std::min(until, due);
      }
      batch.changed.wait_until(lock, std::min(until, now + kMaxWait));
    }
    return absl::OkStatus();
  }

  void Leave(Batch& batch, Request& request) {
    std::erase(batch.members, &request);
    batch.rows -= request.rows;
    if (batch.members.empty()) Close(batch);
    batch.changed.notify_all();  // Another may be the leader now.
  }

  // Fails only if the leader is stopped.
  absl::Status Lead(Batch& batch, Request& leader, Lock& lock) {
    Close(batch);
    batch.state = Batch::kJoining;
    absl::Status status;
    try {
      const Running running(*this, lock, std::ssize(batch.members));
      status = RunJoined(batch, leader.context);
    } catch (const std::exception&) {
      status = CurrentException();
    }
    const bool stopped = absl::IsCancelled(status) || absl::IsDeadlineExceeded(status);
    batch.state = status.ok() ? Batch::kDone : stopped ? Batch::kDeserted : Batch::kFailed;
    batch.changed.notify_all();
    return stopped ? status : absl::OkStatus();
  }

  // This one runs without it.
  absl::Status RunJoined(Batch& batch, const RunContext& context) {
    std::vector<std::span<const Tensor>> requests;
    int64_t rows = 0;
    for (Request* const member : batch.members) {
      requests.push_back(member->inputs);
      member->first_row = std::exchange(rows, rows + member->rows);
    }
    ASSIGN_OR_RETURN(const std::vector<Tensor> inputs, rows_.Join(requests));
    {
      const std::lock_guard lock(mutex_);
      batch.state = Batch::kRunning;
      if (std::ranges::any_of(batch.members, [](Request* r) { return !r->context.Check().ok(); }))
        batch.changed.notify_all();
    }
    runs_.fetch_add(1, std::memory_order_relaxed);
    RETURN_IF_ERROR(endpoint_->RunIn(inputs, batch.outputs, context));
    if (BatchRows::AllHave(batch.outputs, rows)) return absl::OkStatus();
    splits_ = false;
    return Invalid("the outputs have no row for each of the inputs'");
  }

  const std::shared_ptr<Endpoint> endpoint_;
  const BatchRows rows_;
  const int64_t max_rows_;
  const Clock::duration max_wait_;
  std::atomic<bool> splits_ = true;  // Every output so far has had its inputs' rows.
  std::atomic<int64_t> requests_ = 0;
  std::atomic<int64_t> runs_ = 0;

  std::mutex mutex_;  // Guards the rest.
  std::list<std::shared_ptr<Batch>> open_;
  int running_ = 0;
  int64_t away_ = 0;  // Callers that have had their results, and may be back by `awaited_until_`.
  Clock::time_point awaited_until_;
};

}  // namespace internal

Batcher::Batcher(const Callable& callable, const BatcherOptions& options)
    : queue_(internal::AtBoundary([&] {
        return std::make_shared<internal::BatchQueue>(internal::CallableAccess::Get(callable),
                                                      options);
      })) {
  internal::Unwrap(queue_->Check());
}

void Batcher::Run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs,
                  const RunOptions& options) const {
  internal::IntoOutputs(outputs, [&] { return queue_->Run(inputs, outputs, options); });
}

BatcherStats Batcher::stats() const { return queue_->stats(); }

}  // namespace runnel
