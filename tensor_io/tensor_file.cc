#include "tensor_io/tensor_file.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "tensor_io/csv.h"
#include "tensor_io/elements.h"
#include "tensor_io/files.h"
#include "tensor_io/json.h"
#include "tensor_io/npy.h"
#include "tensor_io/npz.h"
#include "tensor_io/refusal.h"
#include "tensor_io/unicode.h"

namespace runnel::io {
namespace {

namespace fs = std::filesystem;

std::string Extension(const fs::path& path) {
  return absl::AsciiStrToLower(path.extension().string());
}

// Text has no type of its own.
TensorInfo ForText(TensorInfo input) {
  if (input.dtype == DType::kInvalid) input.dtype = DType::kFloat32;
  return input;
}

bool LooksLikeJson(std::string_view text) {
  return absl::StripLeadingAsciiWhitespace(text).find_first_of("[{") == 0;
}

Tensor ReadArray(const NpzArchive& archive, const std::string& name) {
  const std::vector<std::string> names = archive.Names();
  if (names.size() == 1) return archive.Read(names[0]);
  if (std::ranges::count(names, name) == 0) {
    Refuse("no array is called \"", name, "\"; there are ", absl::StrJoin(names, ", "));
  }
  return archive.Read(name);
}

Tensor Decode(std::string_view bytes, const std::string& extension, const TensorInfo& input) {
  if (bytes.empty()) Refuse("the file is empty");
  if (bytes.starts_with("\x1F\x8B")) Refuse("the file is compressed with gzip; unpack it first");
  if (bytes.starts_with("version https://git-lfs")) {
    Refuse("the file is a Git LFS pointer; run \"git lfs pull\"");
  }
  if (NpzArchive::Recognizes(bytes)) return ReadArray(NpzArchive(bytes), input.name);
  if (bytes.starts_with(kNpyMagic) || extension == ".npy") return DecodeNpy(bytes);
  const std::string text = DecodeText(bytes);
  if (text.find('\0') != std::string::npos) {
    Refuse(
        "the file is not .npy, .npz, JSON or delimited text in UTF-8; to feed its bytes as one "
        "string, put @ before its name");
  }
  // A line of text may well start with a bracket.
  const bool lines = input.dtype == DType::kString && extension == ".txt";
  const bool json = extension == ".json" || (LooksLikeJson(text) && !lines && extension != ".csv");
  return json ? DecodeJson(text, ForText(input)) : DecodeCsv(text, extension, ForText(input));
}

// With as many dimensions of size 1 as `input` has.
Tensor OneString(const std::string& text, const TensorInfo& input) {
  return Tensor::Copy<std::string>(std::vector<int64_t>(input.shape ? input.shape->size() : 0, 1),
                                   {&text, 1});
}

Tensor Typed(const Tensor& tensor, const TensorInfo& input) {
  return input.dtype == DType::kInvalid ? tensor : Convert(tensor, input.dtype);
}

}  // namespace

bool HasTensorExtension(const fs::path& path) {
  constexpr std::string_view kExtensions[] = {".npy", ".npz", ".csv", ".tsv", ".txt", ".json"};
  return std::ranges::count(kExtensions, Extension(path)) > 0;
}

Tensor ReadTensor(const fs::path& path, const TensorInfo& input) {
  return Within(path.string(),
                [&] { return Typed(Decode(ReadFile(path), Extension(path), input), input); });
}

Tensor TensorFromWord(const std::string& word, const TensorInfo& input) {
  if (word.starts_with('@')) {
    const std::string path = word.substr(1);
    return Within(path, [&] { return Typed(OneString(ReadFile(path), input), input); });
  }
  if (std::error_code ignored; fs::exists(word, ignored)) return ReadTensor(word, input);
  if (LooksLikeJson(word) || word.starts_with('"')) return DecodeJson(word, ForText(input));
  if (HasTensorExtension(word)) return ReadTensor(word, input);
  if (input.dtype == DType::kString) return OneString(word, input);
  if (!ParseNumber(absl::StripAsciiWhitespace(word.substr(0, word.find(','))))) {
    Refuse("\"", word, "\" is neither a file nor numbers");
  }
  // Where the rank is open, one number is a scalar and several are a vector.
  TensorInfo shaped = ForText(input);
  if (!shaped.shape) shaped.shape.emplace(word.find(',') == std::string::npos ? 0 : 1, -1);
  return DecodeCsv(word, ".csv", shaped);
}

std::string EncodeTensor(const fs::path& path, const Tensor& tensor) {
  const std::string extension = Extension(path);
  if (extension == ".csv" || extension == ".txt") return EncodeCsv(tensor, ',');
  if (extension == ".tsv") return EncodeCsv(tensor, '\t');
  if (extension == ".json") return EncodeJson(tensor);
  if (extension == ".npz")
    Refuse("cannot write ", path.string(), "; use .npy, .csv, .tsv or .json");
  return EncodeNpy(tensor);
}

}  // namespace runnel::io
