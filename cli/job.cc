#include "cli/job.h"

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <map>
#include <random>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "tensor_io/difference.h"
#include "tensor_io/elements.h"
#include "tensor_io/files.h"
#include "tensor_io/npz.h"
#include "tensor_io/refusal.h"
#include "tensor_io/tensor_file.h"

namespace runnel::cli {
namespace {

std::string OnlyName(const std::vector<TensorInfo>& tensors, std::string_view kind,
                     std::string_view word) {
  if (tensors.size() == 1) return tensors[0].name;
  const auto name = [](std::string* text, const TensorInfo& tensor) { *text += tensor.name; };
  io::Refuse("the model has ", tensors.size(), " ", kind, "s (", absl::StrJoin(tensors, ", ", name),
             "); say which is meant, as in NAME=", word);
}

// Floats are in [0, 1). Everything else is zero or empty, which is valid as an index.
Tensor Invent(const TensorInfo& input) {
  if (!input.shape)
    io::Refuse("the shape of input \"", input.name, "\" is unknown; give it with --feed");
  std::vector<int64_t> shape = *input.shape;
  std::ranges::replace(shape, -1, 1);
  Tensor tensor(input.dtype, shape);
  std::minstd_rand random;
  for (size_t i = 0; io::IsFloating(input.dtype) && i < tensor.size(); ++i) {
    io::SetNumber(tensor, i, std::uniform_real_distribution<float>()(random));
  }
  return tensor;
}

}  // namespace

std::string Printable(std::string text) {
  std::ranges::replace_if(text, [](char c) { return absl::ascii_iscntrl(c) && c != '\n'; }, '?');
  return text;
}

std::pair<std::string, std::string> NameAndValue(const std::string& word) {
  const size_t equals = word.find('=');
  if (std::error_code ignored;
      equals == std::string::npos || std::filesystem::exists(word, ignored)) {
    return {"", word};
  }
  return {word.substr(0, equals), word.substr(equals + 1)};
}

Session LoadSession(const Flags& flags) { return LoadSession(flags, Runtime(flags.runtime)); }

Session LoadSession(const Flags& flags, const Runtime& runtime) {
  Session session =
      Session::Load(flags.model, {.runtime = runtime,
                                  .tags = flags.tags,
                                  .signature = flags.signature,
                                  .optimize = !flags.no_optimize,
                                  .one_dnn = flags.one_dnn,
                                  .startup = OptionsOf(flags),
                                  .precision = flags.precision.value_or(Precision::kFloat32)});
  for (const std::string& node : flags.inits)
    session.Run(ReadFeeds(flags, session), {}, {node}, OptionsOf(flags));
  if (!flags.restore.empty()) session.Restore(flags.restore);
  return session;
}

RunOptions OptionsOf(const Flags& flags) {
  if (flags.timeout_seconds == 0) return {};
  return {.timeout = std::chrono::duration_cast<std::chrono::nanoseconds>(
              std::chrono::duration<double>(flags.timeout_seconds))};
}

Session::Feeds ReadFeeds(const Flags& flags, const Session& session) {
  if (flags.read_feeds) return *flags.read_feeds;
  Session::Feeds& feeds = flags.read_feeds.emplace();
  const auto add = [&](const std::string& name, const std::string& value) {
    const TensorInfo input = session.Describe(name);
    feeds.emplace_back(name, io::Within(absl::StrCat("feed \"", name, "\""),
                                        [&] { return io::TensorFromWord(value, input); }));
  };
  for (const std::string& word : flags.feeds) {
    if (const auto [name, value] = NameAndValue(word); !name.empty()) {
      add(name, value);
    } else if (const auto inputs = session.signature().inputs;
               inputs.size() == 1 || !word.ends_with(".npz")) {
      add(OnlyName(inputs, "input", word), word);
    } else {
      const auto list_arrays = [&word] { return io::NpzArchive(io::ReadFile(word)).Names(); };
      for (const std::string& array : io::Within(word, list_arrays)) add(array, word);
    }
  }
  return feeds;
}

Session::Feeds InventedFeeds(const Session& session) {
  Session::Feeds feeds;
  for (const TensorInfo& input : session.signature().inputs)
    feeds.emplace_back(input.name, Invent(input));
  return feeds;
}

void AddData(const Flags& flags, batch::Task& task, const std::vector<std::string>& fetches,
             const std::vector<std::string>& targets) {
  if (flags.data.empty()) io::Refuse("give the samples with --data");
  std::string unnamed;
  for (const std::string& word : flags.data) {
    const auto [name, file] = NameAndValue(word);
    if (!name.empty()) {
      task.data.Add(file, {task.session.Describe(name)});
    } else if (!std::exchange(unnamed, file).empty()) {
      io::Refuse("say which input ", file, " is for, as in NAME=", file);
    }
  }
  if (unnamed.empty()) return;
  const std::vector<TensorInfo> missing = task.Missing(fetches, targets);
  if (missing.empty()) io::Refuse("no input is left for ", unnamed);
  task.data.Add(unnamed, missing);
}

Job::Job(const Flags& flags, Session session)
    : flags_(flags), session_(std::move(session)), options_(OptionsOf(flags)) {
  for (auto& [name, tensor] : ReadFeeds(flags, session_)) {
    input_names_.push_back(std::move(name));
    inputs_.push_back(std::move(tensor));
  }
  for (const std::string& word : flags.fetches) AddFetch(word);
  for (const std::string& word : flags.expectations) AddExpectation(word);
  if (outputs_.empty() && flags.targets.empty()) {
    for (const TensorInfo& output : session_.signature().outputs) outputs_.push_back({output.name});
  }
}

void Job::AddFetch(const std::string& word) {
  if (const size_t equals = word.find('='); equals != std::string::npos) {
    outputs_.push_back({word.substr(0, equals), word.substr(equals + 1)});
  } else if (io::HasTensorExtension(word)) {
    outputs_.push_back({OnlyName(session_.signature().outputs, "output", word), word});
  } else {
    outputs_.push_back({word});
  }
  const std::string& file = outputs_.back().file;
  if (!file.empty() && std::ranges::count(outputs_, file, &Output::file) > 1) {
    io::Refuse("two fetches would be written to ", file);
  }
}

void Job::AddExpectation(const std::string& word) {
  auto [name, file] = NameAndValue(word);
  if (name.empty()) name = OnlyName(session_.signature().outputs, "output", word);
  outputs_.push_back({.name = name,
                      .expected_file = file,
                      .expected = io::TensorFromWord(file, session_.Describe(name))});
}

void Job::InventFeeds() {
  if (!inputs_.empty()) return;
  for (auto& [name, tensor] : InventedFeeds(session_)) {
    input_names_.push_back(std::move(name));
    inputs_.push_back(std::move(tensor));
  }
}

Callable Job::Prepare() const {
  CallSpec spec{.feeds = input_names_, .targets = flags_.targets};
  for (const Output& output : outputs_) spec.fetches.push_back(output.name);
  return session_.Prepare(spec);
}

RunOptions Job::Recording() {
  RunOptions options = options_;
  if (flags_.profile || !flags_.trace.empty()) options.profile = &profile_;
  return options;
}

void Job::Print(const std::vector<Tensor>& outputs) const {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (!outputs_[i].file.empty() || !outputs_[i].expected_file.empty()) continue;
    std::cout << Printable(outputs_[i].name) << ": " << io::Summary(outputs[i]) << '\n';
  }
}

void Job::Finish(const std::vector<Tensor>& outputs) const {
  std::map<std::filesystem::path, std::string> files;
  std::vector<std::string> mismatches;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Output& output = outputs_[i];
    if (!output.file.empty()) files[output.file] = io::EncodeTensor(output.file, outputs[i]);
    if (output.expected_file.empty()) continue;
    if (const auto difference =
            io::Difference(outputs[i], output.expected, flags_.rtol, flags_.atol)) {
      mismatches.push_back(absl::StrCat("\"", output.name, "\" does not match ",
                                        output.expected_file, ": ", *difference));
    } else if (!flags_.json) {
      std::cout << Printable(output.name) << " matches " << output.expected_file << '\n';
    }
  }
  if (!flags_.trace.empty()) files[flags_.trace] = profile_.ChromeTrace();
  io::WriteFiles(files);
  if (!flags_.save.empty()) session_.Save(flags_.save);
  if (flags_.profile) (flags_.json ? std::cerr : std::cout) << Printable(profile_.Table());
  if (!mismatches.empty()) io::Refuse(absl::StrJoin(mismatches, "\n"));
}

}  // namespace runnel::cli
