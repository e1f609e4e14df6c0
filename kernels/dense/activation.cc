#include "kernels/dense/activation.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/allocator.h"

namespace runnel::internal {
namespace {

// For the temporaries, which are on the stack.
constexpr int64_t kSpareFloats = 4 * MapProgram::kTileFloats;

}  // namespace

Activation::Activation(MapProgram program, std::vector<std::vector<float>> inputs, int64_t channels)
    : program_(std::move(program)),
      channels_(channels),
      joined_rows_(std::bit_floor<uint64_t>(CeilDiv(MapProgram::kTileFloats, channels))),
      inputs_(std::move(inputs)) {
  for (std::vector<float>& input : inputs_) {
    if (input.size() <= 1) continue;
    input.resize(joined_rows_ * channels);
    for (int64_t i = channels; i < std::ssize(input); ++i) input[i] = input[i - channels];
  }
}

double Activation::nanoseconds(int64_t floats) const {
  return program_.nanoseconds() * static_cast<double>(floats) / Simd().lanes;
}

void Activation::Apply(float* data, int64_t stride, int64_t rows, int64_t first,
                       int64_t columns) const {
  if (columns < stride || columns < channels_) {
    ApplyInTiles(data, stride, rows, first, columns);
    return;
  }
  const int64_t length = joined_rows_ * channels_;
  const int64_t joined = rows / joined_rows_;
  ApplyInTiles(data, length, joined, 0, length);
  ApplyInTiles(data + joined * length, 0, 1, 0, rows * channels_ - joined * length);
}

void Activation::ApplyInTiles(float* data, int64_t stride, int64_t rows, int64_t first,
                              int64_t columns) const {
  if (columns == 0) return;
  alignas(kAlignment) float spare[kSpareFloats];
  const int64_t tile_floats = std::min<int64_t>(
      MapProgram::kTileFloats, kSpareFloats / std::bit_ceil<unsigned>(program_.temporaries));
  const int64_t width = std::min(RoundUp(columns, Simd().lanes), tile_floats);
  const int64_t height = tile_floats / width;
  MapRegister registers[MapProgram::kMaxRegisters];
  const size_t output = inputs_.size();
  for (int t = 0; t < program_.temporaries; ++t)
    registers[output + 1 + t] = {spare + t * tile_floats, width, 1};
  for (int64_t row = 0; row < rows; row += height) {
    for (int64_t column = 0; column < columns; column += width) {
      registers[output] = {data + row * stride + column, stride, 1};
      for (size_t i = 0; i < output; ++i) {
        auto* const numbers = const_cast<float*>(inputs_[i].data());
        const int64_t step = inputs_[i].size() > 1 ? 1 : 0;
        registers[i] = inputs_[i].empty() ? registers[output]
                                          : MapRegister{numbers + step * (first + column), 0, step};
      }
      program_.Run(registers, std::min(height, rows - row), std::min(width, columns - column));
    }
  }
}

}  // namespace runnel::internal
