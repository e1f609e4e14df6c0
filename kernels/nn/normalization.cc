// Biases and normalisations. All but LRN expand into elementwise ops and reductions, which fuse.

#include <algorithm>
#include <cmath>

#include "kernels/nn/data_format.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

using Ref = Expansion::Ref;
constexpr auto In = Expansion::Input;

// Builds an expansion around the channel dimension of a tensor.
class PerChannel : public Expansion {
 public:
  PerChannel(const Shape& shape, bool channels_first)
      : shape_(shape), axis_(channels_first ? 1 : shape.rank() - 1) {}

  // For input 0 of an op with the attribute "data_format".
  static absl::StatusOr<PerChannel> For(OpBuilder& op, int min_rank) {
    RETURN_IF_ERROR(op.ExpectMinRank(0, "the input", min_rank));
    ASSIGN_OR_RETURN(const bool channels_first, IsChannelsFirst(op));
    return PerChannel(op.shape(0), channels_first);
  }

  absl::Status ExpectVector(const OpBuilder& op, int input, std::string_view name) const {
    if (op.shape(input) == Shape{shape_[axis_]}) return absl::OkStatus();
    return Invalid(name, " is ", op.shape(input), " but the input, ", shape_, ", has ",
                   shape_[axis_], " channels");
  }

  // The shape of one channel.
  Shape channel() const { return shape_.Sub(0, axis_) + shape_.Sub(axis_ + 1); }

  Ref Float(double value) { return Const(Value::Scalar(static_cast<float>(value))); }

  // n / (n - 1), for the n elements of a channel.
  Ref BesselsCorrection() {
    const Ref one = Const(Value::Scalar(1.0));
    const Ref n = Cast(Counts({channel()}), DType::kFloat64);
    return Cast(Op("RealDiv", {n, Op("Maximum", {Op("Sub", {n, one}), one})}), DType::kFloat32);
  }

  // `op(x, vector)`, with an element of the vector for each channel.
  Ref Apply(std::string_view op, Ref x, Ref vector) {
    Shape aligned = {shape_[axis_]};
    for (int axis = axis_ + 1; axis < shape_.rank(); ++axis) aligned.Append(1);
    return Op(op, {x, aligned.rank() == 1 ? vector : Reshape(vector, aligned)});
  }

  // The reduction `op` of each channel.
  Ref Reduce(std::string_view op, Ref x) {
    Dims others;
    for (int axis = 0; axis < shape_.rank(); ++axis) {
      if (axis != axis_) others.push_back(axis);
    }
    return Op(op, {x, Ints(others)});
  }

  // In TensorFlow's order. Folding the mean into the offset would make NaN of an infinite scale.
  Ref Normalize(Ref x, Ref mean, Ref scale, Ref offset) {
    return Apply("AddV2", Apply("Mul", Apply("Sub", x, mean), scale), offset);
  }

 private:
  Shape shape_;
  int axis_;
};

absl::StatusOr<Kernel> BiasAdd(OpBuilder& op) {
  ASSIGN_OR_RETURN(PerChannel e, PerChannel::For(op, 2));
  RETURN_IF_ERROR(e.ExpectVector(op, 1, "bias"));
  const Ref sum = e.Apply("AddV2", In(0), In(1));
  return op.Expand(std::move(e), {sum});
}

absl::StatusOr<Kernel> BiasAddGrad(OpBuilder& op) {
  ASSIGN_OR_RETURN(PerChannel e, PerChannel::For(op, 2));
  const Ref sum = e.Reduce("Sum", In(0));
  return op.Expand(std::move(e), {sum});
}

absl::StatusOr<Kernel> FusedBatchNorm(OpBuilder& op) {
  ASSIGN_OR_RETURN(PerChannel e, PerChannel::For(op, 4));
  const bool training = op.Bool("is_training");
  const double factor = op.Float("exponential_avg_factor");
  RETURN_IF_ERROR(e.ExpectVector(op, 1, "scale"));
  RETURN_IF_ERROR(e.ExpectVector(op, 2, "offset"));
  RETURN_IF_ERROR(op.ExpectRank(3, "mean", 1));
  RETURN_IF_ERROR(op.ExpectRank(4, "variance", 1));
  if (!training || factor != 1) {
    RETURN_IF_ERROR(e.ExpectVector(op, 3, "mean"));
    RETURN_IF_ERROR(e.ExpectVector(op, 4, "variance"));
  }
  const auto scale_for = [&](Ref variance) {
    return e.Op("Mul",
                {In(1), e.Op("Rsqrt", {e.Op("AddV2", {variance, e.Float(op.Float("epsilon"))})})});
  };

  std::vector<Ref> outputs;
  if (training) {
    const Ref mean = e.Reduce("Mean", In(0));
    const Ref centered = e.Apply("Sub", In(0), mean);
    const Ref variance = e.Reduce("Mean", e.Op("Square", {centered}));
    const Ref unbiased = e.Op("Mul", {variance, e.BesselsCorrection()});
    if (factor != 1) RETURN_IF_ERROR(op.ExpectSizes());
    const auto running = [&](Ref old, Ref fresh) {
      if (factor == 1 || e.channel().size() == 0) return fresh;
      return e.Op("AddV2",
                  {e.Op("Mul", {old, e.Float(1 - factor)}), e.Op("Mul", {fresh, e.Float(factor)})});
    };
    outputs = {e.Apply("AddV2", e.Apply("Mul", centered, scale_for(variance)), In(2)),
               running(In(3), mean), running(In(4), unbiased), mean, variance};
  } else {
    outputs = {e.Normalize(In(0), In(3), scale_for(In(4)), In(2)), In(3), In(4), In(3), In(4)};
  }
  if (op.output_count() == 6) outputs.push_back(e.Float(0));  // Only GPUs use it.
  return op.Expand(std::move(e), std::move(outputs));
}

absl::StatusOr<Kernel> FusedBatchNormGrad(OpBuilder& op) {
  ASSIGN_OR_RETURN(PerChannel e, PerChannel::For(op, 4));
  if (op.shape(0) != op.shape(1))
    return Invalid("y_backprop is ", op.shape(0), " but x is ", op.shape(1));
  RETURN_IF_ERROR(e.ExpectVector(op, 2, "scale"));
  RETURN_IF_ERROR(e.ExpectVector(op, 3, "the mean"));
  RETURN_IF_ERROR(e.ExpectVector(op, 4, "the variance"));
  const Ref inverse_deviation =
      e.Op("Rsqrt", {e.Op("AddV2", {In(4), e.Float(op.Float("epsilon"))})});
  const Ref normalized = e.Apply("Mul", e.Apply("Sub", In(1), In(3)), inverse_deviation);
  const Ref offset_gradient = e.Reduce("Sum", In(0));
  const Ref scale_gradient = e.Reduce("Sum", e.Op("Mul", {In(0), normalized}));
  Ref gradient = In(0);
  if (op.Bool("is_training")) {  // The statistics depend on x too.
    const auto averaged = [&](Ref sum) {
      return e.Op("RealDiv", {sum, e.Float(static_cast<double>(e.channel().size()))});
    };
    gradient = e.Op("Sub", {e.Apply("Sub", gradient, averaged(offset_gradient)),
                            e.Apply("Mul", normalized, averaged(scale_gradient))});
  }
  gradient = e.Apply("Mul", gradient, e.Op("Mul", {In(2), inverse_deviation}));
  const Ref unused = e.Const(Value::Of<float>({0}, {}));
  return op.Expand(std::move(e), {gradient, scale_gradient, offset_gradient, unused, unused});
}

// The batch norm of graphs from before TensorFlow 1.0, such as the first Inception releases.
absl::StatusOr<Kernel> GlobalNormalization(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "t", 4));
  PerChannel e(op.shape(0), /*channels_first=*/false);
  for (int i = 1; i < op.input_count(); ++i) RETURN_IF_ERROR(e.ExpectVector(op, i, "a parameter"));
  Ref scale =
      e.Op("Rsqrt", {e.Op("AddV2", {In(2), e.Number(op.dtype(0), op.Float("variance_epsilon"))})});
  if (op.Bool("scale_after_normalization")) scale = e.Op("Mul", {scale, In(4)});
  const Ref result = e.Normalize(In(0), In(1), scale, In(3));
  return op.Expand(std::move(e), {result});
}

// x^-beta. The exponents that published networks use need only square roots.
float InversePower(float x, float beta) {
  if (beta == 0.5F) return 1 / std::sqrt(x);
  if (beta == 0.75F) return 1 / std::sqrt(x * std::sqrt(x));
  return std::pow(x, -beta);
}

absl::StatusOr<Kernel> LocalResponseNorm(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "input", 4));
  const int64_t pixels = op.shape(0).outer();
  const int64_t depth = op.shape(0).back();
  const int64_t radius = std::min(op.Int("depth_radius"), depth);
  if (radius < 0) return Invalid("depth_radius is ", radius, " but must not be negative");
  op.Output(0, op.shape(0));
  const double pixel_cost = static_cast<double>(depth) * (5 + static_cast<double>(radius));
  op.ParallelCost(pixel_cost * static_cast<double>(pixels));
  return [=, bias = op.Float("bias"), alpha = op.Float("alpha"),
          beta = op.Float("beta")](const Call& call) {
    call.ParallelFor(pixels, pixel_cost, [&](int64_t begin, int64_t end) {
      for (int64_t p = begin; p < end; ++p) {
        const float* const x = call.in<float>(0) + p * depth;
        float* const y = call.out<float>(0) + p * depth;
        for (int64_t c = 0; c < depth; ++c) {
          float squares = 0;
          for (int64_t k = std::max<int64_t>(c - radius, 0); k < std::min(c + radius + 1, depth);
               ++k)
            squares += x[k] * x[k];
          y[c] = x[c] * InversePower(bias + alpha * squares, beta);
        }
      }
    });
  };
}

constexpr std::string_view kBiasAdd =
    "value: T, bias: T -> output: T; T: number, data_format: s = 'NHWC'";
constexpr std::string_view kBatchNorm =
    "x: T, scale: U, offset: U, mean: U, variance: U -> y: T, batch_mean: U, batch_variance: U, "
    "reserve_space_1: U, reserve_space_2: U; T: float16|bfloat16|float32, U: float32, "
    "epsilon: f = 0.0001, exponential_avg_factor: f = 1, data_format: s = 'NHWC', "
    "is_training: b = true";
constexpr std::string_view kBatchNormV3 =
    "x: T, scale: U, offset: U, mean: U, variance: U -> y: T, batch_mean: U, batch_variance: U, "
    "reserve_space_1: U, reserve_space_2: U, reserve_space_3: U; T: float16|bfloat16|float32, "
    "U: float32, epsilon: f = 0.0001, exponential_avg_factor: f = 1, data_format: s = 'NHWC', "
    "is_training: b = true";
constexpr std::string_view kBatchNormGrad =
    "y_backprop: T, x: T, scale: U, reserve_space_1: U, reserve_space_2: U -> x_backprop: T, "
    "scale_backprop: U, offset_backprop: U, reserve_space_3: U, reserve_space_4: U; "
    "T: float16|bfloat16|float32, U: float32, epsilon: f = 0.0001, data_format: s = 'NHWC', "
    "is_training: b = true";
constexpr std::string_view kBatchNormGradV3 =
    "y_backprop: T, x: T, scale: U, reserve_space_1: U, reserve_space_2: U, reserve_space_3: U -> "
    "x_backprop: T, scale_backprop: U, offset_backprop: U, reserve_space_4: U, reserve_space_5: U; "
    "T: float16|bfloat16|float32, U: float32, epsilon: f = 0.0001, data_format: s = 'NHWC', "
    "is_training: b = true";

constexpr OpDef kOps[] = {
    {"BiasAdd", kBiasAdd, BiasAdd, kAnySizes},
    {"BiasAddV1", kBiasAdd, BiasAdd, kAnySizes},
    {"BiasAddGrad", "out_backprop: T -> output: T; T: number, data_format: s = 'NHWC'",
     BiasAddGrad},
    {"FusedBatchNorm", kBatchNorm, FusedBatchNorm, kWidenHalves | kAnySizes},
    {"FusedBatchNormV2", kBatchNorm, FusedBatchNorm, kWidenHalves | kAnySizes},
    {"FusedBatchNormV3", kBatchNormV3, FusedBatchNorm, kWidenHalves | kAnySizes},
    {"FusedBatchNormGrad", kBatchNormGrad, FusedBatchNormGrad, kWidenHalves},
    {"FusedBatchNormGradV2", kBatchNormGrad, FusedBatchNormGrad, kWidenHalves},
    {"FusedBatchNormGradV3", kBatchNormGradV3, FusedBatchNormGrad, kWidenHalves},
    {"BatchNormWithGlobalNormalization",
     "t: T, m: T, v: T, beta: T, gamma: T -> result: T; T: float, variance_epsilon: f, "
     "scale_after_normalization: b",
     GlobalNormalization, kWidenHalves | kAnySizes},
    {"LRN",
     "input: T -> output: T; T: float16|bfloat16|float32, depth_radius: i = 5, bias: f = 1, "
     "alpha: f = 1, beta: f = 0.5",
     LocalResponseNorm, kWidenHalves},
};

}  // namespace

OpTable NormalizationOps() { return kOps; }

}  // namespace runnel::internal
