// Runs TensorFlow models on the CPU.
//
//   auto session = runnel::Session::Load("model");
//   auto x = runnel::Tensor::Borrow<float>({1, 64}, features);
//   auto outputs = session.Run({{"features", x}}, {"scores"});
//   std::span<const float> scores = outputs[0].values<float>();
//
// Every failure is a runnel::Error. The library never prints, exits or aborts.

#ifndef RUNNEL_RUNNEL_H_
#define RUNNEL_RUNNEL_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runnel/custom_op.h"
#include "runnel/dtype.h"       // IWYU pragma: export
#include "runnel/error.h"       // IWYU pragma: export
#include "runnel/export.h"      // IWYU pragma: export
#include "runnel/model_info.h"  // IWYU pragma: export
#include "runnel/precision.h"   // IWYU pragma: export
#include "runnel/runtime.h"     // IWYU pragma: export
#include "runnel/tensor.h"      // IWYU pragma: export

namespace runnel {
namespace internal {
class Endpoint;
class SessionState;
struct CallableAccess;
struct SessionAccess;
}  // namespace internal

class Profile;

struct RunOptions {
  // The Run fails with kDeadlineExceeded once it has taken this long, or with kCancelled once any
  // thread sets `*cancel`. Both are checked between steps.
  std::optional<std::chrono::nanoseconds> timeout = std::nullopt;
  const std::atomic<bool>* cancel = nullptr;

  // Where to record the Run's steps; see runnel/profile.h.
  Profile* profile = nullptr;
};

struct SessionOptions {
  // As RuntimeOptions::threads, for a Runtime of the Session's own. Unused if `runtime` is set.
  int threads = 0;
  std::optional<Runtime> runtime = std::nullopt;

  // Which graph of a SavedModel to load. Empty means its only one, or else {"serve"}.
  std::vector<std::string> tags = {};

  // The signature of Runs that name none. Empty means "serving_default", or else the only one.
  std::string signature = {};

  // Whether to fuse and reorder ops. Off, each op runs on its own, as the model states it.
  bool optimize = true;

  // Whether oneDNN runs convolutions, pools and dense layers wherever it can, or never. Unset, it
  // runs those on which it is faster. Only oneDNN generates code at run time, so a host that
  // forbids executable memory sets this to false.
  std::optional<bool> one_dnn = std::nullopt;

  // Ops of the host's own; see runnel/custom_op.h.
  std::vector<CustomOp> custom_ops = {};

  // For each Run that loading makes: one restores the variables, and one runs the init op.
  RunOptions startup = {};

  // What float32 layers compute in. The narrow ones need `optimize`.
  Precision precision = Precision::kFloat32;

  // Whether loading and Restore() copy the weights into memory. Otherwise they stay mapped, which
  // is quicker and smaller, and the files may be deleted or renamed over but not written in place.
  // Either way, Save() reads the graph and the assets from the folder that was loaded.
  bool copy_weights = false;
};

// What to compute. A tensor's name is a key of the signature, "node:index", or "node" for output 0.
// Any tensor outside a loop may be fed or fetched.
struct CallSpec {
  std::vector<std::string> feeds = {};
  // With no fetches and no targets, all the signature's outputs are fetched, in its order.
  std::vector<std::string> fetches = {};
  std::vector<std::string> targets = {};  // Nodes to run for their effects.
  std::string signature = {};             // Empty means the Session's.
};

enum class PlanFormat { kText, kGraphviz };

// A CallSpec with its names resolved: the hot path. It keeps its Session's state alive.
class RUNNEL_API Callable {
 public:
  // Takes the fetches, or else no tensors and the error. Whatever it throws is ignored.
  using Done = std::function<void(std::vector<Tensor> outputs, std::optional<Error> error)>;

  // `inputs` follow the order of the feeds, and `outputs` is resized to the fetches. A Tensor
  // already in `outputs` is overwritten in place if it has the right type and shape and shares its
  // elements with no other, so a repeated Run allocates nothing. After a failure, `outputs` holds
  // no result. Safe from any number of threads at once, each with its own `outputs`.
  void Run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs,
           const RunOptions& options = {}) const;

  // Returns at once, runs on one of the Runtime's threads, and calls `done` there, exactly once.
  // The timeout counts from now. Borrowed inputs, and what `options` point to, must stay valid
  // until `done`; the Session need not. Throws, with no call of `done`, if the Runtime has no
  // thread.
  void RunAsync(std::vector<Tensor> inputs, Done done, const RunOptions& options = {}) const;

  // Does ahead of time what would slow down the first Run on inputs of these shapes, which follow
  // the order of the feeds. It plans, packs the weights and computes on zeros. No stateful op
  // runs, so the Session is as it was. Throws if no inputs of these shapes could run.
  void WarmUp(const std::vector<std::vector<int64_t>>& shapes,
              const RunOptions& options = {}) const;

  // The graph that a Run would execute for inputs of these types and shapes, after every pass.
  // It plans as that Run would, and runs nothing. It is for people, and its wording may change.
  std::string Explain(std::span<const Tensor> inputs, PlanFormat format = PlanFormat::kText) const;

 private:
  friend class Session;
  friend struct internal::CallableAccess;
  explicit Callable(std::shared_ptr<internal::Endpoint> endpoint);

  std::shared_ptr<internal::Endpoint> endpoint_;
};

// A loaded model, with its variables and tables. Copies refer to the same Session. Thread-safe.
class RUNNEL_API Session {
 public:
  using Feeds = std::vector<std::pair<std::string, Tensor>>;

  // Loads a GraphDef file, binary or text, or a SavedModel folder.
  static Session Load(const std::filesystem::path& path, const SessionOptions& options = {});

  // Loads a GraphDef, binary or text, from memory. Keeps no reference to `bytes`.
  static Session FromGraphDef(std::string_view bytes, const SessionOptions& options = {});

  // Loads a SavedModel from memory. Each file goes by its path within the model's folder, such as
  // "variables/variables.index". The Session keeps the bytes, so move them in.
  static Session FromFiles(std::map<std::string, std::string> files,
                           const SessionOptions& options = {});

  // Returns the fetches in order. Names are as in CallSpec.
  std::vector<Tensor> Run(const Feeds& feeds, const std::vector<std::string>& fetches = {},
                          const std::vector<std::string>& targets = {},
                          const RunOptions& options = {}) const;

  Callable Prepare(const CallSpec& spec) const;

  // The signature of Runs that name none; for a model without any, its placeholders and likely
  // outputs. Throws if the model has several and none is the default.
  Signature signature() const;

  // The type and the declared shape of a tensor, by any name that a Run accepts.
  TensorInfo Describe(std::string_view name) const;

  // Also works out the shapes of outputs that the file leaves unsaid, which takes about as long as
  // a first Run.
  ModelInfo Inspect() const;

  // The same from the graph alone, for a model that may not load: no variable is restored, and no
  // initializer runs.
  static ModelInfo InspectFile(const std::filesystem::path& path,
                               const SessionOptions& options = {});

  // Writes the variables to `folder` in TensorFlow's format: as a SavedModel if one was loaded, and
  // else as a checkpoint. A crash or a full disk leaves the folder's earlier save whole.
  void Save(const std::filesystem::path& folder) const;

  // Reads the variables from a folder that Save() or TensorFlow wrote, or from a checkpoint's
  // prefix.
  void Restore(const std::filesystem::path& path) const;

  Runtime runtime() const;

 private:
  friend struct internal::SessionAccess;

  Session(Runtime runtime, std::shared_ptr<internal::SessionState> state);

  Runtime runtime_;
  std::shared_ptr<internal::SessionState> state_;
};

// The ops that this build runs, sorted.
RUNNEL_API std::vector<std::string> SupportedOps();

// Such as "0.1.0".
RUNNEL_API std::string_view Version();

// The instruction set that the float32 kernels use on this machine: "sse4.2", "avx2", "avx512" or
// "neon".
RUNNEL_API std::string_view InstructionSet();

}  // namespace runnel

#endif  // RUNNEL_RUNNEL_H_
