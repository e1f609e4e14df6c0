// The Apply ops, which update a variable and its optimizer's slots in place.

#include <algorithm>
#include <mutex>
#include <vector>

#include "kernels/op.h"
#include "kernels/state/variable.h"
#include "kernels/train/rules.h"

namespace runnel::internal {
namespace {

constexpr double kElementNanoseconds = 0.4;  // For each of a rule's variables.
constexpr double kVariableNanoseconds = 40;  // Finding, locking and checking one.

// The work of one Apply op, whose inputs start at `first` among the step's.
class Update {
 public:
  static absl::StatusOr<Update> Make(OpBuilder& op, const UpdateRule& rule, int first,
                                     bool sparse) {
    Update update;
    update.rule_ = &rule;
    update.first_ = first;
    update.sparse_ = sparse;
    update.option_ = !rule.option.empty() && op.Bool(rule.option);
    const int gradient = first + rule.gradient;
    update.dtype_ = op.dtype(gradient);
    update.shape_ = op.shape(gradient);
    ASSIGN_OR_RETURN(update.function_, rule.function(update.dtype_));
    for (int i = 0; i < rule.variables; ++i)
      RETURN_IF_ERROR(op.ExpectRank(first + i, "a variable's handle", 0));
    for (int i = 0; i < rule.scalars; ++i)
      RETURN_IF_ERROR(op.ExpectRank(update.Scalar(i), "a hyperparameter", 0));
    if (sparse &&
        (update.shape_.rank() == 0 || op.shape(gradient + 1) != update.shape_.Sub(0, 1))) {
      return Invalid(
          "indices must be a vector with an entry for each row of the gradient, but are ",
          op.shape(gradient + 1), " for ", update.shape_);
    }
    return update;
  }

  double nanoseconds() const {
    return rule_->variables *
           (kVariableNanoseconds + kElementNanoseconds * static_cast<double>(shape_.size()));
  }

  absl::Status operator()(const Call& call) const {
    std::array<Variable*, UpdateOperands::kMaxVariables> variables = {};
    for (int i = 0; i < rule_->variables; ++i) {
      ASSIGN_OR_RETURN(variables[i], Variable::Of(*call.in<Handle>(first_ + i)));
    }
    const auto extent = sparse_ ? Variable::Extent::kRows : Variable::Extent::kWhole;
    return Variable::UpdateAll(
        std::span(variables).first(rule_->variables), extent, call.allocator(),
        [&](std::span<const Value* const> values) -> absl::Status {
          RETURN_IF_ERROR(Check(*variables[0], values));
          if (sparse_) return UpdateRows(call, values);
          call.ParallelFor(shape_.size(), kElementNanoseconds * rule_->variables,
                           [&](int64_t begin, int64_t end) {
                             UpdateRange(call, values, begin, begin, end - begin);
                           });
          return absl::OkStatus();
        });
  }

 private:
  int Scalar(int i) const {
    const int input = rule_->variables + i;
    return first_ + input + (input < rule_->gradient ? 0 : sparse_ ? 2 : 1);
  }

  absl::Status Check(const Variable& variable, std::span<const Value* const> values) const {
    const Shape& shape = values[0]->shape();
    const bool fits = sparse_ ? shape.rank() > 0 && shape.Sub(1) == shape_.Sub(1) : shape == shape_;
    for (const Value* value : values) {
      if (fits && value->dtype() == dtype_ && value->shape() == shape) continue;
      return Invalid("variable \"", variable.name(), "\" or a slot of it is ", value->dtype(),
                     value->shape(), " but the gradient is ", dtype_, shape_);
    }
    return absl::OkStatus();
  }

  void UpdateRange(const Call& call, std::span<const Value* const> values, int64_t from, int64_t to,
                   int64_t count) const {
    const size_t size = SizeOf(dtype_);
    UpdateOperands operands{.gradient = call.in(first_ + rule_->gradient) + from * size,
                            .count = count,
                            .option = option_};
    for (size_t i = 0; i < values.size(); ++i)
      operands.variables[i] = values[i]->data() + to * size;
    for (int i = 0; i < rule_->scalars; ++i) operands.scalars[i] = call.in(Scalar(i));
    function_(operands);
  }

  // In order, since an index may repeat.
  absl::Status UpdateRows(const Call& call, std::span<const Value* const> values) const {
    const Indices rows = call.indices(first_ + rule_->gradient + 1);
    const Shape& shape = values[0]->shape();
    for (int64_t i = 0; i < shape_[0]; ++i) {
      if (rows[i] < 0 || rows[i] >= shape[0]) {
        return Invalid("index ", rows[i], " is out of range for a variable of shape ", shape);
      }
    }
    const int64_t width = shape.size(1, shape.rank());
    for (int64_t i = 0; i < shape_[0]; ++i)
      UpdateRange(call, values, i * width, rows[i] * width, width);
    return absl::OkStatus();
  }

  const UpdateRule* rule_ = nullptr;
  UpdateRule::Function function_ = nullptr;
  int first_ = 0;
  bool sparse_ = false;
  bool option_ = false;
  DType dtype_ = DType::kInvalid;
  Shape shape_;  // Of the gradient.
};

template <bool kSparse>
absl::StatusOr<Kernel> Apply(OpBuilder& op) {
  if (op.output_count() > 0) op.Alias(0, 0, op.shape(0));
  ASSIGN_OR_RETURN(Update update, Update::Make(op, *RuleOf(op.op_name()), 0, kSparse));
  op.ParallelCost(update.nanoseconds());
  return update;
}

// The inputs of several dense ops called `op`, one after another, with no variable in common. The
// threads share out the small updates, and then work together on each large one.
absl::StatusOr<Kernel> FusedApply(OpBuilder& op) {
  constexpr double kLargeNanoseconds = 50'000;
  const UpdateRule& rule = *RuleOf(op.String("op"));
  std::vector<Update> small;
  std::vector<Update> large;
  double small_total = 0;
  double total = 0;
  for (int first = 0; first < op.input_count(); first += rule.variables + rule.scalars + 1) {
    ASSIGN_OR_RETURN(Update update, Update::Make(op, rule, first, false));
    const double cost = update.nanoseconds();
    total += cost;
    if (cost < kLargeNanoseconds) small_total += cost;
    (cost < kLargeNanoseconds ? small : large).push_back(std::move(update));
  }
  op.ParallelCost(total);
  const double each = small_total / std::max<double>(1, static_cast<double>(small.size()));
  return [=](const Call& call) {
    std::mutex mutex;
    absl::Status status;
    const auto run = [&](std::span<const Update> updates) {
      for (const Update& update : updates) {
        if (absl::Status failure = update(call); !failure.ok()) {
          const std::lock_guard lock(mutex);
          status.Update(std::move(failure));
        }
      }
    };
    call.ParallelFor(std::ssize(small), each, [&](int64_t begin, int64_t end) {
      run(std::span(small).subspan(begin, end - begin));
    });
    run(large);
    return status;
  };
}

// An op comes for RESOURCE variables or for BOTH kinds, with inputs `before` and `after` its
// gradient.
#define OPTIONS "use_nesterov: b = false, update_slots: b = true, multiply_linear_by_lr: b = false"
#define RESOURCE(kind, name, inputs, sparse)                                                \
  {"Resource" kind name, "var: resource, " inputs " ->; T: float, " OPTIONS, Apply<sparse>, \
   kHasEffect}
#define BOTH(kind, name, inputs, sparse)                                                        \
  RESOURCE(kind, name, inputs, sparse), {                                                       \
    kind name, "var: resource, " inputs " -> out: resource; T: float, " OPTIONS, Apply<sparse>, \
        kHasEffect | kRefOutput                                                                 \
  }
#define DENSE(forms, name, before, after) forms("Apply", name, before "grad: T" after, false)
#define DENSE_AND_SPARSE(forms, name, before, after) \
  DENSE(forms, name, before, after),                 \
      forms("SparseApply", name, before "grad: T, indices: index" after, true)
#define ADAM "beta1_power: T, beta2_power: T, lr: T, beta1: T, beta2: T, epsilon: T, "
#define RMS_PROP "ms: resource, mom: resource, lr: T, rho: T, momentum: T, epsilon: T, "

constexpr OpDef kOps[] = {
    DENSE(BOTH, "GradientDescent", "alpha: T, ", ""),
    DENSE_AND_SPARSE(BOTH, "Momentum", "accum: resource, lr: T, ", ", momentum: T"),
    DENSE_AND_SPARSE(RESOURCE, "KerasMomentum", "accum: resource, lr: T, ", ", momentum: T"),
    DENSE(BOTH, "Adam", "m: resource, v: resource, " ADAM, ""),
    DENSE(RESOURCE, "AdamWithAmsgrad", "m: resource, v: resource, vhat: resource, " ADAM, ""),
    DENSE_AND_SPARSE(BOTH, "Adagrad", "accum: resource, lr: T, ", ""),
    DENSE_AND_SPARSE(BOTH, "AdagradV2", "accum: resource, lr: T, epsilon: T, ", ""),
    DENSE_AND_SPARSE(BOTH, "RMSProp", RMS_PROP, ""),
    DENSE_AND_SPARSE(BOTH, "CenteredRMSProp", "mg: resource, " RMS_PROP, ""),
    DENSE_AND_SPARSE(BOTH, "Ftrl", "accum: resource, linear: resource, ",
                     ", lr: T, l1: T, l2: T, lr_power: T"),
    DENSE_AND_SPARSE(BOTH, "FtrlV2", "accum: resource, linear: resource, ",
                     ", lr: T, l1: T, l2: T, l2_shrinkage: T, lr_power: T"),
    {"_FusedApply", "inputs: types ->; types: list(type), op: s, " OPTIONS, FusedApply, kHasEffect},
};

}  // namespace

std::vector<OpTable> TrainFamily() { return {kOps}; }

}  // namespace runnel::internal
