#include <utility>

#include "runnel/runnel.h"
#include "runtime/boundary.h"
#include "runtime/endpoint.h"
#include "runtime/session_state.h"

namespace runnel {
namespace internal {
namespace {

// A Run that waits for a thread. It calls `done` once, at the latest when it is destroyed.
class AsyncRun {
 public:
  AsyncRun(std::shared_ptr<Endpoint> endpoint, std::vector<Tensor> inputs, Callable::Done done,
           const RunOptions& options)
      : endpoint_(std::move(endpoint)),
        inputs_(std::move(inputs)),
        context_(ContextFor(options)),
        done_(std::move(done)) {}

  ~AsyncRun() {
    Finish([&]() -> std::vector<Tensor> {
      throw Error(ErrorCode::kCancelled,
                  refusal_.value_or(
                      "the host's pool dropped the run, or started it in the middle of another"));
    });
  }

  void NoteRefusal(const std::exception& refusal) {
    refusal_ = absl::StrCat("the pool refused the run: ", refusal.what());
  }

  void Run() {
    Finish([&] {
      Unwrap(context_.Check());
      std::vector<Tensor> outputs;
      Unwrap(endpoint_->RunIn(inputs_, outputs, context_));
      return outputs;
    });
  }

 private:
  void Finish(absl::FunctionRef<std::vector<Tensor>()> run) noexcept try {
    const Callable::Done done = std::exchange(done_, nullptr);
    if (done == nullptr) return;
    std::vector<Tensor> outputs;
    std::optional<Error> error;
    try {
      outputs = AtBoundary(run);
    } catch (const Error& caught) {
      error = caught;
    }
    inputs_.clear();
    done(std::move(outputs), std::move(error));
  } catch (...) {  // NOLINT(bugprone-empty-catch): `done` threw, and there is nobody left to tell.
  }

  const std::shared_ptr<Endpoint> endpoint_;
  std::vector<Tensor> inputs_;
  const RunContext context_;
  Callable::Done done_;
  std::optional<std::string> refusal_;
};

}  // namespace
}  // namespace internal

using internal::AtBoundary;
using internal::Unwrap;

Callable::Callable(std::shared_ptr<internal::Endpoint> endpoint) : endpoint_(std::move(endpoint)) {}

void Callable::Run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs,
                   const RunOptions& options) const {
  internal::IntoOutputs(outputs, [&] { return endpoint_->Run(inputs, outputs, options); });
}

void Callable::RunAsync(std::vector<Tensor> inputs, Done done, const RunOptions& options) const {
  AtBoundary([&] {
    // The Run may end, and `done` destroy this Callable, before Submit() returns.
    const std::shared_ptr<internal::Endpoint> endpoint = endpoint_;
    internal::ThreadPool& pool = endpoint->session().runtime().pool;
    if (done == nullptr) Unwrap(internal::Invalid("RunAsync needs a function to call"));
    if (!pool.takes_requests()) {
      throw Error(
          ErrorCode::kFailedPrecondition,
          "RunAsync has no thread to run on; ask for 2 threads or more, or lend a HostPool");
    }
    pool.Resume();
    const auto run =
        std::make_shared<internal::AsyncRun>(endpoint, std::move(inputs), std::move(done), options);
    try {
      pool.Submit([run] { run->Run(); });
    } catch (const std::exception& refusal) {
      run->NoteRefusal(refusal);
    } catch (...) {  // NOLINT(bugprone-empty-catch): `done` hears of it when `run` goes.
    }
  });
}

void Callable::WarmUp(const std::vector<std::vector<int64_t>>& shapes,
                      const RunOptions& options) const {
  AtBoundary([&] { Unwrap(endpoint_->WarmUp(shapes, options)); });
}

}  // namespace runnel
