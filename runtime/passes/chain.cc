#include "runtime/passes/chain.h"

#include <algorithm>
#include <array>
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
    const auto chain = op.attr("chain").As<Chain>();
    op.Output(0, chain->shape());
    op.Flops(chain->flops);
    if (op.shapes_only()) return Kernel();
    const auto kernel = std::make_shared<ChainKernel>(op, *chain);
    for (int64_t slice = 0; slice < chain->slices; ++slice)
      RETURN_IF_ERROR(kernel->AddSlice(op, *chain, chain->RowsOf(slice)));
    op.Scratch(kernel->lane_bytes_ * op.threads());
    op.ParallelCost(kernel->nanoseconds_ * static_cast<double>(chain->images()));
    return [kernel](const Call& call) { kernel->Run(call); };
  }

  ChainKernel(const OpBuilder& op, const Chain& chain)
      : images_(chain.images()), image_bytes_(kFirstInput + op.input_count()) {
    image_bytes_[kOutput] = Bytes(chain.shape().size()) / images_;
    for (const Chain::Stage& stage : chain.stages) {
      for (const auto [source, sliced] : stage.inputs) {
        if (sliced && source != Chain::Input::kPrevious)
          image_bytes_[kFirstInput + source] = Bytes(op.shape(source).size()) / images_;
      }
    }
  }

 private:
  struct Step {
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

    Node node = stage.node;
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
      const auto [source, sliced] = stage.inputs[i];
      inputs.push_back(sliced ? OpInput{&types[i]} : op.request().inputs[source]);
      if (!sliced) continue;
      types[i] = source == Chain::Input::kPrevious ? chain.stages[index - 1].node.types[0]
                                                   : op.type(source);
      (*types[i].shape)[0] = 1;
      (*types[i].shape)[chain.axis] = stage.Needs(i, rows).count;
    }
    ASSIGN_OR_RETURN(entry->second, PrepareNode(node, inputs, op.environment(), false));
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
          operands.push_back({.slot = kFirstInput + source,
                              .offset = sliced ? first * row_bytes(op.shape(source)) : 0});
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
      steps.push_back({&prepared->kernel, std::move(operands)});
    }
    return absl::OkStatus();
  }

  void Run(const Call& call) const {
    const int64_t count = std::ssize(slices_);
    const double each = nanoseconds_ / static_cast<double>(count);
    call.ParallelForLanes(images_ * count, each, [&](int64_t begin, int64_t end, int lane) {
      std::array<Value, kFirstInput + Chain::kMaxInputs> slots;
      Call inner(&call.pool(), call.allocator(), nullptr, slots.data());
      slots[kScratch].PointAt(call.scratch() + lane * lane_bytes_);
      slots[kScratchEnd].PointAt(call.scratch() + (lane + 1) * lane_bytes_);
      for (int64_t item = begin; item < end; ++item) {
        for (int slot = kOutput; slot < std::ssize(image_bytes_); ++slot) {
          const std::byte* const data = slot == kOutput ? call.out(0) : call.in(slot - kFirstInput);
          slots[slot].PointAt(data + item / count * image_bytes_[slot]);
        }
        for (const Step& step : slices_[item % count]) {
          inner.Bind(step.operands.data(), &step.operands.back());
          (*step.kernel)(inner).IgnoreError();  // No op that a chain takes can fail.
        }
      }
    });
  }

  int64_t images_;
  std::vector<int64_t> image_bytes_;  // By slot. Zero for an input that is not sliced.
  std::map<Variant, Preparation> prepared_;
  std::vector<std::vector<Step>> slices_;
  int64_t lane_bytes_ = 0;
  double nanoseconds_ = 0;  // For one image.
};

}  // namespace

RowRange Chain::Stage::Reach(int i, RowRange rows) const {
  if (i != 0 || !window) return rows;
  const WindowAxis& down = window->axes[0];
  return {rows.first * down.stride - down.pad_before,
          (rows.count - 1) * down.stride + (down.size - 1) * down.dilation + 1};
}

RowRange Chain::Stage::Needs(int i, RowRange rows) const {
  if (i != 0 || !window) return rows;
  const auto [first, count] = Reach(i, rows);
  const int64_t top = std::max<int64_t>(first, 0);
  return {top, std::min(first + count, window->axes[0].input) - top};
}

std::vector<RowRange> Chain::RowsOf(int64_t slice) const {
  const int64_t first = shape()[axis] * slice / slices;
  std::vector<RowRange> rows(stages.size(), {first, shape()[axis] * (slice + 1) / slices - first});
  for (size_t index = stages.size() - 1; index > 0; --index) {
    const std::vector<Input>& inputs = stages[index].inputs;
    const auto link = std::ranges::find(inputs, Input::kPrevious, &Input::source);
    rows[index - 1] = stages[index].Needs(static_cast<int>(link - inputs.begin()), rows[index]);
  }
  return rows;
}

const Op& ChainOp() {
  static const auto* const op =
      new Op({"_Chain", "inputs: N * float32 -> output: float32; chain: native(Chain)",
              ChainKernel::Prepare});
  return *op;
}

}  // namespace runnel::internal
