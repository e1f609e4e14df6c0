#ifndef RUNNEL_RUNTIME_EXEC_PLAN_H_
#define RUNNEL_RUNTIME_EXEC_PLAN_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/shelf.h"
#include "kernels/environment.h"
#include "runtime/graph/graph.h"

namespace runnel::internal {

class Frame;

// The parts of a Step that most steps lack, and those that only errors and profiles need.
struct StepDetails {
  const Node* node = nullptr;
  Operand guard = {.slot = -1};
  std::vector<std::pair<int32_t, TensorType>> allocate;  // Slots to fill before the kernel runs.
  std::vector<int32_t> release;                          // Slots that no later step reads.
  int late = -1;  // If the node can be prepared only during a Run: its cache's index in the Frame.
  double flops = 0;
  DType narrowed = DType::kInvalid;  // As in Preparation.
  bool fills = false;  // Each output has its memory before the kernel runs, and no other has it.
  bool fetch = false;  // The step only delivers an output of `node` to the caller.
};

struct Step {
  Kernel kernel;
  const Operand* inputs = nullptr;
  const Operand* outputs = nullptr;
  bool plain = true;  // Running it is calling the kernel and no more.
};

// An input or an output of a Plan.
struct Terminal {
  TensorType type;
  bool used = false;  // Some step reads or writes the tensor that the caller puts in its slot.
};

// Steps that one thread runs in a row.
struct Task {
  int begin = 0;  // Into Plan::steps.
  int end = 0;
  int predecessors = 0;
  std::vector<int> successors;  // The one with the longest way to go first.
};

// What a Plan may do with the tensors that cross its boundary. By default its inputs stay the
// caller's, and each output whose shape is known is written where the caller wants it.
struct Handover {
  int consumable = 0;   // This many of the first inputs are given for good: a step may take them.
  bool shares = false;  // An output may be a tensor that exists already, such as an input.
};

// How to run a graph on inputs of given types. Immutable, and shared by concurrent Runs.
//
// A Frame's slots hold, in this order: the inputs, the outputs, the arena, and then constants and
// tensors from the block pool.
struct Plan {
  // Plans a specialised graph as it is. See Plan::fleeting.
  static std::shared_ptr<const Plan> Make(Graph graph, Handover handover, Environment& environment,
                                          bool fleeting);

  // Specialises and tunes `graph`, and plans the result.
  static absl::StatusOr<std::shared_ptr<const Plan>> Build(const Graph& graph,
                                                           std::span<const TensorType> inputs,
                                                           Handover handover,
                                                           Environment& environment);

  explicit Plan(Environment& session_environment);
  ~Plan();

  int input_count() const { return static_cast<int>(graph.inputs.size()); }
  int output_count() const { return static_cast<int>(graph.outputs.size()); }
  int arena_slot() const { return input_count() + output_count(); }
  std::span<const Terminal> inputs() const { return std::span(boundary).first(input_count()); }
  const TensorType& input_type(int i) const { return boundary[i].type; }
  const TensorType& output_type(int i) const { return boundary[input_count() + i].type; }
  bool reads_input(int i) const { return boundary[i].used; }

  // Whether output `i` is written into a tensor that is there before the Run.
  bool fills_output(int i) const { return boundary[input_count() + i].used; }

  Environment& environment;
  const uint64_t id;               // Never the same for two Plans.
  Graph graph;                     // Owns the types and nodes that the steps point to.
  std::vector<Terminal> boundary;  // By slot. Loops read it in each iteration, so it is compact.
  std::vector<Step> steps;
  std::vector<StepDetails> details;  // One for each step.
  std::vector<Task> tasks;           // Empty if the steps simply run in order on the caller.
  std::vector<Operand> operands;
  std::vector<Value> slots;             // As a new Frame's are: empty, but for the constants.
  std::vector<int32_t> pooled_slots;    // All that hold tensors from the block pool.
  std::vector<int32_t> leftover_slots;  // Those of them that no step releases.
  std::vector<Value> weights;
  int64_t arena_bytes = 0;
  int late_steps = 0;
  double nanoseconds = 0;  // An estimate, on one core.
  size_t bytes = 0;        // An estimate of what keeping the Plan costs, without packed weights.
  bool fleeting = false;   // It was bound in haste, for shapes that may never come again.
  absl::Status defect;     // The error of a step that no guard holds back and that is sure to fail.

  mutable std::atomic<int64_t> runs = 0;  // Counted while it is fleeting.

  mutable Shelf<Frame> frames;  // Those that no Run is using.
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_EXEC_PLAN_H_
