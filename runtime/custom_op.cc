#include "runtime/custom_op.h"

#include <utility>

#include "runtime/boundary.h"
#include "runtime/lower/structure.h"

namespace runnel {
namespace internal {
namespace {

// Calls the host's code, which may throw anything.
template <class Body>
absl::Status Guarded(Body body) try {
  body();
  return absl::OkStatus();
} catch (const Error& error) {
  return {static_cast<absl::StatusCode>(error.code()), error.what()};
} catch (const std::exception&) {
  return CurrentException();
} catch (...) {
  return absl::InternalError("the custom op threw an exception of an unknown type");
}

absl::Status RunCustom(const CustomOp::Kernel& kernel, int input_count,
                       std::span<const TensorType> types, const Call& call) {
  std::vector<Tensor> inputs;
  inputs.reserve(input_count);
  for (int i = 0; i < input_count; ++i) inputs.push_back(TensorAccess::Wrap(call.Input(i)));
  std::vector<Tensor> outputs(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    if (!types[i].shape) continue;
    ASSIGN_OR_RETURN(Value zeros, Value::Zeros(types[i].dtype, *types[i].shape, call.allocator()));
    outputs[i] = TensorAccess::Wrap(std::move(zeros));
  }
  RETURN_IF_ERROR(Guarded([&] { kernel(inputs, outputs); }));
  for (int i = 0; i < std::ssize(types); ++i) {
    const Shape shape(outputs[i].shape());
    if (outputs[i].dtype() != types[i].dtype || !Matches(types[i].shape, shape)) {
      return Invalid("output ", i, " is ", outputs[i].dtype(), shape, " but is declared as ",
                     types[i].dtype, types[i].shape ? types[i].shape->ToString() : "");
    }
    ASSIGN_OR_RETURN(Value value, TensorAccess::Get(outputs[i])->Owned(call.allocator()));
    call.Set(i, std::move(value));
  }
  return absl::OkStatus();
}

void ExpectIndex(std::string_view kind, int index, int count) {
  if (index < 0 || index >= count)
    Throw(Invalid("there is no ", kind, " ", index, "; the node has ", count));
}

template <class T>
const std::vector<T>& ListOf(const OpBuilder& op, std::string_view name,
                             std::vector<T> Attr::* field) {
  const Attr* attr = op.request().signature->Find(*op.request().attrs, name);
  if (attr == nullptr ||
      ((attr->*field).empty() &&
       !(attr->is_list && attr->ints.empty() && attr->floats.empty() && attr->strings.empty()))) {
    Throw(Invalid("the node has no attribute \"", name, "\" of that kind"));
  }
  return attr->*field;
}

template <class T>
T OnlyOf(const OpBuilder& op, std::string_view name, std::vector<T> Attr::* field) {
  const std::vector<T>& list = ListOf(op, name, field);
  if (list.size() != 1) Throw(Invalid("attribute \"", name, "\" is a list"));
  return list[0];
}

}  // namespace

struct CustomOpAccess {
  // What an Op's views point into. Its name has a prefix, so that no pass takes it for a built-in.
  struct Text {
    CustomOp custom;
    std::string prefixed_name = "custom:" + custom.name;
  };
  struct Adopted : Text, Op {
    explicit Adopted(const CustomOp& source)
        : Text{source},
          Op({prefixed_name, custom.signature, Prepare, custom.stateful ? kHasEffect : 0U}) {}
  };

  static absl::StatusOr<Kernel> Prepare(OpBuilder& op) {
    const CustomOp& custom = static_cast<const Adopted*>(op.request().def)->custom;
    OpSetup setup(op);
    CustomOp::Kernel kernel;
    RETURN_IF_ERROR(Guarded([&] { kernel = custom.prepare(setup); }));
    std::vector<TensorType> types(op.output_count());
    for (const auto& [output, shape] : setup.shapes_) types[output].shape = Shape(shape);
    for (int i = 0; i < op.output_count(); ++i) {
      types[i].dtype = op.output_dtype(i);
      if (types[i].shape) RETURN_IF_ERROR(CheckShape(types[i].dtype, *types[i].shape));
      op.Supplied(i, types[i]);
    }
    return [kernel, types, inputs = op.input_count()](const Call& call) {
      return RunCustom(kernel, inputs, types, call);
    };
  }
};

absl::StatusOr<std::shared_ptr<const Op>> AdoptCustomOp(const CustomOp& custom) {
  auto op = std::make_shared<const CustomOpAccess::Adopted>(custom);
  absl::Status status = op->parsed.status();
  if (!status.ok()) status = Invalid(status.message());
  if (!custom.prepare) status = Invalid("it has no prepare function");
  if (StructureOf(custom.name).role != NodeRole::kNone)
    status = Invalid("that op is part of a graph's structure, and cannot be replaced");
  if (!status.ok()) return Within(status, "custom op \"", custom.name, "\"");
  return op;
}

}  // namespace internal

using internal::Attr;

int OpSetup::input_count() const { return op_.input_count(); }

DType OpSetup::dtype(int input) const {
  internal::ExpectIndex("input", input, input_count());
  return op_.dtype(input);
}

std::vector<int64_t> OpSetup::shape(int input) const {
  internal::ExpectIndex("input", input, input_count());
  return {op_.shape(input).begin(), op_.shape(input).end()};
}

int64_t OpSetup::Int(std::string_view name) const {
  return internal::OnlyOf(op_, name, &Attr::ints);
}
bool OpSetup::Bool(std::string_view name) const { return Int(name) != 0; }
float OpSetup::Float(std::string_view name) const {
  return internal::OnlyOf(op_, name, &Attr::floats);
}
std::string OpSetup::String(std::string_view name) const {
  return internal::OnlyOf(op_, name, &Attr::strings);
}
std::vector<int64_t> OpSetup::Ints(std::string_view name) const {
  return internal::ListOf(op_, name, &Attr::ints);
}
std::vector<float> OpSetup::Floats(std::string_view name) const {
  return internal::ListOf(op_, name, &Attr::floats);
}
std::vector<std::string> OpSetup::Strings(std::string_view name) const {
  return internal::ListOf(op_, name, &Attr::strings);
}

void OpSetup::Output(int output, const std::vector<int64_t>& shape) {
  internal::ExpectIndex("output", output, op_.output_count());
  shapes_.emplace_back(output, shape);
}

}  // namespace runnel
