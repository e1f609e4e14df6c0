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

  // A Session for another graph, with this one's variables, tables and settings.
  absl::StatusOr<std::shared_ptr<SessionState>> WithModel(Model model) const;

  const Model& model() const { return model_; }
  const Catalog& catalog() const { return *catalog_; }
  Environment& environment() { return shared_->environment; }
  RuntimeState& runtime() const { return *shared_->runtime; }

  // Counts the Runs that may have written a variable.
  std::atomic<uint64_t>& writes() { return shared_->writes; }

  // One of the last few Endpoints used, or a new one. It must not outlive this.
  absl::StatusOr<std::shared_ptr<Endpoint>> EndpointFor(const CallSpec& spec);

  absl::Status Run(const StartupRun& run, const RunOptions& options = {});

 private:
  struct Shared {
    std::shared_ptr<RuntimeState> runtime;
    Environment environment;
    std::atomic<uint64_t> writes = 0;
  };

  static absl::StatusOr<std::shared_ptr<SessionState>> Open(Model model,
                                                            std::shared_ptr<Shared> shared,
                                                            const SessionOptions& options);

  std::shared_ptr<Shared> shared_;
  Model model_;
  std::optional<Catalog> catalog_;
  std::mutex mutex_;                                                     // Guards endpoints_.
  std::list<std::pair<CallSpec, std::shared_ptr<Endpoint>>> endpoints_;  // The last used first.
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_SESSION_STATE_H_
