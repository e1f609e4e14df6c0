#include "kernels/op.h"

#include <algorithm>

#include "core/limits.h"
#include "kernels/environment.h"
#include "kernels/signature.h"

namespace runnel::internal {
namespace {

using Declared = Preparation::Output;

// The type that an op with `flags` computes `dtype` in.
DType Widened(DType dtype, uint32_t flags) {
  switch (dtype) {
    case DType::kFloat16:
    case DType::kBFloat16:
      return (flags & kWidenHalves) != 0 ? DType::kFloat32 : dtype;
    case DType::kInt8:
    case DType::kInt16:
    case DType::kUint8:
    case DType::kUint16:
      return (flags & kWidenSmallIntegers) != 0 ? DType::kInt32 : dtype;
    default:
      return dtype;
  }
}

bool WritesNothing(const Declared& output) {
  return output.kind == Declared::kFresh ? output.type.shape->size() == 0
                                         : output.kind != Declared::kSupplied;
}

}  // namespace

OpBuilder::OpBuilder(const Request& request) : request_(request) {
  result_.outputs.resize(request.outputs.size());
}

absl::StatusOr<Preparation> OpBuilder::Prepare(const Request& request) {
  OpBuilder op(request);
  if (op.ExpandWidened()) return std::move(op.result_);
  absl::StatusOr<Kernel> kernel;
  try {
    kernel = request.def->prepare(op);
  } catch (const std::exception&) {
    kernel = CurrentException();
  }
  RETURN_IF_ERROR(op.status_);
  ASSIGN_OR_RETURN(op.result_.kernel, std::move(kernel));
  if (op.result_.expansion) return std::move(op.result_);

  const std::vector<Declared>& outputs = op.result_.outputs;
  if (std::ranges::count(outputs, Declared::kUndeclared, &Declared::kind) > 0) {
    return absl::InternalError("the op left an output undeclared");
  }
  if (op.result_.scratch_bytes < 0 || op.result_.scratch_bytes > kMaxTensorBytes) {
    return PastLimit("the op needs more scratch space than the limit for a tensor");
  }
  const bool stateless = (request.def->flags & (kReadsState | kHasEffect)) == 0;
  if (stateless && std::ranges::all_of(outputs, WritesNothing)) op.result_.kernel = Kernel();
  return std::move(op.result_);
}

bool OpBuilder::ExpandWidened() {
  const auto narrow = [&](DType dtype) { return Widened(dtype, request_.def->flags) != dtype; };
  if (std::ranges::none_of(request_.inputs, [&](auto& in) { return narrow(in.type->dtype); })) {
    return false;
  }
  Expansion expansion;
  std::vector<Expansion::Ref> inputs;
  inputs.reserve(input_count());
  for (int i = 0; i < input_count(); ++i) {
    const Expansion::Ref input = Expansion::Input(i);
    inputs.push_back(
        narrow(dtype(i)) ? expansion.Cast(input, Widened(dtype(i), request_.def->flags)) : input);
  }
  const Expansion::Ref wide = expansion.Op(op_name(), std::move(inputs), *request_.attrs);
  std::vector<Expansion::Ref> outputs;
  outputs.reserve(output_count());
  for (int i = 0; i < output_count(); ++i) {
    const DType wanted = output_dtype(i);
    outputs.push_back(narrow(wanted) ? expansion.Cast(wide.Output(i), wanted) : wide.Output(i));
  }
  Expand(std::move(expansion), std::move(outputs));
  return true;
}

int OpBuilder::threads() const { return environment().pool->threads(); }

absl::Status OpBuilder::ExpectRank(int i, std::string_view name, int rank) const {
  if (shape(i).rank() == rank) return absl::OkStatus();
  return Invalid(name, " must have rank ", rank, " but is ", shape(i));
}

absl::Status OpBuilder::ExpectMinRank(int i, std::string_view name, int rank) const {
  if (shape(i).rank() >= rank) return absl::OkStatus();
  return Invalid(name, " must have rank ", rank, " or more but is ", shape(i));
}

absl::Status OpBuilder::ExpectSizes() const {
  const auto known = [](const OpInput& input) { return IsFullyKnown(input.type->shape); };
  return std::ranges::all_of(request_.inputs, known) ? absl::OkStatus()
                                                     : absl::UnavailableError("");
}

absl::StatusOr<Value> OpBuilder::ValueOf(int i) {
  const OpInput& input = request_.inputs[i];
  if (input.value == nullptr) return absl::UnavailableError("");
  if (!input.constant) result_.values_read.push_back(i);
  return *input.value;
}

absl::StatusOr<Dims> OpBuilder::IntsOf(int i) {
  if (dtype(i) != DType::kInt32 && dtype(i) != DType::kInt64) {
    return Invalid("input ", i, " is ", dtype(i), " but must be int32 or int64");
  }
  ASSIGN_OR_RETURN(const Value value, ValueOf(i));
  const Indices elements(value.dtype(), value.data());
  Dims ints(value.size());
  for (size_t k = 0; k < ints.size(); ++k) ints[k] = elements[static_cast<int64_t>(k)];
  return ints;
}

absl::StatusOr<int64_t> OpBuilder::IntOf(int i) {
  if (shape(i).size() != 1) return Invalid("input ", i, " must be a scalar but is ", shape(i));
  ASSIGN_OR_RETURN(const Dims ints, IntsOf(i));
  return ints[0];
}

absl::StatusOr<Shape> OpBuilder::ShapeOf(int i) {
  if (shape(i).rank() > 1 || shape(i).size() > kMaxRank) {
    return Invalid("input ", i, " must be a vector of at most ", kMaxRank, " sizes but is ",
                   shape(i));
  }
  ASSIGN_OR_RETURN(const Dims sizes, IntsOf(i));
  return Shape(sizes);
}

const Attr& OpBuilder::attr(std::string_view name) const {
  return request_.signature->Get(*request_.attrs, name);
}

Declared& OpBuilder::Declare(int i, Declared::Kind kind, TensorType type) {
  if (type.shape) status_.Update(CheckShape(type.dtype, *type.shape));
  if (type.dtype != output_dtype(i)) {
    status_.Update(Invalid("output ", i, " is ", type.dtype, ", not ", output_dtype(i)));
  }
  Declared& output = result_.outputs[i];
  output.kind = kind;
  output.type = std::move(type);
  return output;
}

void OpBuilder::Output(int i, Shape shape, uint64_t may_overwrite) {
  Declare(i, Declared::kFresh, {output_dtype(i), std::move(shape)}).may_overwrite = may_overwrite;
}

void OpBuilder::Contains(int i, int input, int64_t first) {
  result_.outputs[i].parts.emplace_back(input, first * static_cast<int64_t>(SizeOf(dtype(input))));
}

void OpBuilder::Alias(int i, int input, Shape shape, int64_t first) {
  Declared& output =
      Declare(i, Declared::kAlias, {output_dtype(i), std::move(shape), type(input).list});
  output.input = input;
  output.byte_offset = first * static_cast<int64_t>(SizeOf(dtype(input)));
}

void OpBuilder::Known(int i, Value value) {
  Declared& output = Declare(i, Declared::kKnown, TypeOf(value));
  output.value = std::move(value);
}

void OpBuilder::Supplied(int i, TensorType type) {
  Declare(i, Declared::kSupplied, std::move(type));
}

Kernel OpBuilder::Expand(Expansion expansion, std::vector<Expansion::Ref> outputs) {
  result_.expansion = std::move(expansion);
  result_.expansion_outputs = std::move(outputs);
  return {};
}

absl::StatusOr<Value> OpBuilder::Pack(std::initializer_list<const Value*> sources,
                                      std::string layout,
                                      absl::FunctionRef<absl::StatusOr<Value>()> pack) {
  ASSIGN_OR_RETURN(Value packed,
                   environment().weights.FindOrPack(sources, std::move(layout), pack));
  return result_.weights.emplace_back(std::move(packed));
}

}  // namespace runnel::internal
