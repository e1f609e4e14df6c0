#ifndef RUNNEL_RUNTIME_ENDPOINT_H_
#define RUNNEL_RUNTIME_ENDPOINT_H_

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "allocator/caches.h"
#include "core/shelf.h"
#include "runnel/runnel.h"
#include "runtime/exec/program.h"
#include "runtime/exec/run_context.h"
#include "runtime/lower/lower.h"
#include "runtime/passes/passes.h"

namespace runnel::internal {

// The timeout counts from now.
RunContext ContextFor(const RunOptions& options);

// One CallSpec of one Session, and the Program for it. The Program is rebuilt if a variable that it
// treats as a constant changes. Thread-safe.
class Endpoint {
 public:
  // Who wrote the CallSpec. Only the host may use signature keys, and allow a file by feeding its
  // path.
  enum class Caller { kHost, kModel };

  // One more pass, which sees the graph once its variables are folded.
  using Rewrite = std::function<absl::Status(Graph&)>;

  // `session` outlives the Endpoint.
  static absl::StatusOr<std::shared_ptr<Endpoint>> Make(SessionState& session, const CallSpec& spec,
                                                        Caller caller, Rewrite rewrite = nullptr);

  Endpoint(SessionState& session, Caller caller);

  SessionState& session() const { return session_; }

  // What the model requires of each feed.
  std::vector<PartialShape> FeedShapes() const;

  // Whether a Run may change a variable or a table.
  absl::StatusOr<bool> WritesState();

  // See Callable::Run().
  absl::Status Run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs,
                   const RunOptions& options) {
    return RunIn(inputs, outputs, ContextFor(options));
  }
  absl::Status RunIn(std::span<const Tensor> inputs, std::vector<Tensor>& outputs,
                     const RunContext& context);

  // See Callable::WarmUp().
  absl::Status WarmUp(std::span<const std::vector<int64_t>> shapes, const RunOptions& options);

  // The Plan that Run() would use.
  absl::StatusOr<Program::PlanPtr> PlanOfRun(std::span<const Tensor> inputs);

  // What is known of the fetches for feeds of these types.
  absl::StatusOr<std::vector<TensorType>> OutputTypes(std::span<const TensorType> inputs);

 private:
  struct Compiled {
    std::shared_ptr<Program> program;
    std::vector<DType> dtypes;  // Of the feeds.
    std::vector<int> paths;     // The feeds that name files to read.
    VariableUse variables;
    mutable std::atomic<uint64_t> checked_at = 0;  // SessionState::writes() when last found fresh.
  };

  // What one caller's last Run used. Its next one is likely to want the same, and then touches no
  // lock and no reference count.
  struct alignas(kCacheLine) Seat {
    std::shared_ptr<const Compiled> compiled;
    Program::PlanPtr plan;
  };

  absl::Status Resolve(const CallSpec& spec);
  absl::Status CheckFeeds(std::span<const Tensor> inputs) const;
  absl::Status CheckShapeOfFeed(int i, const Shape& shape) const;
  bool IsFresh(const Compiled& compiled) const;
  bool Serves(const Compiled& compiled, absl::FunctionRef<DType(int)> dtype) const;
  absl::StatusOr<std::shared_ptr<const Compiled>> Current(absl::FunctionRef<DType(int)> dtype);
  absl::StatusOr<std::shared_ptr<const Compiled>> CurrentAsDeclared();
  absl::StatusOr<std::shared_ptr<const Compiled>> Compile(absl::FunctionRef<DType(int)> dtype);
  absl::StatusOr<Program::PlanPtr> PlanFor(Program& program, std::span<const Tensor> inputs) const;
  absl::Status RunFrom(Seat& seat, std::span<const Tensor> inputs, std::vector<Tensor>& outputs,
                       const RunContext& context);

  SessionState& session_;
  const Caller caller_;
  Rewrite rewrite_;
  Selection selection_;
  std::vector<std::string> feed_names_;
  // Grows when a Program or a Plan is given up. The seats are then cleared, lest one keep it alive.
  std::atomic<uint64_t> era_ = 0;
  Shelf<Seat> seats_;

  std::mutex mutex_;  // Guards the next two.
  std::shared_ptr<const Compiled> compiled_;
  absl::flat_hash_map<const Variable*, int> changes_;  // How often each has forced a rebuild.

  Caches::Member member_;  // Last, so that it is the first to go.
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_ENDPOINT_H_
