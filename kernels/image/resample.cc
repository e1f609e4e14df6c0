// Resizes in which an output pixel is a weighted sum of any number of input pixels, separately
// along each axis. Positions are float32, as TensorFlow's are.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>

#include "absl/strings/ascii.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

// For each output position along one axis, the weights of a run of input positions.
class Spans {
 public:
  // All are empty at first, and none may be longer than `longest`.
  static absl::StatusOr<Spans> Make(int64_t count, int64_t longest, Allocator* allocator) {
    Spans spans;
    ASSIGN_OR_RETURN(spans.runs_, Value::Zeros(DType::kInt64, {count, 2}, allocator));
    ASSIGN_OR_RETURN(spans.weights_, Value::Zeros(DType::kFloat32, {count, longest}, allocator));
    spans.longest_ = longest;
    return spans;
  }

  // Position `i` reads the inputs from `first` to `last`. Returns their weights, which are zero.
  std::span<float> Set(int64_t i, int64_t first, int64_t last) {
    runs_.data<int64_t>()[2 * i] = first;
    runs_.data<int64_t>()[2 * i + 1] = std::clamp<int64_t>(last - first + 1, 0, longest_);
    return weights(i);
  }

  int64_t first(int64_t i) const { return runs_.data<int64_t>()[2 * i]; }
  std::span<float> weights(int64_t i) const {
    return {weights_.data<float>() + i * longest_,
            static_cast<size_t>(runs_.data<int64_t>()[2 * i + 1])};
  }

 private:
  Value runs_;
  Value weights_;
  int64_t longest_ = 0;
};

// The spans of `axis`, 0 for rows or 1 for columns, from `input` positions to `output`.
using SpanMaker =
    std::function<absl::StatusOr<Spans>(const Call&, int axis, int64_t input, int64_t output)>;

int64_t Clamped(float position, int64_t size) {
  const double inside = std::fmin(std::fmax(position, 0.0), static_cast<double>(size - 1));
  return static_cast<int64_t>(inside);
}

// Each input pixel counts by how much of it the output pixel covers.
absl::StatusOr<Spans> AreaSpans(int64_t input, int64_t output, bool align_corners,
                                Allocator* allocator) {
  const int corner = align_corners && output > 1 ? 1 : 0;
  const float scale = static_cast<float>(input - corner) / static_cast<float>(output - corner);
  ASSIGN_OR_RETURN(Spans spans, Spans::Make(output, Clamped(scale, input) + 3, allocator));
  for (int64_t i = 0; i < output; ++i) {
    const float from = static_cast<float>(i) * scale;
    const float to = static_cast<float>(i + 1) * scale;
    const auto begin = static_cast<int64_t>(from);
    const int64_t end = std::max(static_cast<int64_t>(std::ceil(to)), begin + 1);
    const int64_t first = std::min(begin, input - 1);
    const std::span<float> weights = spans.Set(i, first, std::min(end, input) - 1);
    for (int64_t at = begin; at < end; ++at) {
      const float covered =
          std::min(to, static_cast<float>(at + 1)) - std::max(from, static_cast<float>(at));
      weights[std::min(at - first, std::ssize(weights) - 1)] += scale > 0 ? covered / scale : 1;
    }
  }
  return spans;
}

struct Filter {
  std::string_view name;
  float radius;
  float (*weight)(float distance);
};

template <int kRadius>
float Lanczos(float x) {
  constexpr float kPi = std::numbers::pi_v<float>;
  if (x > kRadius) return 0;
  if (x <= 1e-3F) return 1;
  return kRadius * std::sin(kPi * x) * std::sin(kPi * x / kRadius) / (kPi * kPi * x * x);
}

float KeysCubic(float x) {
  if (x >= 2) return 0;
  return x >= 1 ? ((2.5F - 0.5F * x) * x - 4) * x + 2 : (1.5F * x - 2.5F) * x * x + 1;
}

float MitchellCubic(float x) {
  if (x >= 2) return 0;
  return x >= 1 ? ((2 - 7.0F / 18 * x) * x - 10.0F / 3) * x + 16.0F / 9
                : (7.0F / 6 * x - 2) * x * x + 8.0F / 9;
}

constexpr Filter kFilters[] = {
    {"lanczos1", 1, Lanczos<1>},
    {"lanczos3", 3, Lanczos<3>},
    {"lanczos5", 5, Lanczos<5>},
    {"gaussian", 1.5F, [](float x) { return x < 1.5F ? std::exp(-2 * x * x) : 0; }},
    {"box", 1, [](float x) { return x == 0.5F ? 0.5F : static_cast<float>(x < 0.5F); }},
    {"triangle", 1, [](float x) { return std::max(1 - x, 0.0F); }},
    {"keyscubic", 2, KeysCubic},
    {"mitchellcubic", 2, MitchellCubic},
};

absl::StatusOr<Spans> FilterSpans(const Filter& filter, bool antialias, float scale, float shift,
                                  int64_t input, int64_t output, Allocator* allocator) {
  if (!(scale > 0)) return Invalid("scale must be positive but has ", scale);
  const float step = 1 / scale;
  const float stretch = antialias ? std::max(step, 1.0F) : 1;
  const float reach = filter.radius * stretch;
  ASSIGN_OR_RETURN(Spans spans,
                   Spans::Make(output, Clamped(2 * std::ceil(reach), input) + 1, allocator));
  for (int64_t i = 0; i < output; ++i) {
    const float centre = (static_cast<float>(i) + 0.5F) * step - step * shift;
    if (!(centre >= 0 && centre <= static_cast<float>(input))) continue;
    const int64_t first = Clamped(std::ceil(centre - reach - 0.5F), input);
    const std::span<float> weights = spans.Set(i, first, Clamped(centre + reach - 0.5F, input));
    float total = 0;
    for (int64_t k = 0; k < std::ssize(weights); ++k) {
      const float offset = static_cast<float>(first + k) + 0.5F - centre;
      total += weights[k] = filter.weight(std::abs(offset * (1 / stretch)));
    }
    const bool negligible = std::abs(total) < 1000 * std::numeric_limits<float>::min();
    for (float& weight : weights) weight *= negligible ? 0 : 1 / total;
  }
  return spans;
}

// The weighted sum of consecutive vectors of `size` numbers.
void Blend(std::span<const float> weights, const float* from, auto size, float* __restrict to) {
  std::fill_n(to, static_cast<int64_t>(size), 0);
  for (const float weight : weights) {
    for (int64_t i = 0; i < size; ++i) to[i] += weight * from[i];
    from += size;
  }
}

absl::StatusOr<Kernel> Resample(OpBuilder& op, SpanMaker make_spans) {
  if (op.dtype(0) != DType::kFloat32) {
    Expansion e;
    std::vector inputs = {e.Cast(Expansion::Input(0), DType::kFloat32)};
    for (int i = 1; i < op.input_count(); ++i) inputs.push_back(Expansion::Input(i));
    const auto result = e.Op(op.op_name(), std::move(inputs), *op.request().attrs);
    return op.Expand(std::move(e), {result});
  }
  RETURN_IF_ERROR(op.ExpectRank(0, "images", 4));
  const Shape& in = op.shape(0);
  ASSIGN_OR_RETURN(const Shape size, op.ShapeOf(1));
  if (size.rank() != 2 || std::min({size[0], size[1], in[1], in[2], in[3]}) <= 0)
    return Invalid("cannot resize images of ", in, " to ", size);
  const Shape out = {in[0], size[0], size[1], in[3]};
  RETURN_IF_ERROR(CheckShape(DType::kFloat32, out));
  op.Output(0, out);
  if (out.size() == 0) return Kernel();
  const int64_t line_size = in[2] * in[3];
  op.Scratch(op.threads() * line_size * static_cast<int64_t>(sizeof(float)));
  const double row_cost =
      static_cast<double>(line_size * CeilDiv(in[1], out[1]) + 4 * out.size(2, 4));
  op.ParallelCost(row_cost * static_cast<double>(out.size(0, 2)));
  return [=, make_spans = std::move(make_spans)](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const Spans rows, make_spans(call, 0, in[1], out[1]));
    ASSIGN_OR_RETURN(const Spans columns, make_spans(call, 1, in[2], out[2]));
    call.ParallelForLanes(out.size(0, 2), row_cost, [&](int64_t begin, int64_t end, int lane) {
      float* const line = call.scratch<float>() + lane * line_size;
      const auto across = [&](auto channels, float* to) {
        for (int64_t x = 0; x < out[2]; ++x)
          Blend(columns.weights(x), line + columns.first(x) * channels, channels,
                to + x * channels);
      };
      for (int64_t row = begin; row < end; ++row) {
        const int64_t y = row % out[1];
        const int64_t top = row / out[1] * in[1] + rows.first(y);
        Blend(rows.weights(y), call.in<float>(0) + top * line_size, line_size, line);
        float* const to = call.out<float>(0) + row * out[2] * out[3];
        in[3] == 3 ? across(std::integral_constant<int64_t, 3>(), to) : across(in[3], to);
      }
    });
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> ResizeArea(OpBuilder& op) {
  return Resample(
      op, [align = op.Bool("align_corners")](const Call& call, int, int64_t input, int64_t output) {
        return AreaSpans(input, output, align, call.allocator());
      });
}

absl::StatusOr<Kernel> ScaleAndTranslate(OpBuilder& op) {
  const std::string name = absl::AsciiStrToLower(op.String("kernel_type"));
  const Filter* const filter = std::ranges::find(kFilters, name, &Filter::name);
  if (filter == std::end(kFilters)) return Invalid("there is no kernel_type \"", name, "\"");
  if (op.shape(2) != Shape{2} || op.shape(3) != Shape{2})
    return Invalid("scale and translation must be [2] but are ", op.shape(2), " and ", op.shape(3));
  return Resample(op, [filter, antialias = op.Bool("antialias")](const Call& call, int axis,
                                                                 int64_t input, int64_t output) {
    return FilterSpans(*filter, antialias, call.in<float>(2)[axis], call.in<float>(3)[axis], input,
                       output, call.allocator());
  });
}

constexpr OpDef kOps[] = {
    {"ResizeArea", "images: real, size: int32 -> resized_images: float32; align_corners: b = false",
     ResizeArea},
    {"ScaleAndTranslate",
     "images: real, size: int32, scale: float32, translation: float32 -> resized_images: float32; "
     "kernel_type: s = 'lanczos3', antialias: b = true",
     ScaleAndTranslate},
};

}  // namespace

OpTable ResampleOps() { return kOps; }

}  // namespace runnel::internal
