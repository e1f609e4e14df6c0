#include "kernels/dnnl/primitives.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "absl/strings/match.h"
#include "core/cpu_x86.h"
#include "kernels/dnnl/permission.h"
#include "kernels/dnnl/stream.h"
#include "kernels/environment.h"
#include "kernels/math/vectorized.h"
#include "kernels/simd/simd.h"

namespace runnel::internal {
namespace {

using Layout = dnnl::memory::desc;
using Sizes = dnnl::memory::dims;

// A primitive costs about 2 µs a call, and a millisecond or so to generate.
constexpr double kMinFlops = 3e7;
constexpr int64_t kMinTerms = 256;
constexpr int64_t kMinPixels = 256;

// oneDNN does not tell how much code it generated. It maps 256 KB for a kernel and touches part.
constexpr size_t kPrimitiveBytes = size_t{128} << 10;

Layout Floats(const Sizes& sizes, const Sizes& strides) {
  return {sizes, dnnl::memory::data_type::f32, strides};
}
Layout AnyFloats(const Sizes& sizes) {
  return {sizes, dnnl::memory::data_type::f32, dnnl::memory::format_tag::any};
}

// A dense tensor of `shape`, which oneDNN knows with its dimensions in `order`.
Layout Dense(const Shape& shape, const std::vector<int>& order) {
  Sizes sizes;
  Sizes strides;
  for (const int axis : order) {
    sizes.push_back(shape[axis]);
    strides.push_back(shape.size(axis + 1, shape.rank()));
  }
  return Floats(sizes, strides);
}

Layout ChannelsLast(const Shape& shape) {
  std::vector<int> order = {0, shape.rank() - 1};
  for (int axis = 1; axis + 1 < shape.rank(); ++axis) order.push_back(axis);
  return Dense(shape, order);
}

Sizes PerAxis(const Window& window, int64_t WindowAxis::* field, int64_t less = 0) {
  Sizes sizes;
  for (const WindowAxis& axis : window.axes) sizes.push_back(axis.*field - less);
  return sizes;
}

// The clamp is left to Clamp(), since oneDNN's turns NaN into a bound.
dnnl::primitive_attr Attributes(const Epilogue* epilogue) {
  dnnl::post_ops after;
  if (epilogue != nullptr && epilogue->has_addend()) after.append_sum();
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(
      dnnl::scratchpad_mode::user);  // The only mode safe across threads.
  attributes.set_post_ops(after);
  return attributes;
}

// `arguments` are those of the description's constructor that follow the engine.
template <class Primitive, class... Arguments>
typename Primitive::primitive_desc Describe(const OpBuilder& op, const Arguments&... arguments) {
  const OneDnnStream planning(*op.environment().pool);
  return {OneDnnEngine(), arguments..., /*allow_empty=*/true};
}

bool IsTuned(const dnnl::primitive_desc& description) {
  return description && !absl::StrContains(description.impl_info_str(), "ref");
}

dnnl::memory Wrap(const Layout& layout, const void* data) {
  return {layout, OneDnnEngine(), const_cast<void*>(data)};
}

// The weights, which are laid out as `plain`, scaled and in the primitive's layout. Neighbouring
// output channels are `channel_step` apart.
absl::StatusOr<Value> PackWeights(OpBuilder& op, const Layout& plain, const Layout& wanted,
                                  const Fusion& fusion, int64_t channel_step) {
  const Value& scale = fusion.scale;
  const Value& source = *op.constant(1);
  const Environment& environment = op.environment();
  const auto pack = [&]() -> absl::StatusOr<Value> {
    ASSIGN_OR_RETURN(Value scaled, Unpack(op.type(1), source, environment.allocator));
    if (scale.has_value()) {
      ASSIGN_OR_RETURN(scaled, scaled.Copy(environment.allocator));
      const std::span<const float> factors = scale.elements<float>();
      for (float *at = scaled.data<float>(), *end = at + scaled.size(); at < end;) {
        for (const float factor : factors) {
          for (int64_t i = 0; i < channel_step; ++i) *at++ *= factor;
        }
      }
    }
    ASSIGN_OR_RETURN(Value packed,
                     Value::Allocate(DType::kUint8, {static_cast<int64_t>(wanted.get_size())},
                                     environment.allocator));
    OneDnnStream stream(*environment.pool);
    dnnl::memory from = Wrap(plain, scaled.data());
    dnnl::memory to = Wrap(wanted, packed.data());
    dnnl::reorder(from, to).execute(stream.get(), from, to);
    return packed;
  };
  std::string key = "onednn";
  for (Layout layout : {plain, wanted})
    std::ranges::copy(layout.get_blob(), std::back_inserter(key));
  key.append(scale.data<char>(), scale.bytes());
  return op.Pack({&source}, std::move(key), pack);
}

// In place. NaN stays NaN.
void Clamp(const Threads& threads, float* values, int64_t count, float low, float high) {
  constexpr double kNanosecondsEach = 0.2;
  constexpr int64_t kTile = 4096;  // It stays in L1 from one bound to the other.
  std::array<MapInstruction, 2> code{};
  int length = 0;
  if (low != -INFINITY) code[length++] = {.function = VectorFunctionOf("Maximum"), .b = 1};
  if (high != INFINITY) code[length++] = {.function = VectorFunctionOf("Minimum"), .b = 2};
  if (length == 0) return;
  threads.ParallelFor(count, kNanosecondsEach, [&](int64_t begin, int64_t end) {
    for (int64_t at = begin; at < end; at += kTile) {
      const MapRegister registers[] = {{values + at, 0, 1}, {&low, 0, 0}, {&high, 0, 0}};
      Simd().map(code.data(), length, registers, 1, std::min(kTile, end - at));
    }
  });
}

Kernel Launch(OpBuilder& op, const dnnl::primitive_desc& description, const Value& weights,
              const std::optional<Epilogue>& epilogue) {
  op.Scratch(static_cast<int64_t>(description.scratchpad_desc().get_size()));
  op.Holds(kPrimitiveBytes);
  const OneDnnStream planning(*op.environment().pool);
  const auto execute = [=, primitive = dnnl::primitive(description),
                        source = description.src_desc(), result = description.dst_desc(),
                        packed = description.weights_desc(0), bias = description.weights_desc(1),
                        scratch = description.scratchpad_desc()](const Call& call,
                                                                 const float* biases) {
    OneDnnStream stream(call.pool());
    // The C interface takes the arguments in an array, where the C++ one allocates a map.
    std::array<dnnl::memory, 5> memories;
    std::array<dnnl_exec_arg_t, memories.size()> arguments{};
    int count = 0;
    const auto pass = [&](int role, const Layout& layout, const void* data) {
      memories[count] = Wrap(layout, data);
      arguments[count] = {role, memories[count].get()};
      ++count;
    };
    pass(DNNL_ARG_SRC, source, call.in(0));
    pass(DNNL_ARG_DST, result, call.out(0));
    if (scratch.get_size() > 0) pass(DNNL_ARG_SCRATCHPAD, scratch, call.scratch());
    if (weights.has_value()) pass(DNNL_ARG_WEIGHTS, packed, weights.data());
    if (biases != nullptr) pass(DNNL_ARG_BIAS, bias, biases);
    dnnl::error::wrap_c_api(
        dnnl::dnnl_primitive_execute(primitive.get(), stream.get().get(), count, arguments.data()),
        "oneDNN could not run a primitive");
  };
  const auto size = static_cast<int64_t>(description.dst_desc().get_size() / sizeof(float));
  return [=](const Call& call) {
    const Finish finish = epilogue ? epilogue->For(call) : Finish();
    auto* const out = call.out<float>(0);
    if (finish.addend != nullptr && finish.addend != out) std::copy_n(finish.addend, size, out);
    execute(call, finish.bias);
    Clamp(call, out, size, finish.low, finish.high);
  };
}

}  // namespace

bool UseOneDnn(const OpBuilder& op) {
  return op.environment().one_dnn == true && op.shape(0).size() > 0 && OneDnnIsPermitted();
}

// Its copy of the weights pays only under AVX-512, for wide windows over many pixels and channels.
bool UseOneDnn(const OpBuilder& op, const Convolution& conv) {
  if (op.environment().one_dnn) return UseOneDnn(op);
  return !op.request().fleeting && BestIsa() >= Isa::kAvx512 && conv.groups == 1 &&
         conv.flops() >= kMinFlops && conv.window.taps() > 1 &&
         conv.window.taps() * conv.window.channels >= kMinTerms &&
         conv.window.output_pixels() >= kMinPixels && OneDnnIsPermitted();
}

absl::StatusOr<Kernel> OneDnnConvolution(OpBuilder& op, const Convolution& conv) {
  const Window& window = conv.window;
  const int axes = static_cast<int>(window.axes.size());
  const Shape filter = Shape(PerAxis(window, &WindowAxis::size)) +
                       Shape{conv.group_inputs(), conv.groups, conv.group_outputs()};
  std::vector<int> order = {axes + 1, axes + 2, axes};  // Groups, outputs, inputs, and then taps.
  if (conv.groups == 1) order.erase(order.begin());
  for (int axis = 0; axis < axes; ++axis) order.push_back(axis);
  const Layout plain = Dense(filter, order);

  const Epilogue epilogue(op);
  const Fusion& fusion = epilogue.fusion();
  const auto description = Describe<dnnl::convolution_forward>(
      op, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
      ChannelsLast(window.InputShape()), AnyFloats(plain.get_dims()),
      fusion.bias.has_value() ? Floats({conv.output_channels}, {1}) : Layout(),
      ChannelsLast(conv.OutputShape()), PerAxis(window, &WindowAxis::stride),
      PerAxis(window, &WindowAxis::dilation, 1), PerAxis(window, &WindowAxis::pad_before),
      PerAxis(window, &WindowAxis::pad_after), Attributes(&epilogue));
  if (!IsTuned(description)) return Kernel();
  ASSIGN_OR_RETURN(const Value weights,
                   PackWeights(op, plain, description.weights_desc(), fusion, 1));
  return Launch(op, description, weights, epilogue);
}

absl::StatusOr<Kernel> OneDnnMatMul(OpBuilder& op, const MatrixProduct& product) {
  const Epilogue epilogue(op);
  const Fusion& fusion = epilogue.fusion();
  if (product.batch_b.size() != 1 || !product.transposes.empty()) return Kernel();
  const int64_t m = product.batch.size() * product.m;
  const int64_t k = product.k;
  const int64_t n = product.n;
  const auto description =
      Describe<dnnl::matmul>(op, Floats({m, k}, {k, 1}), AnyFloats({k, n}),
                             fusion.bias.has_value() ? Floats({1, n}, {n, 1}) : Layout(),
                             Floats({m, n}, {n, 1}), Attributes(&epilogue));
  if (!IsTuned(description)) return Kernel();
  const Layout plain = Floats({k, n}, product.transpose_b ? Sizes{1, k} : Sizes{n, 1});
  ASSIGN_OR_RETURN(const Value weights, PackWeights(op, plain, description.weights_desc(), fusion,
                                                    product.transpose_b ? k : 1));
  return Launch(op, description, weights, epilogue);
}

absl::StatusOr<Kernel> OneDnnPool(OpBuilder& op, const Window& window, bool maximum) {
  const auto description = Describe<dnnl::pooling_forward>(
      op, dnnl::prop_kind::forward_inference,
      maximum ? dnnl::algorithm::pooling_max : dnnl::algorithm::pooling_avg_exclude_padding,
      ChannelsLast(window.InputShape()), ChannelsLast(window.OutputShape(window.channels)),
      PerAxis(window, &WindowAxis::stride), PerAxis(window, &WindowAxis::size),
      PerAxis(window, &WindowAxis::dilation, 1), PerAxis(window, &WindowAxis::pad_before),
      PerAxis(window, &WindowAxis::pad_after), Attributes(nullptr));
  return IsTuned(description) ? Launch(op, description, {}, std::nullopt) : Kernel();
}

}  // namespace runnel::internal
