// runnel._native: the C++ API, nearly as it is. runnel/_native.pyi describes it, and the Python
// files beside that give it its public form.
//
// Nothing here runs Python code. A daemon thread that did could be ended in the middle of it, and
// unwinding nanobind's frames would abort the process.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bindings/python/arrays.h"
#include "bindings/python/unlocked.h"
#include "runnel/profile.h"
#include "runnel/runnel.h"

namespace runnel::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;  // NOLINT(google-build-using-namespace)
using Names = std::vector<std::string>;

std::string Bytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// A model's names, and so messages and profiles, may hold any bytes.
nb::object Text(std::string_view text) {
  return nb::steal(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

// Returns `action()`, which runs without the GIL and cannot be interrupted.
template <class Action>
auto Blocking(Action action) {
  std::optional<decltype(action())> result;
  Unlocked([&](const std::atomic<bool>*) { result = action(); });
  return *std::move(result);
}

std::optional<std::chrono::nanoseconds> Timeout(std::optional<double> seconds) {
  constexpr double kNever = 1e9;  // Less still fits a count of nanoseconds.
  if (!seconds || *seconds >= kNever) return std::nullopt;
  if (!(*seconds >= 0)) throw nb::value_error("a timeout is a number of seconds, from 0 up");
  return std::chrono::nanoseconds(static_cast<int64_t>(*seconds * 1e9));
}

class Call {
 public:
  Call(const Session& session, const CallSpec& spec, std::vector<DType> dtypes)
      : callable_(Blocking([&] { return session.Prepare(spec); })), dtypes_(std::move(dtypes)) {}

  // A list of arrays, or None with nothing run if a value has to be converted first.
  nb::object Run(const nb::tuple& values, std::optional<double> timeout, Profile* profile) const {
    if (values.size() != dtypes_.size()) {
      throw Error(ErrorCode::kInvalidArgument, "the call takes " + std::to_string(dtypes_.size()) +
                                                   " inputs, not " + std::to_string(values.size()));
    }
    struct {
      const Callable& callable;
      RunOptions options;
      std::vector<Tensor> inputs = {};
      std::vector<Tensor> outputs = {};
    } run{callable_, {.timeout = Timeout(timeout), .profile = profile}};
    run.inputs.reserve(dtypes_.size());
    for (size_t i = 0; i < dtypes_.size(); ++i) {
      std::optional<Tensor> input = ViewArray(values[i], dtypes_[i]);
      if (!input) return nb::none();
      run.inputs.push_back(*std::move(input));
    }
    Unlocked([&run](const std::atomic<bool>* interrupted) {
      run.options.cancel = interrupted;
      run.callable.Run(run.inputs, run.outputs, run.options);
    });
    nb::list arrays;
    for (Tensor& output : run.outputs) arrays.append(ToArray(std::move(output)));
    return arrays;
  }

 private:
  Callable callable_;
  std::vector<DType> dtypes_;
};

nb::tuple Describe(const TensorInfo& info) {
  return nb::make_tuple(Text(info.name), Text(info.tensor), static_cast<int>(info.dtype),
                        info.shape);
}

nb::tuple Describe(const Signature& signature) {
  nb::list inputs;
  nb::list outputs;
  for (const TensorInfo& input : signature.inputs) inputs.append(Describe(input));
  for (const TensorInfo& output : signature.outputs) outputs.append(Describe(output));
  return nb::make_tuple(Text(signature.name), inputs, outputs);
}

void Translate(const std::exception_ptr& thrown, void* type) try {
  std::rethrow_exception(thrown);
} catch (const Error& error) {
  PyErr_SetObject(static_cast<PyObject*>(type),
                  nb::make_tuple(Text(error.what()), static_cast<int>(error.code())).ptr());
}

void BindRuntime(nb::module_& module) {
  nb::class_<Runtime>(module, "Runtime")
      .def("__init__",
           [](Runtime* self, int threads, size_t memory_limit, int reclaim) {
             new (self) Runtime({.threads = threads,
                                 .memory_limit = memory_limit,
                                 .reclaim = static_cast<Reclaim>(reclaim)});
           })
      .def("threads", &Runtime::threads)
      .def("trim", &Runtime::Trim)
      .def("memory", [](const Runtime& runtime) {
        const auto [in_use, cached, peak, returned] = runtime.memory();
        return nb::make_tuple(in_use, cached, peak, returned);
      });
}

void BindProfile(nb::module_& module) {
  nb::class_<Profile>(module, "Profile")
      .def(nb::init<>())
      .def("table", [](const Profile& profile) { return Text(profile.Table()); })
      .def("chrome_trace", [](const Profile& profile) { return Text(profile.ChromeTrace()); })
      .def("steps", [](const Profile& profile) {
        nb::list steps;
        for (const StepProfile& step : profile.Steps()) {
          steps.append(nb::make_tuple(Text(step.name), Text(step.op), step.shapes, step.calls,
                                      step.seconds, step.flops, DTypeName(step.precision)));
        }
        return steps;
      });
}

Session Open(const nb::bytes& source, bool is_path, const Runtime& runtime, const Names& tags,
             const std::string& signature, int precision, bool optimize,
             std::optional<bool> one_dnn, bool copy_weights, std::optional<double> timeout) {
  SessionOptions options{.runtime = runtime,
                         .tags = tags,
                         .signature = signature,
                         .optimize = optimize,
                         .one_dnn = one_dnn,
                         .startup = {.timeout = Timeout(timeout)},
                         .precision = static_cast<Precision>(precision),
                         .copy_weights = copy_weights};
  const std::string_view bytes(source.c_str(), source.size());
  std::optional<Session> session;
  Unlocked([&](const std::atomic<bool>* interrupted) {
    options.startup.cancel = interrupted;
    session = is_path ? Session::Load(bytes, options) : Session::FromGraphDef(bytes, options);
  });
  return *std::move(session);  // NOLINT(bugprone-unchecked-optional-access)
}

template <void (Session::*kMethod)(const std::filesystem::path&) const>
void WithPath(const Session& session, const nb::bytes& path) {
  Unlocked([&, own = Bytes(path)](const std::atomic<bool>*) { (session.*kMethod)(own); });
}

void BindSession(nb::module_& module) {
  module.def("open", Open, "source"_a, "is_path"_a, "runtime"_a, "tags"_a, "signature"_a,
             "precision"_a, "optimize"_a, "one_dnn"_a.none(), "copy_weights"_a, "timeout"_a.none());
  nb::class_<Call>(module, "Call")
      .def("run", &Call::Run, "inputs"_a, "timeout"_a.none(), "profile"_a.none());
  nb::class_<Session>(module, "Session")
      .def("save", WithPath<&Session::Save>)
      .def("restore", WithPath<&Session::Restore>)
      .def("signature", [](const Session& session) { return Describe(session.signature()); })
      .def("describe", [](const Session& session,
                          std::string_view name) { return Describe(session.Describe(name)); })
      .def("signatures",
           [](const Session& session) {
             const ModelInfo info = Blocking([&] { return session.Inspect(); });
             nb::list all;
             for (const Signature& signature : info.signatures) all.append(Describe(signature));
             for (const Signature& function : info.functions) all.append(Describe(function));
             return all;
           })
      .def("prepare", [](const Session& session, const Names& feeds, const std::vector<int>& dtypes,
                         const Names& fetches, const Names& targets, const std::string& signature) {
        std::vector<DType> types(feeds.size());
        for (size_t i = 0; i < types.size(); ++i) types[i] = static_cast<DType>(dtypes.at(i));
        return Call(session, {feeds, fetches, targets, signature}, std::move(types));
      });
}

}  // namespace
}  // namespace runnel::python

NB_MODULE(_native, module) {
  using namespace runnel;          // NOLINT(google-build-using-namespace)
  using namespace runnel::python;  // NOLINT(google-build-using-namespace)
  // A program may well end with a Session alive, and the library never prints.
  nb::set_leak_warnings(false);
  nb::object error = nb::module_::import_("runnel._errors").attr("Error");
  nb::register_exception_translator(Translate, error.release().ptr());
  ImportNumPy();
  ImportSignals();
  BindRuntime(module);
  BindProfile(module);
  BindSession(module);
  module.def("version", Version);
  module.def("instruction_set", InstructionSet);
  module.def("supported_ops", SupportedOps);
  module.def("dtype_name", [](int dtype) { return DTypeName(static_cast<DType>(dtype)); });
}
