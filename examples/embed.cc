// Reads a handwritten digit with the bundled classifier:
//
//   ./bazelw run //examples:embed

#include <runnel/runnel.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <span>
#include <vector>

namespace {

// clang-format off
constexpr std::array<float, 64> kPixels = {
    0, 0,  5, 16, 12,  2, 0, 0,
    0, 0,  4, 11, 16, 10, 0, 0,
    0, 0,  0,  0, 14, 11, 0, 0,
    0, 0,  2,  4, 14, 14, 2, 0,
    0, 0, 13, 16, 16, 10, 4, 0,
    0, 0,  3, 10, 14,  0, 0, 0,
    0, 0,  0, 15,  5,  0, 0, 0,
    0, 0,  6, 11,  0,  0, 0, 0};
// clang-format on

auto Digit(const runnel::Tensor& scores) {
  const std::span<const float> values = scores.values<float>();
  return std::ranges::max_element(values) - values.begin();
}

}  // namespace

int main(int argc, char** argv) try {
  const auto session = runnel::Session::Load(argc > 1 ? argv[1] : "examples/digits/model");
  const auto pixels = runnel::Tensor::Borrow<float>({1, 64}, kPixels);  // No copy.

  // By name.
  std::vector<runnel::Tensor> outputs = session.Run({{"pixels", pixels}}, {"scores"});
  std::cout << "Run: " << Digit(outputs[0]) << '\n';

  // The hot path: names are resolved once, outputs are reused, and any thread may call.
  const runnel::Callable predict = session.Prepare({.feeds = {"pixels"}, .fetches = {"scores"}});
  predict.Run({&pixels, 1}, outputs);
  std::cout << "Prepare: " << Digit(outputs[0]) << '\n';
} catch (const runnel::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
