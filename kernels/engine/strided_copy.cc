#include "kernels/engine/strided_copy.h"

#include <algorithm>
#include <cstring>

#include "kernels/engine/rows.h"

namespace runnel::internal {
namespace {

using Plane = StridedCopy::Plane;

// The operands of the loop nest.
constexpr int kFrom = 0;
constexpr int kTo = 1;

// Longer units are worth a call to memcpy each.
constexpr int64_t kMaxShortUnit = 16;

// A transposition works in tiles whose source and destination fit the first-level cache together.
constexpr int64_t kTile = 32;

// Below this, asking whether to use more threads costs a noticeable part of the copy.
constexpr double kSerialNanoseconds = 2'000;

void CopyLongUnits(const Plane& plane, const std::byte* from, std::byte* to, int64_t rows) {
  for (int64_t r = 0; r < rows; ++r) {
    std::memcpy(to + r * plane.rows.step[kTo], from + r * plane.rows.step[kFrom], plane.unit);
  }
}

void CopyBoxedUnits(const Plane& plane, const std::byte* from, std::byte* to, int64_t rows) {
  const int64_t count = plane.unit / static_cast<int64_t>(SizeOf(plane.dtype));
  for (int64_t r = 0; r < rows; ++r) {
    CopyElements(plane.dtype, from + r * plane.rows.step[kFrom], to + r * plane.rows.step[kTo],
                 count);
  }
}

// Each row repeats one element.
void FillRows(const Plane& plane, const std::byte* from, std::byte* to, int64_t rows) {
  for (int64_t r = 0; r < rows; ++r) {
    FillElements(plane.dtype, from + r * plane.rows.step[kFrom], to + r * plane.rows.step[kTo],
                 plane.columns.size);
  }
}

template <int kUnit>
void CopyTile(const Plane& plane, const std::byte* from, std::byte* to, int64_t rows,
              int64_t columns) {
  const LoopNest::Offsets down = plane.rows.step;
  const LoopNest::Offsets across = plane.columns.step;
  for (int64_t r = 0; r < rows; ++r) {
    const std::byte* const source = from + r * down[kFrom];
    std::byte* const target = to + r * down[kTo];
#pragma GCC unroll 4
    for (int64_t c = 0; c < columns; ++c) {
      std::memcpy(target + c * across[kTo], source + c * across[kFrom], kUnit);
    }
  }
}

// CopyTile<4>() where the source is contiguous down the rows and the destination across them.
void TransposeTile(const Plane& plane, const std::byte* from, std::byte* to, int64_t rows,
                   int64_t columns) {
  using Quad [[gnu::vector_size(16)]] = uint32_t;
  const int64_t from_step = plane.columns.step[kFrom];
  const int64_t to_step = plane.rows.step[kTo];
  const int64_t whole_rows = rows & ~3;
  const int64_t whole_columns = columns & ~3;
  for (int64_t r = 0; r < whole_rows; r += 4) {
    for (int64_t c = 0; c < whole_columns; c += 4) {
      const auto in = [&](int k) {
        Quad quad;
        std::memcpy(&quad, from + (c + k) * from_step + r * 4, sizeof(quad));
        return quad;
      };
      const auto out = [&](int k, Quad quad) {
        std::memcpy(to + (r + k) * to_step + c * 4, &quad, sizeof(quad));
      };
      const Quad low01 = __builtin_shufflevector(in(0), in(1), 0, 4, 1, 5);
      const Quad high01 = __builtin_shufflevector(in(0), in(1), 2, 6, 3, 7);
      const Quad low23 = __builtin_shufflevector(in(2), in(3), 0, 4, 1, 5);
      const Quad high23 = __builtin_shufflevector(in(2), in(3), 2, 6, 3, 7);
      out(0, __builtin_shufflevector(low01, low23, 0, 1, 4, 5));
      out(1, __builtin_shufflevector(low01, low23, 2, 3, 6, 7));
      out(2, __builtin_shufflevector(high01, high23, 0, 1, 4, 5));
      out(3, __builtin_shufflevector(high01, high23, 2, 3, 6, 7));
    }
  }
  if (whole_columns < columns) {
    CopyTile<4>(plane, from + whole_columns * from_step, to + whole_columns * 4, whole_rows,
                columns - whole_columns);
  }
  if (whole_rows < rows) {
    CopyTile<4>(plane, from + whole_rows * 4, to + whole_rows * to_step, rows - whole_rows,
                columns);
  }
}

template <auto copy_tile>
void CopyTiles(const Plane& plane, const std::byte* from, std::byte* to, int64_t rows) {
  const LoopNest::Loop& down = plane.rows;
  const LoopNest::Loop& across = plane.columns;
  const int64_t width = kTile * kTile / std::min(rows, kTile);
  for (int64_t r = 0; r < rows; r += kTile) {
    for (int64_t c = 0; c < across.size; c += width) {
      copy_tile(plane, from + r * down.step[kFrom] + c * across.step[kFrom],
                to + r * down.step[kTo] + c * across.step[kTo], std::min(kTile, rows - r),
                std::min(width, across.size - c));
    }
  }
}

using PlaneFunction = void (*)(const Plane&, const std::byte*, std::byte*, int64_t);

// Null if there is no loop for units of this size.
PlaneFunction ShortUnitFunction(int64_t unit) {
  switch (unit) {
    case 1:
      return CopyTiles<CopyTile<1>>;
    case 2:
      return CopyTiles<CopyTile<2>>;
    case 3:
      return CopyTiles<CopyTile<3>>;  // An RGB pixel.
    case 4:
      return CopyTiles<CopyTile<4>>;
    case 8:
      return CopyTiles<CopyTile<8>>;
    case 12:
      return CopyTiles<CopyTile<12>>;
    case kMaxShortUnit:
      return CopyTiles<CopyTile<kMaxShortUnit>>;
    default:
      return nullptr;
  }
}

LoopNest NestInBytes(const Shape& block, int64_t size, const Layout& from, const Layout& to) {
  Dims strides[] = {from.strides, to.strides};
  for (Dims& operand : strides) {
    for (int64_t& stride : operand) stride *= size;
  }
  return {block, strides};
}

}  // namespace

StridedCopy::StridedCopy(DType dtype, const Shape& block, const Layout& from, const Layout& to)
    : nest_(NestInBytes(block, static_cast<int64_t>(SizeOf(dtype)), from, to)) {
  const auto size = static_cast<int64_t>(SizeOf(dtype));
  from_offset_ = from.offset * size;
  to_offset_ = to.offset * size;
  plane_ = {.dtype = dtype, .unit = size};
  if (nest_.inner().step == LoopNest::Offsets{size, size}) plane_.unit *= nest_.PopInner().size;

  if (IsBoxed(dtype)) {
    copy_ = CopyBoxedUnits;
  } else if (nest_.inner().step == LoopNest::Offsets{0, size} &&
             nest_.inner().size >= kTile * kTile) {
    plane_.columns = nest_.PopInner();
    copy_ = FillRows;
  } else if (copy_ = ShortUnitFunction(plane_.unit); copy_ != nullptr) {
    plane_.columns = nest_.PopInner();
    const bool transposes = plane_.columns.step[kTo] == plane_.unit &&
                            plane_.columns.step[kFrom] > plane_.unit &&
                            nest_.MoveInward(kFrom, plane_.unit);
    if (transposes && plane_.unit == 4) copy_ = CopyTiles<TransposeTile>;
  } else {
    copy_ = CopyLongUnits;
  }
  plane_.rows = nest_.inner();
  rows_ = nest_.size();
  nanoseconds_ = static_cast<double>(rows_ * plane_.columns.size) *
                 (0.3 + kNanosecondsPerByte * static_cast<double>(plane_.unit));
}

void StridedCopy::Run(const Threads& threads, const std::byte* from, std::byte* to) const {
  if (rows_ == 0) return;
  from += from_offset_;
  to += to_offset_;
  if (from == to) return;  // It was computed in its place; see OpBuilder::Contains().
  const bool serial = nanoseconds_ < kSerialNanoseconds;
  if (serial && rows_ == plane_.rows.size) return copy_(plane_, from, to, rows_);
  const auto copy_rows = [&](int64_t begin, int64_t end) {
    nest_.ForEachRun(begin, end, [&](const LoopNest::Offsets& at, int64_t rows) {
      copy_(plane_, from + at[kFrom], to + at[kTo], rows);
    });
  };
  if (serial) return copy_rows(0, rows_);
  threads.ParallelFor(rows_, nanoseconds_ / static_cast<double>(rows_), copy_rows);
}

void Copies::Add(const Shape& block, int input, const Layout& from, int output, const Layout& to) {
  if (block.size() == 0) return;
  steps_.push_back({input, output, StridedCopy(op_.output_dtype(0), block, from, to)});
}

Kernel Copies::Finish() && {
  if (steps_.empty()) return {};
  double nanoseconds = 0;
  for (const Step& step : steps_) nanoseconds += step.copy.nanoseconds();
  op_.ParallelCost(nanoseconds);
  const bool reads_zero = std::ranges::count(steps_, kZero, &Step::input) > 0;
  Value zero = reads_zero ? *Value::Zeros(op_.output_dtype(0), {}) : Value();
  return [steps = std::move(steps_), zero = std::move(zero)](const Call& call) {
    for (const Step& step : steps) {
      std::byte* const to = call.out(step.output);
      const std::byte* const from = step.input >= 0       ? call.in(step.input)
                                    : step.input == kSelf ? to
                                                          : zero.data();
      step.copy.Run(call, from, to);
    }
  };
}

bool IsContiguous(const Shape& block, const Layout& layout) {
  for (int axis = 0; axis < block.rank(); ++axis) {
    if (block[axis] != 1 && layout.strides[axis] != block.size(axis + 1, block.rank()))
      return false;
  }
  return true;
}

absl::StatusOr<Kernel> Extract(OpBuilder& op, int input, const Shape& block, const Layout& from,
                               const Shape& result) {
  RETURN_IF_ERROR(CheckShape(op.dtype(input), result));
  if (result.size() != 0 && IsContiguous(block, from)) {
    op.Alias(0, input, result, from.offset);
    return Kernel();
  }
  op.Output(0, result);
  Copies copies(op);
  copies.Add(block, input, from, 0, {block.Strides()});
  return std::move(copies).Finish();
}

}  // namespace runnel::internal
