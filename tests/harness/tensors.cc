#include <random>

#include "runnel/testing.h"
#include "tensor_io/elements.h"
#include "tensor_io/files.h"
#include "tensor_io/npy.h"
#include "tensor_io/refusal.h"
#include "tensor_io/summary.h"

namespace runnel {

void PrintTo(const Tensor& tensor, std::ostream* out) { *out << io::Summary(tensor); }

namespace testing {

Tensor Ones(const Sizes& shape, DType dtype) {
  Tensor tensor(dtype, shape);
  for (size_t i = 0; i < tensor.size(); ++i) io::SetNumber(tensor, i, 1);
  return tensor;
}

Tensor Iota(const Sizes& shape, DType dtype) {
  Tensor tensor(dtype, shape);
  for (size_t i = 0; i < tensor.size(); ++i) io::SetNumber(tensor, i, i);
  return tensor;
}

Tensor Random(const Sizes& shape, uint32_t seed) {
  Tensor tensor(DType::kFloat32, shape);
  std::mt19937 words(seed);
  // The standard fixes an engine's words but not a distribution's numbers.
  for (float& x : tensor.mutable_values<float>())
    x = static_cast<float>(words() >> 8) * 0x1p-23F - 1;
  return tensor;
}

Tensor As(DType dtype, const Tensor& tensor) { return io::Convert(tensor, dtype); }

Tensor LoadNpy(const std::filesystem::path& path) {
  return io::Within(path.string(), [&] { return io::DecodeNpy(io::ReadFile(path)); });
}

}  // namespace testing
}  // namespace runnel
