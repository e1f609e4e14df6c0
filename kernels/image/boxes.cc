// Drawing the outlines of boxes on images.

#include <algorithm>
#include <cmath>

#include "kernels/op.h"

namespace runnel::internal {
namespace {

// TensorFlow's, as red, green, blue and alpha.
constexpr int64_t kDefaultCount = 10;
constexpr float kDefaultColours[kDefaultCount][4] = {
    {1, 1, 0, 1},     {0, 0, 1, 1},   {1, 0, 0, 1},   {0, 1, 0, 1}, {0.5, 0, 0.5, 1},
    {0.5, 0.5, 0, 1}, {0.5, 0, 0, 1}, {0, 0, 0.5, 1}, {0, 1, 1, 1}, {1, 0, 1, 1}};

// `box` is top, left, bottom, right, where 1 is the last pixel. Edges outside the image are
// omitted.
void Outline(const float* box, const float* colour, const Shape& shape, float* image) {
  const auto place = [&](int edge) {
    const auto size = static_cast<float>(shape[1 + edge % 2]);
    return static_cast<int64_t>(std::fmin(std::fmax(box[edge] * (size - 1), -1.0F), size));
  };
  const int64_t top = place(0);
  const int64_t left = place(1);
  const int64_t bottom = place(2);
  const int64_t right = place(3);
  if (top > bottom || left > right) return;
  const auto paint = [&](int64_t y, int64_t x) {
    if (y >= 0 && y < shape[1] && x >= 0 && x < shape[2])
      std::copy_n(colour, shape[3], image + (y * shape[2] + x) * shape[3]);
  };
  for (int64_t x = left; x <= right; ++x) {
    paint(top, x);
    paint(bottom, x);
  }
  for (int64_t y = top; y <= bottom; ++y) {
    paint(y, left);
    paint(y, right);
  }
}

absl::StatusOr<Kernel> DrawBoundingBoxes(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "images", 4));
  RETURN_IF_ERROR(op.ExpectRank(1, "boxes", 3));
  const Shape& shape = op.shape(0);
  if (shape[3] != 1 && shape[3] != 3 && shape[3] != 4)
    return Invalid("images must have 1, 3 or 4 channels but are ", shape);
  const int64_t count = op.shape(1)[1];
  if (op.shape(1) != Shape{shape[0], count, 4})
    return Invalid("boxes must be [", shape[0], ",n,4] but is ", op.shape(1));
  if (op.input_count() > 2 && (op.shape(2).rank() != 2 || op.shape(2)[1] < shape[3]))
    return Invalid("colors of ", op.shape(2), " do not suit images of ", shape);
  const Shape given = op.input_count() > 2 ? op.shape(2) : Shape{0, 0};
  const int64_t defaults = shape[3] == 1 ? 1 : kDefaultCount;  // In grey, the first is white.
  op.Output(0, shape);
  return [=](const Call& call) {
    std::copy_n(call.in<float>(0), shape.size(), call.out<float>(0));
    for (int64_t i = 0; i < shape[0] * count; ++i) {
      const float* const colour = given[0] > 0 ? call.in<float>(2) + i % count % given[0] * given[1]
                                               : kDefaultColours[i % count % defaults];
      Outline(call.in<float>(1) + 4 * i, colour, shape,
              call.out<float>(0) + i / count * shape.size(1, 4));
    }
  };
}

constexpr OpDef kOps[] = {
    {"DrawBoundingBoxes", "images: T, boxes: float32 -> output: T; T: float16|float32",
     DrawBoundingBoxes, kWidenHalves},
    {"DrawBoundingBoxesV2",
     "images: T, boxes: float32, colors: float32 -> output: T; T: float16|float32",
     DrawBoundingBoxes, kWidenHalves},
};

}  // namespace

OpTable BoxOps() { return kOps; }

}  // namespace runnel::internal
