#include "tensor_io/tensor_file.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "tensor_io/csv.h"
#include "tensor_io/elements.h"
#include "tensor_io/files.h"
#include "tensor_io/image_reader.h"
#include "tensor_io/json.h"
#include "tensor_io/npy.h"
#include "tensor_io/npz.h"
#include "tensor_io/refusal.h"
#include "tensor_io/text.h"

namespace runnel::io {
namespace {

namespace fs = std::filesystem;

using Inputs = std::vector<TensorInfo>;

// Text and images have no type of their own.
Inputs WithTypes(Inputs inputs) {
  for (TensorInfo& input : inputs) {
    if (input.dtype == DType::kInvalid) input.dtype = DType::kFloat32;
  }
  return inputs;
}

const TensorInfo& Only(const Inputs& inputs) {
  if (inputs.size() == 1) return inputs[0];
  const auto name = [](std::string* text, const TensorInfo& input) { *text += input.name; };
  Refuse("it is one value, but the model needs ", inputs.size(), " inputs (",
         absl::StrJoin(inputs, ", ", name), "); say which is meant, with NAME= before it");
}

bool LooksLikeJson(std::string_view text) {
  return absl::StripLeadingAsciiWhitespace(text).find_first_of("[{") == 0;
}

Tensor Typed(const Tensor& tensor, const TensorInfo& input) {
  return input.dtype == DType::kInvalid ? tensor : Convert(tensor, input.dtype);
}

std::vector<Tensor> ReadArrays(const NpzArchive& archive, const Inputs& inputs) {
  const std::vector<std::string> names = archive.Names();
  if (names.size() == 1 && inputs.size() == 1) return {Typed(archive.Read(names[0]), inputs[0])};
  std::vector<Tensor> arrays;
  for (const TensorInfo& input : inputs) {
    if (std::ranges::count(names, input.name) == 0)
      Refuse("no array is called \"", input.name, "\"; there are ", absl::StrJoin(names, ", "));
    arrays.push_back(Typed(archive.Read(input.name), input));
  }
  return arrays;
}

// With as many dimensions of size 1 as `input` has.
Tensor OneString(const std::string& text, const TensorInfo& input) {
  return Tensor::Copy<std::string>(std::vector<int64_t>(input.shape ? input.shape->size() : 0, 1),
                                   {&text, 1});
}

// A batch of one, unless `input` is [height, width, channels].
Tensor OneImage(const std::string& bytes, TensorInfo input, const ReadOptions& options) {
  if (input.dtype == DType::kString) return OneString(bytes, input);
  constexpr int64_t kMaxChannels = 4;
  const bool single = input.shape && (input.shape->size() < 2 ||
                                      (input.shape->size() == 3 && input.shape->back() > 0 &&
                                       input.shape->back() <= kMaxChannels));
  if (input.shape && !single) input.shape->erase(input.shape->begin());
  const Tensor image = ImageReader(input, options).Read(bytes);
  std::vector<int64_t> shape(image.shape().begin(), image.shape().end());
  if (!single) shape.insert(shape.begin(), 1);
  Tensor batch = Tensor::Borrow(image.dtype(), shape, image.data(), image.bytes());
  batch.mutable_data();  // Copies the elements.
  return batch;
}

std::vector<Tensor> Decode(const std::string& bytes, const std::string& extension,
                           const Inputs& inputs, const ReadOptions& options) {
  if (bytes.empty()) Refuse("the file is empty");
  RefuseWrapped(bytes);
  if (NpzArchive::Recognizes(bytes)) return ReadArrays(NpzArchive(bytes), inputs);
  if (bytes.starts_with(kNpyMagic) || extension == ".npy")
    return {Typed(DecodeNpy(bytes), Only(inputs))};
  const Inputs typed = WithTypes(inputs);
  if (IsImage(bytes)) return {OneImage(bytes, Only(typed), options)};
  const std::string text = DecodeText(bytes, options.encoding);
  if (text.find('\0') != std::string::npos) {
    Refuse(
        "the file is not .npy, .npz, JSON, an image or delimited text in UTF-8; give its "
        "--encoding, or to feed its bytes as one string, put @ before its name");
  }
  return IsJson(text, extension, typed) ? DecodeJson(text, typed)
                                        : DecodeCsv(text, extension, typed, options);
}

}  // namespace

bool HasTensorExtension(const fs::path& path) {
  constexpr std::string_view kExtensions[] = {".npy", ".npz",  ".csv",  ".tsv",
                                              ".txt", ".json", ".jsonl"};
  return std::ranges::count(kExtensions, Extension(path)) > 0;
}

bool IsJson(std::string_view head, std::string_view extension, const Inputs& inputs) {
  // A line of text may well start with a bracket.
  const bool table = extension == ".csv" || extension == ".tsv" ||
                     (extension == ".txt" && inputs[0].dtype == DType::kString);
  return extension == ".json" || (LooksLikeJson(head) && !table);
}

void RefuseWrapped(std::string_view head) {
  if (head.starts_with("\x1F\x8B")) Refuse("the file is compressed with gzip; unpack it first");
  if (head.starts_with("version https://git-lfs"))
    Refuse("the file is a Git LFS pointer; run \"git lfs pull\"");
}

std::vector<Tensor> ReadTensors(const fs::path& path, const Inputs& inputs,
                                const ReadOptions& options) {
  const std::string name = DisplayName(path);
  ReadOptions of_file = options;
  of_file.note = [&](const std::string& note) { options.note(absl::StrCat(name, ": ", note)); };
  return Within(name, [&] { return Decode(ReadFile(path), Extension(path), inputs, of_file); });
}

std::vector<Tensor> TensorsFromWord(const std::string& word, const Inputs& inputs,
                                    const ReadOptions& options) {
  if (word.starts_with('@')) {
    const std::string path = word.substr(1);
    return {
        Within(path, [&] { return Typed(OneString(ReadFile(path), Only(inputs)), inputs[0]); })};
  }
  if (std::error_code ignored; word == kStandardInput || fs::exists(word, ignored))
    return ReadTensors(word, inputs, options);
  if (LooksLikeJson(word) || word.starts_with('"')) return DecodeJson(word, WithTypes(inputs));
  if (HasTensorExtension(word)) return ReadTensors(word, inputs, options);
  TensorInfo input = Within(word, [&] { return Only(WithTypes(inputs)); });
  if (input.dtype == DType::kString) return {OneString(word, input)};
  if (!ParseNumber(absl::StripAsciiWhitespace(word.substr(0, word.find(','))))) {
    Refuse("\"", word, "\" is neither a file nor numbers");
  }
  // Where the rank is open, one number is a scalar and several are a vector.
  if (!input.shape) input.shape.emplace(word.find(',') == std::string::npos ? 0 : 1, -1);
  return DecodeCsv(word, ".csv", {input});
}

std::string EncodeTensor(const fs::path& path, const Tensor& tensor) {
  const std::string extension = Extension(path);
  if (extension == ".csv" || extension == ".txt") return EncodeCsv(tensor, ',');
  if (extension == ".tsv") return EncodeCsv(tensor, '\t');
  if (extension == ".json") return EncodeJson(tensor);
  if (extension == ".npz" || extension == ".jsonl")
    Refuse("cannot write ", path.string(), "; use .npy, .csv, .tsv or .json");
  return EncodeNpy(tensor);
}

}  // namespace runnel::io
