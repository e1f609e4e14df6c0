#include "kernels/nn/window.h"

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "kernels/engine/arithmetic.h"

namespace runnel::internal {
namespace {

// Of a size, stride, dilation or padding. The product of two cannot overflow.
constexpr int64_t kMaxExtent = (int64_t{1} << 31) - 1;

// `values` has `each` numbers for every dimension. Those of the batch and the channels are
// `neutral`, which is also the least that the others may be.
absl::Status CheckList(std::string_view name, std::span<const int64_t> values, int rank, int each,
                       int64_t neutral) {
  const auto complain = [&](const auto&... what) {
    return Invalid(name, " [", absl::StrJoin(values, ","), "] must ", what...);
  };
  if (std::ssize(values) != rank * each) return complain("have ", rank * each, " elements");
  for (int i = 0; i < rank * each; ++i) {
    if (values[i] < neutral || values[i] > kMaxExtent)
      return complain("be in [", neutral, ", 2^31)");
    const bool spatial = i >= each && i < (rank - 1) * each;
    if (!spatial && values[i] != neutral)
      return complain("be ", neutral, " for the batch and the channels");
  }
  return absl::OkStatus();
}

absl::Status ExpectImageRank(const OpBuilder& op, std::string_view name, const Shape& shape) {
  const int rank = absl::StrContains(op.op_name(), "3D") ? 5 : 4;
  if (shape.rank() == rank) return absl::OkStatus();
  return Invalid(name, " must have rank ", rank, " but is ", shape);
}

}  // namespace

Shape Window::InputShape() const {
  Shape shape = {batch};
  for (const WindowAxis& axis : axes) shape.Append(axis.input);
  shape.Append(channels);
  return shape;
}

Shape Window::OutputShape(int64_t output_channels) const {
  Shape shape = {batch};
  for (const WindowAxis& axis : axes) shape.Append(axis.output);
  shape.Append(output_channels);
  return shape;
}

int64_t Window::taps() const {
  int64_t product = 1;
  for (const WindowAxis& axis : axes) product = SaturatingMultiply(product, axis.size);
  return product;
}

void Window::ForEachTap(int64_t output_pixel,
                        absl::FunctionRef<void(int64_t, int64_t)> visit) const {
  struct Reach : WindowAxis {
    int64_t origin = 0;  // The input position of tap 0.
    int64_t first = 0;   // Taps [first, end) are inside the input.
    int64_t end = 1;
  };
  std::array<Reach, 3> reach;
  auto next = reach.rbegin();
  int64_t image = output_pixel;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const int64_t origin = image % axis->output * axis->stride - axis->pad_before;
    *next++ = {*axis, origin, CeilDiv(std::max<int64_t>(-origin, 0), axis->dilation),
               std::min(axis->size, CeilDiv(axis->input - origin, axis->dilation))};
    image /= axis->output;
  }
  const auto& [z, y, x] = reach;
  for (int64_t i = z.first; i < z.end; ++i) {
    const int64_t plane = image * z.input + z.origin + i * z.dilation;
    for (int64_t j = y.first; j < y.end; ++j) {
      const int64_t row = plane * y.input + y.origin + j * y.dilation;
      for (int64_t k = x.first; k < x.end; ++k) {
        visit((i * y.size + j) * x.size + k, row * x.input + x.origin + k * x.dilation);
      }
    }
  }
}

absl::StatusOr<Window> MakeWindow(const Shape& input, const WindowSpec& spec) {
  const int rank = input.rank();
  RETURN_IF_ERROR(CheckShape(DType::kUint8, input));
  if (rank < 3 || rank > 5) return Invalid("input must have rank 3, 4 or 5 but is ", input);
  RETURN_IF_ERROR(CheckList("the window", spec.sizes, rank, 1, 1));
  RETURN_IF_ERROR(CheckList("strides", spec.strides, rank, 1, 1));
  if (!spec.dilations.empty()) RETURN_IF_ERROR(CheckList("dilations", spec.dilations, rank, 1, 1));
  if (spec.padding == "EXPLICIT") {
    RETURN_IF_ERROR(CheckList("explicit_paddings", spec.explicit_paddings, rank, 2, 0));
  } else if (spec.padding != "SAME" && spec.padding != "VALID") {
    return Invalid("padding is \"", spec.padding, "\" but must be SAME, VALID or EXPLICIT");
  }

  Window window{.batch = input[0], .channels = input.back()};
  for (int d = 1; d < rank - 1; ++d) {
    WindowAxis axis{.input = input[d],
                    .size = spec.sizes[d],
                    .stride = spec.strides[d],
                    .dilation = spec.dilations.empty() ? 1 : spec.dilations[d]};
    if (axis.input > kMaxExtent) return PastLimit("input ", input, " has a size of 2^31 or more");
    const int64_t span = (axis.size - 1) * axis.dilation + 1;
    if (spec.padding == "SAME") {
      axis.output = CeilDiv(axis.input, axis.stride);
      const int64_t total =
          std::max<int64_t>(0, (axis.output - 1) * axis.stride + span - axis.input);
      axis.pad_before = total / 2;
      axis.pad_after = total - axis.pad_before;
    } else {
      if (spec.padding == "EXPLICIT") {
        axis.pad_before = spec.explicit_paddings[2 * d];
        axis.pad_after = spec.explicit_paddings[2 * d + 1];
      }
      axis.output =
          (axis.pad_before + axis.input + axis.pad_after - span + axis.stride) / axis.stride;
      if (axis.output < 0)
        return Invalid("a window that spans ", span, " does not fit axis ", d, " of ", input);
    }
    window.axes.push_back(axis);
  }
  if (SaturatingMultiply(window.taps(), 2) == std::numeric_limits<int64_t>::max()) {
    return PastLimit("the window [", absl::StrJoin(spec.sizes, ","), "] is too large");
  }
  return window;
}

double Convolution::flops() const {
  return 2 * static_cast<double>(OutputShape().size()) * static_cast<double>(window.taps()) *
         static_cast<double>(group_inputs());
}

absl::StatusOr<Convolution> ReadConvolution(OpBuilder& op, const Shape& input,
                                            const Shape& filter) {
  RETURN_IF_ERROR(ExpectImageRank(op, "input", input));
  RETURN_IF_ERROR(ExpectImageRank(op, "filter", filter));
  RETURN_IF_ERROR(CheckShape(op.output_dtype(0), filter));
  const int spatial = filter.rank() - 2;
  const Shape sizes = Shape{1} + filter.Sub(0, spatial) + Shape{1};
  Convolution conv;
  ASSIGN_OR_RETURN(conv.window,
                   MakeWindow(input, {.sizes = sizes.dims(),
                                      .strides = op.Ints("strides"),
                                      .dilations = op.Ints("dilations"),
                                      .padding = op.String("padding"),
                                      .explicit_paddings = op.Ints("explicit_paddings")}));

  const int64_t channels = input.back();
  const int64_t depth = filter[spatial];
  const bool depthwise = op.op_name().starts_with("Depthwise");
  if (depth == 0 || channels == 0 || (depthwise ? channels != depth : channels % depth != 0)) {
    return Invalid("input ", input, " has ", channels, " channels, but filter ", filter, " takes ",
                   depth);
  }
  conv.groups = depthwise ? channels : channels / depth;
  conv.output_channels = depthwise ? depth * filter.back() : filter.back();
  if (conv.output_channels % conv.groups != 0) {
    return Invalid("filter ", filter, " does not divide into the ", conv.groups,
                   " groups of input ", input);
  }
  RETURN_IF_ERROR(CheckShape(op.output_dtype(0), conv.OutputShape()));
  return conv;
}

absl::StatusOr<Window> ReadPool(OpBuilder& op, const Shape& input) {
  RETURN_IF_ERROR(ExpectImageRank(op, "input", input));
  ASSIGN_OR_RETURN(Window window,
                   MakeWindow(input, {.sizes = op.Ints("ksize"),
                                      .strides = op.Ints("strides"),
                                      .padding = op.String("padding"),
                                      .explicit_paddings = op.Ints("explicit_paddings")}));
  for (const WindowAxis& axis : window.axes) {
    if (std::max(axis.pad_before, axis.pad_after) >= axis.size) {
      return Invalid("the padding must be smaller than the window, ", axis.size);
    }
  }
  RETURN_IF_ERROR(CheckShape(op.output_dtype(0), window.OutputShape(window.channels)));
  return window;
}

}  // namespace runnel::internal
