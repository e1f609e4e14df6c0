#ifndef RUNNEL_RUNTIME_SESSION_STATE_H_
#define RUNNEL_RUNTIME_SESSION_STATE_H_

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "kernels/environment.h"
#include "runnel/runnel.h"
#include "runtime/catalog.h"
#include "runtime/runtime_state.h"

namespace runnel::internal {

// What a Session owns. Thread-safe.
class SessionState {
 public:
  // Also makes the model's start-up Runs.
  static absl::StatusOr<std::shared_ptr<SessionState>> Open(Model model,
                                                            std::shared_ptr<RuntimeState> runtime,
                                                            const SessionOptions& options);

  const Catalog& catalog() const { return *catalog_; }
  Environment& environment() { return environment_; }
  RuntimeState& runtime() const { return *runtime_; }

  // Counts the Runs that may have written a variable.
  std::atomic<uint64_t>& writes() { return writes_; }

  // One of the last few Endpoints used, or a new one. It must not outlive this.
  absl::StatusOr<std::shared_ptr<Endpoint>> EndpointFor(const CallSpec& spec);

 private:
  absl::Status Start(const StartupRun& run);

  std::shared_ptr<RuntimeState> runtime_;
  Model model_;
  std::optional<Catalog> catalog_;
  Environment environment_;
  std::atomic<uint64_t> writes_ = 0;
  std::mutex mutex_;
  std::list<std::pair<CallSpec, std::shared_ptr<Endpoint>>> endpoints_;  // The last used first.
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_SESSION_STATE_H_
