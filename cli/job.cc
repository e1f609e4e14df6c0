#include "cli/job.h"

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "cli/inputs.h"
#include "tensor_io/difference.h"
#include "tensor_io/files.h"
#include "tensor_io/refusal.h"
#include "tensor_io/summary.h"
#include "tensor_io/tensor_file.h"

namespace runnel::cli {

std::string Printable(std::string text) {
  std::ranges::replace_if(text, [](char c) { return absl::ascii_iscntrl(c) && c != '\n'; }, '?');
  return text;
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

Job::Job(const Flags& flags, Session session)
    : flags_(flags), session_(std::move(session)), ranking_(flags), options_(OptionsOf(flags)) {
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
  const Fetch fetch = ParseFetch(word);
  for (const Output& output : outputs_) {
    if (io::SamePlace(output.file, fetch.file))
      io::Refuse("two fetches would be written to ", fetch.file);
  }
  outputs_.push_back(
      {fetch.name.empty() ? OnlyName(session_.signature().outputs, "output", word) : fetch.name,
       fetch.file});
}

void Job::AddExpectation(const std::string& word) {
  auto [name, file] = NameAndValue(word);
  if (name.empty()) name = OnlyName(session_.signature().outputs, "output", word);
  outputs_.push_back(
      {.name = name,
       .expected_file = file,
       .expected = io::TensorsFromWord(file, {session_.Describe(name)}, flags_.reading)[0]});
}

Session::Feeds Job::InventFeeds() {
  Session::Feeds invented = InventedFeeds(flags_, session_);
  for (const auto& [name, tensor] : invented) {
    input_names_.push_back(name);
    inputs_.push_back(tensor);
  }
  return invented;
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
    const std::string& name = outputs_[i].name;
    if (ranking_.Covers(outputs[i].dtype())) {
      std::cout << Printable(name + ":\n" + io::TopText(ranking_.Top(name, outputs[i])));
    } else {
      std::cout << Printable(name) << ": " << io::Summary(outputs[i]) << '\n';
    }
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
