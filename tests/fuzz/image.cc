// A fuzz target for the image decoders, with a resize and a warp behind them.

#include <algorithm>
#include <cmath>
#include <optional>

#include "tests/fuzz/targets.h"
#include "tests/oracle/cases.h"
#include "zlib.h"

namespace runnel::testing {
namespace {

// An input's last bytes choose the op, and are the numbers that steer it.
constexpr size_t kSteeringBytes = 9;

std::vector<std::string> Files() {
  std::vector<std::string> seeds;
  for (const OracleCase& c : ReadOracleCases()) {
    if (!c.op.starts_with("Decode") || c.op == "DecodeRaw" || c.op == "DecodeBase64") continue;
    for (const auto& [name, tensor] : c.feeds) {
      if (tensor.dtype() != DType::kString || tensor.size() != 1) continue;
      const auto choice = static_cast<char>(seeds.size());
      seeds.push_back(tensor.values<std::string>()[0] + "\1\1\2\2\1\1\1\1" + choice);
    }
  }
  return seeds;
}

// Makes the checksums of a PNG file's chunks right, so that a change gets past them.
void RepairChecksums(std::string& file) {
  if (!file.starts_with("\x89PNG")) return;
  auto* const bytes = reinterpret_cast<Bytef*>(file.data());
  for (size_t at = 8; at + 12 <= file.size();) {
    size_t length = 0;
    for (int i = 0; i < 4; ++i) length = length << 8 | bytes[at + i];
    if (length > file.size() - at - 12) return;
    const uLong sum = crc32_z(0, bytes + at + 4, length + 4);
    for (int i = 0; i < 4; ++i) bytes[at + 8 + length + i] = sum >> (24 - 8 * i);
    at += length + 12;
  }
}

struct Decoders {
  Decoders() {
    Graph g;
    const auto file = g.Input("file", DType::kString);
    const auto window = g.Input("window", DType::kInt32);
    const auto numbers = g.Input("numbers", DType::kFloat32);
    for (const int channels : {0, 1, 3, 4}) {
      for (const DType dtype : {DType::kUint8, DType::kUint16, DType::kFloat32})
        fetches.push_back(g.Op("DecodeImage", {file}, {{"channels", channels}, {"dtype", dtype}}));
    }
    for (const int ratio : {1, 2, 8}) {
      fetches.push_back(g.Op(
          "DecodeAndCropJpeg", {file, window},
          {{"ratio", ratio}, {"try_recover_truncated", true}, {"fancy_upscaling", ratio == 1}}));
    }
    const auto image = g.Op("DecodeImage", {file}, {{"expand_animations", false}});
    const auto batch = g.Op("Pack", {image});
    const auto pair = [&](int first) {
      return g.Op("Slice", {numbers, Ints({0, first}), Ints({1, 2})});
    };
    const auto flat = [&](int first) { return g.Op("Reshape", {pair(first), Ints({2})}); };
    fetches.push_back(g.Op("ExtractJpegShape", {file}));
    fetches.push_back(g.Op("EncodeJpeg", {image}));
    fetches.push_back(g.Op("EncodePng", {image}, {{"compression", 1}}));
    fetches.push_back(g.Op("ResizeArea", {batch, Ints({7, 5})}));
    fetches.push_back(g.Op("ScaleAndTranslate", {batch, Ints({7, 5}), flat(0), flat(2)}));
    for (const char* mode : {"CONSTANT", "REFLECT", "WRAP"}) {
      fetches.push_back(g.Op("ImageProjectiveTransformV2", {batch, numbers, Ints({7, 5})},
                             {{"interpolation", "BILINEAR"}, {"fill_mode", mode}}));
    }
    session = g.Load({.runtime = FuzzRuntime()});
  }

  std::optional<Session> session;
  std::vector<std::string> fetches;
};

void Decode(std::string_view bytes) {
  static const Decoders decoders;
  if (bytes.size() < kSteeringBytes) return;
  std::string file(bytes.substr(0, bytes.size() - kSteeringBytes));
  const auto* const steering = reinterpret_cast<const int8_t*>(bytes.data() + file.size());
  RepairChecksums(file);
  Tensor window(DType::kInt32, {4});
  std::copy_n(steering, 4, window.mutable_values<int32_t>().begin());
  Tensor numbers(DType::kFloat32, {1, 8});
  std::transform(steering, steering + 8, numbers.mutable_values<float>().begin(),
                 [](int8_t x) { return std::ldexp(x < 0 ? -1.5F : 1.5F, 3 * std::abs(x) - 150); });
  const size_t choice = static_cast<uint8_t>(bytes.back()) % decoders.fetches.size();
  decoders.session->Run({{"file", Scalar(file)}, {"window", window}, {"numbers", numbers}},
                        {decoders.fetches[choice]});
}

}  // namespace

FuzzTarget ImageTarget() { return {Files, Decode}; }

}  // namespace runnel::testing
