#include "bindings/c/session.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <utility>

#include "absl/strings/numbers.h"
#include "bindings/c/graph.h"
#include "bindings/c/tensor.h"
#include "core/cpu.h"
#include "core/mapped_file.h"
#include "proto/config.pb.h"
#include "runtime/endpoint.h"
#include "runtime/import/file_format.h"
#include "runtime/import/message_parser.h"
#include "runtime/import/meta_graph.h"

using namespace runnel;            // NOLINT(google-build-using-namespace)
using namespace runnel::internal;  // NOLINT(google-build-using-namespace)
using capi::Report;

namespace {

// The count in a ConfigProto, or else in the environment, or else 0.
int ThreadCount(int configured, const char* variable) {
  const char* const text = std::getenv(variable);
  int count = configured;
  if (count == 0 && text != nullptr && !absl::SimpleAtoi(text, &count)) return 0;
  return count;
}

// One pool does the work of both of TensorFlow's. It lives for as long as any session uses it.
std::shared_ptr<RuntimeState> SharedRuntime(const TF_SessionOptions& options) {
  const int within = ThreadCount(options.intra_op_threads, "TF_NUM_INTRAOP_THREADS");
  const int between = ThreadCount(options.inter_op_threads, "TF_NUM_INTEROP_THREADS");
  const int threads = within > 0 ? std::min(std::max(within, between), UsableCpus()) : UsableCpus();
  struct Runtimes {
    std::mutex mutex;
    std::map<int, std::weak_ptr<RuntimeState>> by_threads;
  };
  static auto* const runtimes = new Runtimes;
  const std::lock_guard lock(runtimes->mutex);
  std::weak_ptr<RuntimeState>& known = runtimes->by_threads[threads];
  std::shared_ptr<RuntimeState> runtime = known.lock();
  if (runtime == nullptr)
    known = runtime = std::make_shared<RuntimeState>(RuntimeOptions{.threads = threads});
  return runtime;
}

// With the timeout of `bytes`, which is a RunOptions message or null, or else the session's.
RunOptions OptionsFrom(const TF_Buffer* bytes, int64_t session_timeout_ms) {
  proto::RunOptions asked;
  if (bytes != nullptr) capi::Parse(bytes->data, bytes->length, asked);
  const int64_t timeout = asked.timeout_in_ms() > 0 ? asked.timeout_in_ms() : session_timeout_ms;
  if (timeout <= 0) return {};
  return {.timeout = std::chrono::milliseconds(std::min<int64_t>(timeout, INT32_MAX))};
}

}  // namespace

struct TF_Session {
  TF_Session(TF_Graph& source, const TF_SessionOptions* options, Model model,
             const TF_Buffer* run_options = nullptr)
      : graph(source.shared_from_this()),
        timeout_ms(options != nullptr ? options->timeout_ms : 0),
        state(capi::OpenSession(std::move(model), options, OptionsFrom(run_options, timeout_ms))) {}

  // For the graph as it is now.
  std::shared_ptr<SessionState> Current() {
    const std::lock_guard lock(mutex);
    if (closed) Throw(absl::CancelledError("the session is closed"));
    if (const size_t size = graph->size(); size != operations) {
      Model model = graph->model();
      // Through this API, TensorFlow does not hold a feed to its placeholder's shape.
      for (ModelNode& node : model.nodes) {
        if (node.op.starts_with("Placeholder")) node.attrs.Set("shape", PartialShape());
      }
      state = Unwrap(state->WithModel(std::move(model)));
      operations = size;
    }
    return state;
  }

  const std::shared_ptr<capi::Graph> graph;
  const int64_t timeout_ms;
  std::atomic<bool> closed = false;
  std::mutex mutex;
  std::shared_ptr<SessionState> state;
  size_t operations = 0;  // Of the graph, when `state` was made.
};

std::shared_ptr<SessionState> capi::OpenSession(Model model, const TF_SessionOptions* options,
                                                const RunOptions& startup) {
  const TF_SessionOptions chosen = options != nullptr ? *options : TF_SessionOptions();
  if (!chosen.target.empty())
    Throw(Unsupported("there are no remote sessions, so the target must be empty"));
  return Unwrap(SessionState::Open(std::move(model), SharedRuntime(chosen),
                                   {.startup = startup, .precision = chosen.precision}));
}

TF_SessionOptions* TF_NewSessionOptions() { return new TF_SessionOptions; }
void TF_DeleteSessionOptions(TF_SessionOptions* options) { delete options; }
void TF_SetTarget(TF_SessionOptions* options, const char* target) { options->target = target; }

void TF_SetConfig(TF_SessionOptions* options, const void* bytes, size_t length, TF_Status* status) {
  Report(status, [&] {
    proto::ConfigProto config;
    capi::Parse(bytes, length, config);
    options->intra_op_threads = config.intra_op_parallelism_threads();
    options->inter_op_threads = config.inter_op_parallelism_threads();
    options->timeout_ms = config.operation_timeout_in_ms();
  });
}

void TF_RunnelSetPrecision(TF_SessionOptions* options, int precision, TF_Status* status) {
  static_assert(TF_RUNNEL_EXACT == static_cast<int>(Precision::kExact) &&
                TF_RUNNEL_FLOAT32 == static_cast<int>(Precision::kFloat32) &&
                TF_RUNNEL_BFLOAT16 == static_cast<int>(Precision::kBFloat16) &&
                TF_RUNNEL_INT8 == static_cast<int>(Precision::kInt8));
  Report(status, [&] {
    if (precision < TF_RUNNEL_EXACT || precision > TF_RUNNEL_INT8)
      Throw(Invalid("there is no precision ", precision, "; give a TF_RunnelPrecision"));
    options->precision = static_cast<Precision>(precision);
  });
}

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status) {
  return Report(status, [&] { return new TF_Session(*graph, options, {}); });
}

TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options,
                                         const TF_Buffer* run_options, const char* folder,
                                         const char* const* tags, int tag_count, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status) {
  return Report(status, [&] {
    if (graph->size() > 0) Throw(Invalid("the graph to load into is not empty"));
    const std::vector<std::string> wanted(tags, tags + std::max(tag_count, 0));
    Model model = Unwrap(ReadModel(folder, wanted));
    if (model.saved_model.empty())
      Throw(Failure(absl::StatusCode::kNotFound, folder, " is not a SavedModel"));

    const auto file = Unwrap(MappedFile::Open(model.saved_model));
    google::protobuf::Arena arena;
    auto& saved = *google::protobuf::Arena::Create<proto::SavedModel>(&arena);
    Unwrap(ParseMessage({folder, file->bytes(), file.get()},
                        Unwrap(IdentifyFormat(file->bytes(), folder)).text, saved));
    const proto::MetaGraphDef& meta = *Unwrap(SelectGraph(saved, wanted));

    auto session = std::make_unique<TF_Session>(*graph, options, std::move(model), run_options);
    graph->Add(meta.graph_def(), false);
    if (meta_graph_def != nullptr) capi::Serialize(meta, meta_graph_def);
    return session.release();
  });
}

void TF_CloseSession(TF_Session* session, TF_Status* status) {
  Report(status, [&] {
    const std::lock_guard lock(session->mutex);
    session->closed = true;
    session->state = nullptr;
  });
}

void TF_DeleteSession(TF_Session* session, TF_Status* status) {
  Report(status, [&] { delete session; });
}

void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* feeds,
                   TF_Tensor* const* values, int feed_count, const TF_Output* fetches,
                   TF_Tensor** results, int fetch_count, const TF_Operation* const* targets,
                   int target_count, TF_Buffer* /*run_metadata*/, TF_Status* status) {
  std::fill_n(results, fetch_count, nullptr);
  Report(status, [&] {
    CallSpec spec;
    std::vector<Tensor> inputs;
    for (int i = 0; i < feed_count; ++i) {
      spec.feeds.push_back(capi::NameOf(feeds[i]));
      inputs.push_back(capi::ToTensor(values[i]));
    }
    for (int i = 0; i < fetch_count; ++i) spec.fetches.push_back(capi::NameOf(fetches[i]));
    for (int i = 0; i < target_count; ++i) {
      if (targets[i] == nullptr) Throw(Invalid("a target is null; is its name in the graph?"));
      spec.targets.push_back(targets[i]->def.name());
    }
    if (spec.fetches.empty() && spec.targets.empty())
      Throw(Invalid("there is nothing to fetch or to run"));

    RunOptions options = OptionsFrom(run_options, session->timeout_ms);
    options.cancel = &session->closed;
    const std::shared_ptr<SessionState> state = session->Current();
    std::vector<Tensor> outputs;
    Unwrap(Unwrap(state->EndpointFor(spec))->Run(inputs, outputs, options));

    std::vector<std::unique_ptr<TF_Tensor>> made;
    made.reserve(outputs.size());
    for (Tensor& output : outputs)
      made.push_back(std::make_unique<TF_Tensor>(capi::FromTensor(std::move(output))));
    for (int i = 0; i < fetch_count; ++i) results[i] = made[i].release();
  });
}
