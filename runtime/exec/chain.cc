// Runs the body of a _Chain a slice at a time.

#include "runtime/graph/chain.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <map>

#include "runtime/graph/prepare.h"

namespace runnel::internal {
namespace {

// What the operands of a slice's steps point into.
enum Slot { kScratch, kScratchEnd, kOutput, kFirstInput };

int64_t Bytes(int64_t floats) { return floats * int64_t{sizeof(float)}; }

class ChainKernel {
 public:
  static absl::StatusOr<Kernel> Prepare(OpBuilder& op) {
    const Graph& body = *op.request().bodies[0];
    std::vector<const Node*> path;
    double flops = 0;  // As the model states them, with no row counted twice.
    for (const auto& node : body.nodes()) {
      if (node->op == nullptr) continue;
      ASSIGN_OR_RETURN(const Preparation whole,
                       PrepareNode(*node, op.environment(), Purpose::kShapes));
      flops += whole.flops;
      path.push_back(node.get());
    }
    std::optional<Chain> chain = Chain::Of(path, static_cast<int>(op.Int("axis")));
    if (!chain) return Invalid("its stages do not line up");
    chain->slices = op.Int("slices");
    op.Output(0, chain->shape());
    op.Flops(flops);
    if (op.shapes_only()) return Kernel();
    const auto kernel = std::make_shared<ChainKernel>(op, body, *chain);
    for (int64_t slice = 0; slice < chain->slices; ++slice)
      RETURN_IF_ERROR(kernel->AddSlice(op, *chain, chain->RowsOf(slice)));
    op.Narrowed(kernel->Narrowest());
    op.Scratch(kernel->lane_bytes_ * op.threads());
    op.ParallelCost(kernel->nanoseconds_ * static_cast<double>(chain->images()));
    return [kernel](const Call& call) { return kernel->Run(call); };
  }

  ChainKernel(OpBuilder& op, const Graph& body, const Chain& chain)
      : images_(chain.images()), output_image_bytes_(Bytes(chain.shape().size()) / images_) {
    for (const Chain::Stage& stage : chain.stages) {
      for (const auto [index, sliced] : stage.inputs) {
        if (index == Chain::Input::kPrevious) continue;
        const Port port = chain.inputs[index];
        const Value& constant = port.node->value;
        if (constant.exclusive()) op.Holds(constant.bytes());  // It was folded for this Plan alone.
        sources_.push_back(
            {constant,
             static_cast<int>(std::ranges::find(body.inputs, port.node) - body.inputs.begin()),
             sliced ? Bytes(port.shape()->size()) / images_ : 0});
      }
    }
  }

 private:
  // Where one of the Chain's inputs is.
  struct Source {
    Value constant;
    int input;            // Of the call, if there is no constant.
    int64_t image_bytes;  // Zero if it is not sliced.
  };

  struct Step {
    const Node* node;
    const Kernel* kernel;
    std::vector<Operand> operands;  // The inputs, the scratch space and the output.
  };

  // What tells a stage's kernels apart: its index, its rows, and the padding above and below.
  using Variant = std::array<int64_t, 4>;

  absl::StatusOr<const Preparation*> PrepareStage(OpBuilder& op, const Chain& chain, int64_t index,
                                                  RowRange rows) {
    const Chain::Stage& stage = chain.stages[index];
    const RowRange reach = stage.Reach(0, rows);
    const RowRange needs = stage.Needs(0, rows);
    const int64_t above = needs.first - reach.first;
    const int64_t below = reach.count - needs.count - above;
    const auto [entry, fresh] = prepared_.try_emplace({index, rows.count, above, below});
    if (!fresh) return &entry->second;

    Node node = *stage.node;
    if (stage.window) {
      const WindowAxis& across = stage.window->axes[1];
      node.attrs.Set("padding", "EXPLICIT");
      node.attrs.Set(
          "explicit_paddings",
          std::vector<int64_t>{0, 0, above, below, across.pad_before, across.pad_after, 0, 0});
    }
    std::vector<TensorType> types(stage.inputs.size());
    std::vector<OpInput> inputs;
    for (int i = 0; i < std::ssize(types); ++i) {
      const Port port = node.inputs[i];
      const bool sliced = stage.inputs[i].sliced;
      const Value* constant = sliced ? nullptr : port.constant();
      inputs.push_back({&(types[i] = port.type()), constant, constant != nullptr});
      if (!sliced) continue;
      (*types[i].shape)[0] = 1;
      (*types[i].shape)[chain.axis] = stage.Needs(i, rows).count;
    }
    ASSIGN_OR_RETURN(entry->second, PrepareNode(node, inputs, op.environment(), Purpose::kLasting));
    if (!entry->second.kernel) return absl::InternalError("a slice has no kernel of its own");
    op.Holds(entry->second.held_bytes);
    return &entry->second;
  }

  // A stage's result and its scratch space follow each other, at the start of the lane for even
  // stages and at the end for odd ones, so no stage overwrites what it reads.
  absl::Status AddSlice(OpBuilder& op, const Chain& chain, const std::vector<RowRange>& rows) {
    const auto row_bytes = [&](const Shape& shape) { return Bytes(chain.RowFloats(shape)); };
    std::vector<Step>& steps = slices_.emplace_back();
    Operand previous;
    int64_t previous_bytes = 0;
    for (int64_t index = 0; index < std::ssize(rows); ++index) {
      const Chain::Stage& stage = chain.stages[index];
      ASSIGN_OR_RETURN(const Preparation* prepared, PrepareStage(op, chain, index, rows[index]));
      nanoseconds_ += prepared->nanoseconds.value_or(0);
      std::vector<Operand> operands;
      for (int i = 0; i < std::ssize(stage.inputs); ++i) {
        const auto [source, sliced] = stage.inputs[i];
        if (source == Chain::Input::kPrevious) {
          operands.push_back(previous);
        } else {
          const int64_t first = sliced ? stage.Needs(i, rows[index]).first : 0;
          operands.push_back(
              {.slot = kFirstInput + source,
               .offset = sliced ? first * row_bytes(*chain.inputs[source].shape()) : 0});
        }
      }
      const bool last = index + 1 == std::ssize(rows);
      const int64_t result_bytes =
          last ? 0 : RoundUp(Bytes(prepared->outputs[0].type.shape->size()), kAlignment);
      const int64_t bytes = result_bytes + RoundUp(prepared->scratch_bytes, kAlignment);
      lane_bytes_ = std::max(lane_bytes_, previous_bytes + bytes);
      const bool even = index % 2 == 0;
      const Slot side = even ? kScratch : kScratchEnd;
      previous = {.slot = side, .offset = even ? 0 : -result_bytes};
      previous_bytes = result_bytes;
      operands.push_back({.slot = side, .offset = even ? result_bytes : -bytes});
      operands.push_back(
          last ? Operand{.slot = kOutput, .offset = rows[index].first * row_bytes(chain.shape())}
               : previous);
      steps.push_back({stage.node, &prepared->kernel, std::move(operands)});
    }
    return absl::OkStatus();
  }

  // The narrowest type that a stage multiplies in, if any is narrower than float32.
  DType Narrowest() const {
    DType narrowest = DType::kInvalid;
    for (const auto& [variant, prepared] : prepared_) {
      if (prepared.narrowed == DType::kInvalid) continue;
      if (narrowest == DType::kInvalid || SizeOf(prepared.narrowed) < SizeOf(narrowest))
        narrowest = prepared.narrowed;
    }
    return narrowest;
  }

  absl::Status Run(const Call& call) const {
    const int64_t count = std::ssize(slices_);
    const double each = nanoseconds_ / static_cast<double>(count);
    std::atomic<bool> failed = false;
    absl::Status first_error;
    call.ParallelForLanes(images_ * count, each, [&](int64_t begin, int64_t end, int lane) {
      absl::Status status = RunSlices(call, begin, end, lane);
      if (!status.ok() && !failed.exchange(true)) first_error = std::move(status);
    });
    return first_error;
  }

  // Slices are counted through all the images.
  absl::Status RunSlices(const Call& call, int64_t begin, int64_t end, int lane) const {
    const int64_t count = std::ssize(slices_);
    std::array<Value, kFirstInput + Chain::kMaxInputs> slots;
    Call inner(&call.pool(), call.allocator(), nullptr, slots.data());
    slots[kScratch].PointAt(call.scratch() + lane * lane_bytes_);
    slots[kScratchEnd].PointAt(call.scratch() + (lane + 1) * lane_bytes_);
    for (int64_t item = begin; item < end; ++item) {
      const int64_t image = item / count;
      slots[kOutput].PointAt(call.out(0) + image * output_image_bytes_);
      for (size_t i = 0; i < sources_.size(); ++i) {
        const auto& [constant, input, image_bytes] = sources_[i];
        const std::byte* const data = constant.has_value() ? constant.data() : call.in(input);
        slots[kFirstInput + i].PointAt(data + image * image_bytes);
      }
      for (const Step& step : slices_[item % count]) {
        inner.Bind(step.operands.data(), &step.operands.back());
        if (const absl::Status status = (*step.kernel)(inner); !status.ok())
          return AtNode(status, *step.node);
      }
    }
    return absl::OkStatus();
  }

  int64_t images_;
  int64_t output_image_bytes_;
  std::vector<Source> sources_;
  std::map<Variant, Preparation> prepared_;
  std::vector<std::vector<Step>> slices_;
  int64_t lane_bytes_ = 0;
  double nanoseconds_ = 0;  // For one image.
};

constexpr OpDef kOps[] = {
    {"_Chain", "inputs: N * float32 -> output: float32; axis: i, slices: i", ChainKernel::Prepare}};

}  // namespace

OpTable ChainOps() { return kOps; }

}  // namespace runnel::internal
