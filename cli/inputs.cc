#include "cli/inputs.h"

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <random>
#include <tuple>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tensor_io/elements.h"
#include "tensor_io/files.h"
#include "tensor_io/npz.h"
#include "tensor_io/refusal.h"
#include "tensor_io/tensor_file.h"

namespace runnel::cli {
namespace {

using Inputs = std::vector<TensorInfo>;

// All the samples of a data set, as one batch.
std::vector<Tensor> ReadWhole(const std::string& path, const Inputs& inputs, const Flags& flags) {
  batch::Dataset data;
  data.Add(path, {.inputs = inputs, .options = flags.reading});
  if (data.size() == 0) io::Refuse(path, " has no samples");
  if (data.size() > 1 && !data.batchable())
    io::Refuse("the images in ", path, " may differ in size; use \"runnel score\"");
  std::vector<int64_t> all(data.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<batch::Sample> samples;
  samples.reserve(all.size());
  for (const int64_t sample : all) samples.push_back(data.Read(sample));
  return batch::Stack(samples, all);
}

void Feed(const std::string& word, const Inputs& inputs, const Flags& flags,
          Session::Feeds& feeds) {
  const auto read = [&] {
    std::error_code ignored;
    const bool folder = std::filesystem::is_directory(word, ignored);
    return folder || io::Extension(word) == ".jsonl"
               ? ReadWhole(word, inputs, flags)
               : io::TensorsFromWord(word, inputs, flags.reading);
  };
  const std::vector<Tensor> tensors =
      inputs.size() == 1 ? io::Within(absl::StrCat("feed \"", inputs[0].name, "\""), read) : read();
  for (size_t i = 0; i < inputs.size(); ++i) feeds.emplace_back(inputs[i].name, tensors[i]);
}

// The inputs that the flags' fetches, targets and initializers need, and that `feeds` lack.
Inputs Unfed(const Flags& flags, const Session& session, const Session::Feeds& feeds) {
  const Signature signature = session.signature();
  if (signature.inputs.size() == 1) return signature.inputs;
  std::vector<std::string> fetches;
  bool all = flags.fetches.empty() && flags.expectations.empty() && flags.targets.empty();
  const auto add = [&](const std::string& name) {
    all = all || name.empty();
    if (!name.empty()) fetches.push_back(name);
  };
  for (const std::string& word : flags.fetches) add(ParseFetch(word).name);
  for (const std::string& word : flags.expectations) add(NameAndValue(word).first);
  for (size_t i = 0; all && i < signature.outputs.size(); ++i)
    fetches.push_back(signature.outputs[i].name);
  std::vector<std::string> targets = flags.targets;
  targets.insert(targets.end(), flags.inits.begin(), flags.inits.end());
  batch::Peers alone;
  return batch::Task{.session = session, .peers = alone, .constants = feeds}.Missing(fetches,
                                                                                     targets);
}

// Under the name that the user gave it.
TensorInfo InputCalled(const std::string& name, const Session& session) {
  TensorInfo input = session.Describe(name);
  input.name = name;
  return input;
}

std::vector<int64_t> ParseShape(std::string_view text) {
  std::vector<int64_t> shape;
  for (const std::string_view size :
       absl::StrSplit(text, absl::ByAnyChar(",x[]"), absl::SkipWhitespace())) {
    if (!absl::SimpleAtoi(size, &shape.emplace_back()) || shape.back() < 0)
      io::Refuse("\"", text, "\" is not a shape such as 8,224,224,3");
  }
  return shape;
}

// Floats are in [0, 1). Everything else is zero or empty, which is valid as an index.
Tensor Invent(DType dtype, const std::vector<int64_t>& shape) {
  Tensor tensor(dtype, shape);
  std::minstd_rand random;
  for (size_t i = 0; io::IsFloating(dtype) && i < tensor.size(); ++i)
    io::SetNumber(tensor, i, std::uniform_real_distribution<float>()(random));
  return tensor;
}

}  // namespace

std::pair<std::string, std::string> NameAndValue(const std::string& word) {
  const size_t equals = word.find('=');
  if (std::error_code ignored;
      equals == std::string::npos || std::filesystem::exists(word, ignored)) {
    return {"", word};
  }
  return {word.substr(0, equals), word.substr(equals + 1)};
}

Fetch ParseFetch(const std::string& word) {
  if (const size_t equals = word.find('='); equals != std::string::npos)
    return {word.substr(0, equals), word.substr(equals + 1)};
  return io::HasTensorExtension(word) ? Fetch{.file = word} : Fetch{.name = word};
}

Session::Feeds ReadFeeds(const Flags& flags, const Session& session) {
  if (flags.read_feeds) return *flags.read_feeds;
  Session::Feeds& feeds = flags.read_feeds.emplace();
  std::vector<std::string> unnamed;
  for (const std::string& word : flags.feeds) {
    if (const auto [name, value] = NameAndValue(word); !name.empty()) {
      Feed(value, {InputCalled(name, session)}, flags, feeds);
    } else if (word.ends_with(".npz") && session.signature().inputs.size() != 1) {
      const auto list_arrays = [&word] { return io::NpzArchive(io::ReadFile(word)).Names(); };
      Inputs inputs;
      for (const std::string& array : io::Within(word, list_arrays))
        inputs.push_back(InputCalled(array, session));
      Feed(word, inputs, flags, feeds);
    } else {
      unnamed.push_back(word);
    }
  }
  for (const std::string& word : unnamed) {
    const Inputs inputs = Unfed(flags, session, feeds);
    if (inputs.empty()) io::Refuse("no input is left for ", word);
    Feed(word, inputs, flags, feeds);
  }
  return feeds;
}

Session::Feeds InventedFeeds(const Flags& flags, const Session& session) {
  Session::Feeds feeds;
  std::vector<std::string> shaped;  // By their names in the graph.
  for (const std::string& word : flags.shapes) {
    auto [name, sizes] = NameAndValue(word);
    if (name.empty()) name = OnlyName(session.signature().inputs, "input", word);
    const TensorInfo input = session.Describe(name);
    feeds.emplace_back(name, Invent(input.dtype, ParseShape(sizes)));
    shaped.push_back(input.tensor);
  }
  if (!flags.feeds.empty()) return feeds;
  for (TensorInfo input : session.signature().inputs) {
    if (std::ranges::count(shaped, session.Describe(input.name).tensor) > 0) continue;
    if (!input.shape) {
      io::Refuse("the shape of input \"", input.name,
                 "\" is unknown; give it with --shape or --feed");
    }
    std::ranges::replace(*input.shape, -1, 1);
    feeds.emplace_back(input.name, Invent(input.dtype, *input.shape));
  }
  return feeds;
}

void AddData(const Flags& flags, batch::Task& task, const std::vector<std::string>& fetches,
             const std::vector<std::string>& targets, const std::vector<std::string>& keep) {
  if (flags.data.empty()) io::Refuse("give the samples with --data");
  std::vector<std::pair<std::string, std::string>> files;
  files.reserve(flags.data.size());
  for (const std::string& word : flags.data) files.push_back(NameAndValue(word));
  const auto unnamed =
      std::ranges::stable_partition(files, [](const auto& file) { return !file.first.empty(); });
  if (unnamed.size() > 1)
    io::Refuse("say which input ", unnamed[1].second, " is for, as in NAME=", unnamed[1].second);
  const auto keeper =
      std::ranges::max_element(files, {}, [&](const std::pair<std::string, std::string>& file) {
        const bool images = batch::HoldsImages(file.second);
        return std::tuple(io::Extension(file.second) != ".npy",
                          images == (keep == std::vector{std::string(batch::kImageColumn)}),
                          file.first.empty());
      });
  for (const auto& entry : files) {
    const auto& [name, file] = entry;
    if (file == io::kStandardInput && task.peers.size() > 1)
      io::Refuse("several processes cannot share standard input; save the data to a file");
    batch::Request request{.inputs = name.empty() ? task.Missing(fetches, targets)
                                                  : Inputs{task.session.Describe(name)},
                           .options = flags.reading};
    if (request.inputs.empty()) io::Refuse("no input is left for ", file);
    if (&entry == &*keeper) request.keep = keep;
    task.data.Add(file, request);
  }
  if (!task.data.batchable()) {
    task.loader.batch_size = 1;
    task.loader.cost_budget = 0;
  }
}

std::string OnlyName(const std::vector<TensorInfo>& tensors, std::string_view kind,
                     std::string_view word) {
  if (tensors.size() == 1) return tensors[0].name;
  const auto name = [](std::string* text, const TensorInfo& tensor) { *text += tensor.name; };
  io::Refuse("the model has ", tensors.size(), " ", kind, "s (", absl::StrJoin(tensors, ", ", name),
             "); say which is meant, as in NAME=", word);
}

}  // namespace runnel::cli
