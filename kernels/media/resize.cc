// Resampling images. Coordinates are computed in float32, as TensorFlow's are, since its rounding
// decides which pixels are read.

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/engine/rows.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

// How output positions along one axis map to the input.
struct Axis {
  int64_t input;
  int64_t output;
  bool align_corners;
  bool half_pixel;

  float scale() const {
    return align_corners && output > 1
               ? static_cast<float>(input - 1) / static_cast<float>(output - 1)
               : static_cast<float>(input) / static_cast<float>(output);
  }
  float Source(int64_t i) const {
    return half_pixel ? (static_cast<float>(i) + 0.5F) * scale() - 0.5F
                      : static_cast<float>(i) * scale();
  }
  int64_t Clamp(int64_t i) const { return std::clamp<int64_t>(i, 0, input - 1); }

  int64_t Nearest(int64_t i) const {
    const float source = (static_cast<float>(i) + (half_pixel ? 0.5F : 0.0F)) * scale();
    return Clamp(static_cast<int64_t>(align_corners ? std::round(source) : std::floor(source)));
  }
};

struct Resize {
  int64_t batch;
  Axis y;
  Axis x;
  int64_t channels;

  int64_t output_rows() const { return batch * y.output; }
  int64_t row_size() const { return x.output * channels; }
};

// Validates the op and declares its output, unless that is its input.
absl::StatusOr<std::optional<Resize>> ReadResize(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "images", 4));
  const Shape& shape = op.shape(0);
  ASSIGN_OR_RETURN(const Shape size, op.ShapeOf(1));
  if (size.rank() != 2 || std::min({size[0], size[1], shape[1], shape[2], shape[3]}) <= 0)
    return Invalid("cannot resize images of ", shape, " to ", size);
  const bool align_corners = op.Bool("align_corners");
  const bool half_pixel = op.Bool("half_pixel_centers");
  if (align_corners && half_pixel)
    return Invalid("align_corners and half_pixel_centers cannot both be set");
  const Shape resized = {shape[0], size[0], size[1], shape[3]};
  RETURN_IF_ERROR(CheckShape(op.dtype(0), resized));
  if (resized == shape || resized.size() == 0) {
    op.Alias(0, 0, resized);
    return std::nullopt;
  }
  op.Output(0, resized);
  return Resize{shape[0],
                {shape[1], size[0], align_corners, half_pixel},
                {shape[2], size[1], align_corners, half_pixel},
                shape[3]};
}

absl::StatusOr<Kernel> ResizeNearest(OpBuilder& op) {
  ASSIGN_OR_RETURN(const std::optional<Resize> resize, ReadResize(op));
  if (!resize) return Kernel();
  const Rows pixels(op.dtype(0), resize->channels);
  const Rows lines(op.dtype(0), resize->row_size());
  const double row_cost = pixels.nanoseconds() * static_cast<double>(resize->x.output);
  op.Scratch(resize->x.output * static_cast<int64_t>(sizeof(int64_t)));
  op.ParallelCost(row_cost * static_cast<double>(resize->output_rows()));
  return [=, r = *resize](const Call& call) {
    int64_t* const columns = call.scratch<int64_t>();
    for (int64_t x = 0; x < r.x.output; ++x) columns[x] = r.x.Nearest(x);
    call.ParallelFor(r.output_rows(), row_cost, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin, previous = -1; row < end; ++row) {
        const int64_t source = row / r.y.output * r.y.input + r.y.Nearest(row % r.y.output);
        if (std::exchange(previous, source) == source) {
          lines.Copy(call.out(0), row - 1, call.out(0), row);
          continue;
        }
        const std::byte* const from = pixels.At(call.in(0), source * r.x.input);
        std::byte* const to = lines.At(call.out(0), row);
        for (int64_t x = 0; x < r.x.output; ++x) pixels.Copy(from, columns[x], to, x);
      }
    });
  };
}

// A filter is the input positions that make one output position, and how it blends them.
struct Linear {
  static constexpr int kTaps = 2;

  Linear(const Axis& axis, int64_t i) {
    const float source = axis.Source(i);
    at = {axis.Clamp(static_cast<int64_t>(std::floor(source))),
          axis.Clamp(static_cast<int64_t>(std::ceil(source)))};
    fraction = source - std::floor(source);
  }

  // In this form, equal neighbours give exactly their value.
  float Blend(const std::array<const float*, kTaps>& taps, int64_t i) const {
    return taps[0][i] + (taps[1][i] - taps[0][i]) * fraction;
  }

  std::array<int64_t, kTaps> at;
  float fraction;
};

// Keys's cubic convolution. With half-pixel centres it is Catmull-Rom, and leaves out the taps
// beyond the edge.
struct Cubic {
  static constexpr int kTaps = 4;
  static constexpr float kSteps = 1024;  // TensorFlow takes its weights from a table.

  Cubic(const Axis& axis, int64_t i) {
    const float source = axis.Source(i);
    const float fraction = std::nearbyint((source - std::floor(source)) * kSteps) / kSteps;
    const double a = axis.half_pixel ? -0.5 : -0.75;
    float total = 0;
    for (int k = 0; k < kTaps; ++k) {
      const int64_t position = static_cast<int64_t>(std::floor(source)) + k - 1;
      const double d = std::abs(static_cast<float>(k - 1) - fraction);
      at[k] = axis.Clamp(position);
      weight[k] = static_cast<float>(d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1
                                            : a * (((d - 5) * d + 8) * d - 4));
      if (axis.half_pixel && at[k] != position) weight[k] = 0;
      total += weight[k];
    }
    if (!axis.half_pixel || total == 0) return;
    for (float& w : weight) w /= total;
  }

  float Blend(const std::array<const float*, kTaps>& taps, int64_t i) const {
    return taps[0][i] * weight[0] + taps[1][i] * weight[1] + taps[2][i] * weight[2] +
           taps[3][i] * weight[3];
  }

  std::array<int64_t, kTaps> at;
  std::array<float, kTaps> weight;
};

// `channels` is an integer, or a compile-time one so that the inner loop unrolls.
template <class Filter>
void ResampleRow(std::span<const Filter> columns, auto channels, const float* from,
                 float* __restrict to) {
  for (const Filter filter : columns) {
    std::array<const float*, Filter::kTaps> taps;
    for (int k = 0; k < Filter::kTaps; ++k) taps[k] = from + filter.at[k] * channels;
    for (int64_t c = 0; c < channels; ++c) *to++ = filter.Blend(taps, c);
  }
}

// Output rows [begin, end). Each input row that they need is resampled once across, into one of
// the kTaps rows of `cache`, and those are then blended down.
template <class Filter>
void ResampleRows(const Resize& r, std::span<const Filter> columns, const float* input,
                  float* output, float* cache, int64_t begin, int64_t end) {
  const int64_t size = r.row_size();
  std::array<int64_t, Filter::kTaps> cached;
  cached.fill(-1);
  for (int64_t row = begin; row < end; ++row) {
    const Filter filter(r.y, row % r.y.output);
    std::array<const float*, Filter::kTaps> taps;
    for (int k = 0; k < Filter::kTaps; ++k) {
      const int64_t source = row / r.y.output * r.y.input + filter.at[k];
      const int64_t slot = source % Filter::kTaps;
      float* const line = cache + slot * size;
      taps[k] = line;
      if (std::exchange(cached[slot], source) == source) continue;
      const float* const from = input + source * r.x.input * r.channels;
      if (r.channels == 1) {
        ResampleRow(columns, std::integral_constant<int64_t, 1>(), from, line);
      } else if (r.channels == 3) {
        ResampleRow(columns, std::integral_constant<int64_t, 3>(), from, line);
      } else {
        ResampleRow(columns, r.channels, from, line);
      }
    }
    float* const out = output + row * size;
    for (int64_t i = 0; i < size; ++i) out[i] = filter.Blend(taps, i);
  }
}

// The same op, on input 0 converted to float32.
Kernel OnFloats(OpBuilder& op, std::initializer_list<std::string_view> attr_names) {
  Expansion e;
  std::vector inputs = {e.Cast(Expansion::Input(0), DType::kFloat32)};
  for (int i = 1; i < op.input_count(); ++i) inputs.push_back(Expansion::Input(i));
  Attrs attrs;
  for (const std::string_view name : attr_names) attrs.Set(name, op.attr(name));
  const auto result = e.Op(op.op_name(), std::move(inputs), std::move(attrs));
  return op.Expand(std::move(e), {result});
}

template <class Filter>
absl::StatusOr<Kernel> Interpolate(OpBuilder& op) {
  if (op.dtype(0) != DType::kFloat32) return OnFloats(op, {"align_corners", "half_pixel_centers"});
  ASSIGN_OR_RETURN(const std::optional<Resize> resize, ReadResize(op));
  if (!resize) return Kernel();
  const int64_t table_bytes = resize->x.output * static_cast<int64_t>(sizeof(Filter));
  const int64_t cache_size = Filter::kTaps * resize->row_size();
  op.Scratch(table_bytes + op.threads() * cache_size * static_cast<int64_t>(sizeof(float)));
  const double row_cost = 0.4 * static_cast<double>(cache_size);
  op.ParallelCost(row_cost * static_cast<double>(resize->output_rows()));
  return [=, r = *resize](const Call& call) {
    const std::span columns(call.scratch<Filter>(), r.x.output);
    for (int64_t x = 0; x < r.x.output; ++x) columns[x] = Filter(r.x, x);
    auto* const caches = reinterpret_cast<float*>(call.scratch() + table_bytes);
    call.ParallelForLanes(r.output_rows(), row_cost, [&](int64_t begin, int64_t end, int lane) {
      ResampleRows<Filter>(r, columns, call.in<float>(0), call.out<float>(0),
                           caches + lane * cache_size, begin, end);
    });
  };
}

// Where position `i` of `count`, spread from `low` to `high` in an axis scaled to [0, 1], reads.
struct CropSample {
  CropSample(float low, float high, int64_t i, int64_t count, int64_t size, bool nearest) {
    const auto last = static_cast<float>(size - 1);
    float source = count > 1 ? low * last + static_cast<float>(i) * ((high - low) * last /
                                                                     static_cast<float>(count - 1))
                             : static_cast<float>(0.5 * (low + high) * last);
    inside = source >= 0 && source <= last;
    if (!inside) return;
    if (nearest) source = std::round(source);
    before = std::min(static_cast<int64_t>(source), size - 1);
    after = std::min(static_cast<int64_t>(std::ceil(source)), size - 1);
    fraction = source - std::floor(source);
  }

  float Blend(float a, float b) const { return fraction == 0 ? a : a + (b - a) * fraction; }

  bool inside;
  int64_t before = 0;
  int64_t after = 0;
  float fraction = 0;
};

struct Crop {
  Shape images;
  Shape size;
  bool nearest;
  float outside;

  // `box` is top, left, bottom, right.
  void Sample(const float* image, const float* box, float* out) const {
    const int64_t channels = images[3];
    const auto pixel = [&](int64_t y, int64_t x) { return image + (y * images[2] + x) * channels; };
    for (int64_t i = 0; i < size[0]; ++i) {
      const CropSample y(box[0], box[2], i, size[0], images[1], nearest);
      for (int64_t j = 0; j < size[1]; ++j, out += channels) {
        const CropSample x(box[1], box[3], j, size[1], images[2], nearest);
        if (!y.inside || !x.inside) {
          std::fill_n(out, channels, outside);
          continue;
        }
        const float* const corners[] = {pixel(y.before, x.before), pixel(y.before, x.after),
                                        pixel(y.after, x.before), pixel(y.after, x.after)};
        for (int64_t c = 0; c < channels; ++c)
          out[c] =
              y.Blend(x.Blend(corners[0][c], corners[1][c]), x.Blend(corners[2][c], corners[3][c]));
      }
    }
  }
};

absl::StatusOr<Kernel> CropAndResize(OpBuilder& op) {
  if (op.dtype(0) != DType::kFloat32) return OnFloats(op, {"method", "extrapolation_value"});
  RETURN_IF_ERROR(op.ExpectRank(0, "image", 4));
  const Shape& images = op.shape(0);
  const int64_t count = op.shape(2).size();
  if (op.shape(1).rank() != 2 || op.shape(2).rank() != 1 ||
      ((count != 0 || op.shape(1).size() != 0) && op.shape(1) != Shape{count, 4})) {
    return Invalid("boxes and box_ind must be [n,4] and [n] but are ", op.shape(1), " and ",
                   op.shape(2));
  }
  ASSIGN_OR_RETURN(const Shape size, op.ShapeOf(3));
  if (size.rank() != 2 || std::min({size[0], size[1], images[1], images[2]}) <= 0)
    return Invalid("cannot take crops of ", size, " from ", images);
  const std::string& method = op.String("method");
  if (method != "bilinear" && method != "nearest")
    return Invalid("method is \"", method, "\" but must be bilinear or nearest");
  const Shape one = size + Shape{images[3]};
  op.Output(0, Shape{count} + one);
  const double box_cost = static_cast<double>(size.size()) * (10 + static_cast<double>(images[3]));
  op.ParallelCost(box_cost * static_cast<double>(count));
  return [=, crop = Crop{images, size, method == "nearest", op.Float("extrapolation_value")},
          crop_size = one.size(), image_size = images.size(1, 4)](const Call& call) {
    const float* const boxes = call.in<float>(1);
    const int32_t* const picks = call.in<int32_t>(2);
    for (int64_t b = 0; b < count; ++b) {
      if (!InRange(picks[b], crop.images[0]))
        return OutOfRange("box_ind", b, picks[b], crop.images[0]);
      if (!std::all_of(boxes + 4 * b, boxes + 4 * b + 4, [](float x) { return std::isfinite(x); }))
        return Invalid("box ", b, " is not finite");
    }
    call.ParallelFor(count, box_cost, [&](int64_t begin, int64_t end) {
      for (int64_t b = begin; b < end; ++b)
        crop.Sample(call.in<float>(0) + picks[b] * image_size, boxes + 4 * b,
                    call.out<float>(0) + b * crop_size);
    });
    return absl::OkStatus();
  };
}

// In fixed point, with weights of `kBits` bits. Sums wrap at the width of a `Sum`, and
// each level passes through float32 first, as in TensorFlow.
template <class T, class Sum, int kBits>
void InterpolateLevels(const Resize& r, const T* images, T* out) {
  constexpr int64_t kOne = int64_t{1} << kBits;
  const auto blend = [](int64_t start, int64_t distance, const Linear& filter) -> int64_t {
    const auto weight = static_cast<uint64_t>(filter.fraction * kOne);
    return static_cast<Sum>(start + static_cast<Sum>(distance) * weight);
  };
  for (int64_t row = 0; row < r.output_rows(); ++row) {
    const Linear down(r.y, row % r.y.output);
    const T* const image = images + row / r.y.output * r.y.input * r.x.input * r.channels;
    for (int64_t x = 0; x < r.x.output; ++x) {
      const Linear across(r.x, x);
      for (int64_t c = 0; c < r.channels; ++c) {
        const auto line = [&](int64_t y) {
          const auto tap = [&](int k) {
            const T level = image[(y * r.x.input + across.at[k]) * r.channels + c];
            return static_cast<int64_t>(static_cast<float>(level));
          };
          return blend(tap(0) * kOne, tap(1) - tap(0), across);
        };
        const int64_t top = line(down.at[0]);
        const int64_t level = blend(top, (line(down.at[1]) - top) / kOne, down);
        *out++ = static_cast<T>((level + kOne / 2) / kOne);
      }
    }
  }
}

absl::StatusOr<Kernel> ResizeLevels(OpBuilder& op) {
  ASSIGN_OR_RETURN(const std::optional<Resize> resize, ReadResize(op));
  if (!resize) return Kernel();
  return [r = *resize](const Call& call) {
    if (call.dtype(0) == DType::kQuint8) {
      InterpolateLevels<uint8_t, int16_t, 7>(r, call.in<uint8_t>(0), call.out<uint8_t>(0));
    } else {
      InterpolateLevels<int32_t, int64_t, 30>(r, call.in<int32_t>(0), call.out<int32_t>(0));
    }
  };
}

absl::StatusOr<Kernel> QuantizedResizeBilinear(OpBuilder& op) {
  if (op.shape(2).size() != 1 || op.shape(3).size() != 1)
    return Invalid("min and max are ", op.shape(2), " and ", op.shape(3),
                   " but must be one number each");
  constexpr auto In = Expansion::Input;
  Expansion e;
  std::vector outputs = {e.Op(op.dtype(0) == DType::kFloat32 ? "ResizeBilinear" : "_ResizeLevels",
                              {In(0), In(1)}, *op.request().attrs),
                         e.Reshape(In(2), {}), e.Reshape(In(3), {})};
  return op.Expand(std::move(e), std::move(outputs));
}

constexpr std::string_view kInterpolate =
    "images: real, size: int32 -> resized_images: float32; align_corners: b = false, "
    "half_pixel_centers: b = false";

constexpr OpDef kOps[] = {
    {"ResizeNearestNeighbor",
     "images: T, size: int32 -> resized_images: T; T: real, align_corners: b = false, "
     "half_pixel_centers: b = false",
     ResizeNearest},
    {"ResizeBilinear", kInterpolate, Interpolate<Linear>},
    {"ResizeBicubic", kInterpolate, Interpolate<Cubic>},
    {"QuantizedResizeBilinear",
     "images: T, size: int32, min: float32, max: float32 -> resized_images: T, out_min: float32, "
     "out_max: float32; T: quint8|qint32|float32, align_corners: b = false, "
     "half_pixel_centers: b = false",
     QuantizedResizeBilinear},
    {"_ResizeLevels",
     "images: T, size: int32 -> resized_images: T; T: quint8|qint32, align_corners: b = false, "
     "half_pixel_centers: b = false",
     ResizeLevels},
    {"CropAndResize",
     "image: real, boxes: float32, box_ind: int32, crop_size: int32 -> crops: float32; "
     "method: s = 'bilinear', extrapolation_value: f = 0",
     CropAndResize},
};

}  // namespace

OpTable ResizeOps() { return kOps; }

}  // namespace runnel::internal
