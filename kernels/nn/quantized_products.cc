// The matrix product and the convolution of 8-bit graphs. Each multiplies how far its operands are
// from their zeros, and sums exactly, in 32 bits that wrap.

#include <algorithm>
#include <type_traits>

#include "kernels/engine/arithmetic.h"
#include "kernels/nn/quantized_range.h"
#include "kernels/nn/window.h"

namespace runnel::internal {
namespace {

// Rows are padded to whole blocks, so that the compiler vectorises their products.
constexpr int64_t kBlock = 16;
// Rows of the first operand that meet each column while it is in cache.
constexpr int64_t kRowsAtOnce = 4;
constexpr double kNanosecondsPerTerm = 0.1;

// Both ops as [rows, depth] times [depth, columns], with the operands in inputs 0 and 1.
struct Product {
  int64_t rows;
  int64_t depth;
  int64_t columns;
  int64_t column_stride;  // Of the second operand.
  int64_t depth_stride;

  int64_t padded() const { return CeilDiv(depth, kBlock) * kBlock; }
  double block_nanoseconds() const {
    return kNanosecondsPerTerm * kRowsAtOnce * static_cast<double>(depth) *
           static_cast<double>(columns);
  }
};

template <class T>
T Centered(uint8_t level, int64_t zero) {
  return static_cast<T>(level - zero);
}

template <class T>
int32_t Dot(const T* a, const T* b, int64_t count) {
  uint32_t sum = 0;
  for (int64_t i = 0; i < (count & -kBlock); ++i) sum += a[i] * b[i];
  return static_cast<int32_t>(sum);
}

// `read_row(row, zero, out)` writes a row of the first operand over zeros.
template <class T, class ReadRow>
void Multiply(const Call& call, const Product& p, int64_t zero_a, int64_t zero_b,
              const ReadRow& read_row) {
  const int64_t padded = p.padded();
  T* const columns = call.scratch<T>();
  for (int64_t j = 0; j < p.columns; ++j) {
    const uint8_t* const b = call.in<uint8_t>(1) + j * p.column_stride;
    T* const column = columns + j * padded;
    for (int64_t l = 0; l < p.depth; ++l) column[l] = Centered<T>(b[l * p.depth_stride], zero_b);
    std::fill(column + p.depth, column + padded, 0);
  }
  const auto multiply = [&](int64_t begin, int64_t end, int lane) {
    T* const rows = columns + (p.columns + lane * kRowsAtOnce) * padded;
    for (int64_t first = begin * kRowsAtOnce; first < end * kRowsAtOnce; first += kRowsAtOnce) {
      const int64_t count = std::min(kRowsAtOnce, p.rows - first);
      std::fill_n(rows, count * padded, 0);
      for (int64_t i = 0; i < count; ++i) read_row(first + i, zero_a, rows + i * padded);
      int32_t* const out = call.out<int32_t>(0) + first * p.columns;
      for (int64_t j = 0; j < p.columns; ++j) {
        for (int64_t i = 0; i < count; ++i)
          out[i * p.columns + j] = Dot(rows + i * padded, columns + j * padded, padded);
      }
    }
  };
  call.ParallelForLanes(CeilDiv(p.rows, kRowsAtOnce), p.block_nanoseconds(), multiply);
}

template <class ReadRow>
absl::StatusOr<Kernel> Prepare(OpBuilder& op, const Shape& shape, const Product& p,
                               const ReadRow& read_row) {
  RETURN_IF_ERROR(ExpectRanges(op, {2, 4}));
  RETURN_IF_ERROR(CheckShape(DType::kQint32, shape));
  OutputWithRange(op, shape);
  const bool empty = shape.size() == 0;
  if (!empty) {
    op.Scratch(SaturatingMultiply(p.columns + op.threads() * kRowsAtOnce,
                                  p.padded() * int64_t{sizeof(uint32_t)}));
    op.ParallelCost(p.block_nanoseconds() * static_cast<double>(p.rows) / kRowsAtOnce);
    op.Flops(2 * static_cast<double>(shape.size()) * static_cast<double>(p.depth));
  }
  op.Narrowed(op.dtype(0));
  return [=](const Call& call) {
    const QuantizedRange a(call, 0, 2);
    const QuantizedRange b(call, 1, 4);
    QuantizedRange::OfProduct(a, b).Write(call);
    if (empty) return;
    const int64_t zero_a = a.LevelOf(0);
    const int64_t zero_b = b.LevelOf(0);
    // Only a range that lies far from zero needs the wider type.
    if (std::max(std::abs(zero_a), std::abs(zero_b)) <= INT16_MAX - UINT8_MAX) {
      Multiply<int16_t>(call, p, zero_a, zero_b, read_row(call));
    } else {
      Multiply<uint32_t>(call, p, zero_a, zero_b, read_row(call));
    }
  };
}

absl::StatusOr<Kernel> QuantizedMatMul(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "a", 2));
  RETURN_IF_ERROR(op.ExpectRank(1, "b", 2));
  const Shape& a = op.shape(0);
  const Shape& b = op.shape(1);
  const int down_a = op.Bool("transpose_a") ? 1 : 0;
  const int down_b = op.Bool("transpose_b") ? 1 : 0;
  if (a[1 - down_a] != b[down_b]) return Invalid("inner sizes differ: a is ", a, ", b is ", b);
  const Product p{a[down_a], b[down_b], b[1 - down_b], b.Strides()[1 - down_b],
                  b.Strides()[down_b]};
  const int64_t row_stride = a.Strides()[down_a];
  const int64_t step = a.Strides()[1 - down_a];
  return Prepare(op, {p.rows, p.columns}, p, [=](const Call& call) {
    return [=, x = call.in<uint8_t>(0)]<class T>(int64_t row, int64_t zero, T* out) {
      for (int64_t l = 0; l < p.depth; ++l)
        out[l] = Centered<T>(x[row * row_stride + l * step], zero);
    };
  });
}

absl::StatusOr<Kernel> QuantizedConv2D(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Convolution conv, ReadConvolution(op, op.shape(0), op.shape(1)));
  if (conv.groups != 1)
    return Invalid("input ", op.shape(0), " and filter ", op.shape(1), " differ in depth");
  const Product p{conv.window.output_pixels(), op.shape(1).outer(), conv.output_channels, 1,
                  conv.output_channels};
  return Prepare(op, conv.OutputShape(), p, [window = conv.window](const Call& call) {
    return [&window, x = call.in<uint8_t>(0)]<class T>(int64_t row, int64_t zero, T* out) {
      const int64_t channels = window.channels;
      window.ForEachTap(row, [&](int64_t tap, int64_t pixel) {
        for (int64_t c = 0; c < channels; ++c)
          out[tap * channels + c] = Centered<T>(x[pixel * channels + c], zero);
      });
    };
  });
}

constexpr OpDef kOps[] = {
    {"QuantizedMatMul",
     "a: quint8, b: quint8, min_a: float32, max_a: float32, min_b: float32, max_b: float32 -> "
     "out: Toutput, min_out: float32, max_out: float32; Toutput: qint32 = qint32, "
     "transpose_a: b = false, transpose_b: b = false",
     QuantizedMatMul},
    {"QuantizedConv2D",
     "input: quint8, filter: quint8, min_input: float32, max_input: float32, min_filter: float32, "
     "max_filter: float32 -> output: out_type, min_output: float32, max_output: float32; "
     "out_type: qint32 = qint32, strides: list(i), padding: s, dilations: list(i) = [1 1 1 1], "
     "explicit_paddings: list(i) = []",
     QuantizedConv2D},
};

}  // namespace

OpTable QuantizedProductOps() { return kOps; }

}  // namespace runnel::internal
