// Builds a Plan: prepares each node, schedules the steps, and then places their memory.

#include "runtime/exec/plan.h"

#include <algorithm>
#include <atomic>

#include "absl/container/flat_hash_set.h"
#include "runtime/exec/buffers.h"
#include "runtime/exec/frame.h"
#include "runtime/exec/pass_through.h"
#include "runtime/exec/schedule.h"
#include "runtime/graph/prepare.h"
#include "runtime/passes/passes.h"

namespace runnel::internal {
namespace {

using Declared = Preparation::Output;

// AddressSanitizer cannot see an overrun inside an arena, so there each buffer is its own block.
#ifdef RUNNEL_ASAN
constexpr bool kUseArena = false;
#else
constexpr bool kUseArena = true;
#endif

constexpr double kStepNanoseconds = 20;
constexpr double kLateStepNanoseconds = 2'000;  // A guess, since its sizes are unknown.

// Roughly a node with its step, operands, closure and share of a Frame.
constexpr size_t kBytesPerNode = 1024;

std::atomic<uint64_t> next_plan_id = 0;

// A tensor: a view into a buffer.
struct View {
  int buffer = 0;
  int64_t offset = 0;
  const TensorType* type = nullptr;
  bool whole = true;  // It spans the buffer.
};

int64_t BytesOf(const TensorType& type) {
  return type.shape->size() * static_cast<int64_t>(SizeOf(type.dtype));
}

bool IsUpdatedInPlace(const Node& input) {
  return std::ranges::any_of(input.readers, [&](const Node* reader) {
    return reader != nullptr && (reader->flags & kUpdatesInput) != 0 &&
           reader->inputs[0].node == &input;
  });
}

class Planner {
 public:
  Planner(Plan& plan, Handover handover)
      : plan_(plan), handover_(handover), views_(plan.graph.nodes().size()) {}

  void Build() {
    plan_.slots.resize(plan_.arena_slot() + 1);
    for (int i = 0; i < plan_.input_count(); ++i) {
      Node& input = *plan_.graph.inputs[i];
      // Only what is changed in place gains by being taken over; the rest stays for the caller.
      const bool given = i < handover_.consumable &&
                         (input.types[0].dtype == DType::kVariant || IsUpdatedInPlace(input));
      const int buffer = AddBuffer({.kind = given ? Buffer::kPooled : Buffer::kFixed, .slot = i});
      views_[input.id] = {{buffer, 0, input.types.data()}};
      plan_.boundary.push_back({input.types[0].Unlabelled(), !input.readers.empty()});
    }
    for (const auto& node : plan_.graph.nodes()) {
      if (node->value.has_value()) views_[node->id] = {AddConstant(node->value, node->types[0])};
      if (node->op != nullptr) AddNode(*node);
    }
    for (int i = 0; i < plan_.output_count(); ++i) AddOutput(i);

    const Schedule schedule(jobs_, plan_.environment.pool->threads());
    JoinBuffers(buffers_);
    plan_.arena_bytes = PlaceBuffers(buffers_, schedule);
    PlanReleases(schedule);
    Assemble(schedule);
  }

 private:
  // A step before memory is placed.
  struct Draft {
    Kernel kernel;
    std::vector<View> inputs;
    std::optional<View> guard;
    std::vector<View> outputs;  // The scratch space, and then the outputs.
    StepDetails details;
  };

  int AddBuffer(Buffer buffer) {
    buffers_.push_back(std::move(buffer));
    return static_cast<int>(buffers_.size()) - 1;
  }

  int32_t AddSlot(Value value = {}) {
    plan_.slots.push_back(std::move(value));
    return static_cast<int32_t>(plan_.slots.size()) - 1;
  }

  View AddConstant(const Value& value, const TensorType& type) {
    if (value.exclusive()) plan_.bytes += value.bytes();  // It was folded for this Plan alone.
    return {AddBuffer({.kind = Buffer::kFixed, .slot = AddSlot(value)}), 0, &type};
  }

  View ViewOf(Port port) const { return views_[port.node->id][port.index]; }
  int job() const { return static_cast<int>(jobs_.size()); }

  // A buffer that the next step writes.
  View AddPooled(const TensorType* type) {
    return {
        AddBuffer({.kind = Buffer::kPooled, .slot = AddSlot(), .produced = true, .users = {job()}}),
        0, type};
  }

  View AddFresh(const TensorType& type, Draft& draft) {
    if (kUseArena && !IsBoxed(type.dtype)) {
      return {AddBuffer({.slot = plan_.arena_slot(),
                         .bytes = BytesOf(type),
                         .produced = true,
                         .users = {job()}}),
              0, &type};
    }
    const View view = AddPooled(&type);
    draft.details.allocate.emplace_back(buffers_[view.buffer].slot, type);
    return view;
  }

  // A part is copied, so that holding it does not hold the whole.
  static bool Shareable(const View& view) {
    return view.whole && view.type->shape && WorthSharing(view.type->dtype, *view.type->shape);
  }

  // Has the producer of `view` write it to a block of its own, if it would be in the arena.
  void GiveOwner(const View& view) {
    Buffer& buffer = buffers_[view.buffer];
    if (buffer.kind != Buffer::kArena) return;
    buffer.kind = Buffer::kPooled;
    buffer.slot = AddSlot();
    drafts_[buffer.users.front()].details.allocate.emplace_back(buffer.slot, *view.type);
  }

  // Asks for `part` to be computed `offset` bytes into `whole`, where it would be copied.
  void Nest(const View& part, const View& whole, int64_t offset) {
    Buffer& buffer = buffers_[part.buffer];
    if (!part.whole || buffer.kind != Buffer::kArena || buffer.whole >= 0 ||
        offset % kAlignment != 0)
      return;
    buffer.whole = whole.buffer;
    buffer.offset = offset;
  }

  // The buffers that an output may take over: whole, of its size, and not also read in another way.
  std::vector<int> Overwritable(const Draft& draft, const Declared& output) const {
    std::vector<int> buffers;
    const auto allowed = [&](size_t i) {
      const View& input = draft.inputs[i];
      return (output.may_overwrite & MayOverwrite(static_cast<int>(i))) != 0 && input.type->shape &&
             BytesOf(*input.type) == BytesOf(output.type) &&
             buffers_[input.buffer].bytes == BytesOf(output.type);
    };
    if (output.may_overwrite == 0) return buffers;
    for (size_t i = 0; i < draft.inputs.size(); ++i) {
      if (allowed(i)) buffers.push_back(draft.inputs[i].buffer);
    }
    for (size_t i = 0; i < draft.inputs.size(); ++i) {
      if (!allowed(i)) std::erase(buffers, draft.inputs[i].buffer);
    }
    return buffers;
  }

  void AddNode(Node& node) {
    Draft draft{.details = {.node = &node}};
    for (const Port& input : node.inputs) draft.inputs.push_back(ViewOf(input));
    if (node.guard) draft.guard = ViewOf(node.guard);
    for (int i = 0; i < std::ssize(draft.inputs); ++i) {
      if (MayHandOn(node, i) && Shareable(draft.inputs[i])) GiveOwner(draft.inputs[i]);
    }
    absl::StatusOr<Preparation> prepared = PrepareNode(
        node, plan_.environment, plan_.fleeting ? Purpose::kFleeting : Purpose::kLasting);
    if (!prepared.ok() && !OpBuilder::NeedsValue(prepared.status()) && !node.guard)
      plan_.defect.Update(AtNode(prepared.status(), node));
    if (!prepared.ok() || prepared->expansion) {
      AddLate(node, std::move(draft));
      return;
    }

    double elements = 0;
    draft.outputs.push_back({-1});
    if (prepared->kernel && prepared->scratch_bytes > 0) {
      draft.outputs[0] = AddFresh({DType::kUint8, Shape{prepared->scratch_bytes}}, draft);
      draft.outputs[0].type = nullptr;
    }
    size_t fresh = 0;
    for (size_t i = 0; i < node.types.size(); ++i) {
      const Declared& output = prepared->outputs[i];
      if (output.type.shape || node.types[i].shape) node.types[i] = output.type;
      const TensorType& type = node.types[i];
      View& view = draft.outputs.emplace_back();
      if (output.kind == Declared::kAlias) {
        const View& input = draft.inputs[output.input];
        view = {input.buffer, input.offset + output.byte_offset, &type,
                input.whole && input.type->shape && BytesOf(*input.type) == BytesOf(type)};
      } else if (output.kind == Declared::kKnown) {
        view = AddConstant(output.value, type);
      } else if (output.kind == Declared::kSupplied) {
        view = AddPooled(&type);
        supplied_.insert(&type);
      } else {
        view = AddFresh(type, draft);
        buffers_[view.buffer].may_overwrite = Overwritable(draft, output);
        for (const auto& [input, offset] : output.parts) Nest(draft.inputs[input], view, offset);
        elements += static_cast<double>(type.shape->size());
        ++fresh;
      }
    }
    views_[node.id].assign(draft.outputs.begin() + 1, draft.outputs.end());
    if (!prepared->kernel && fresh == 0) return;

    for (const View& input : draft.inputs) {
      if (input.type->shape) elements += static_cast<double>(input.type->shape->size());
    }
    draft.kernel = prepared->kernel ? std::move(prepared->kernel) : [](const Call&) {};
    draft.details.fills = fresh == node.types.size();
    draft.details.flops = prepared->flops;
    draft.details.narrowed = prepared->narrowed;
    plan_.bytes += prepared->held_bytes;
    plan_.weights.insert(plan_.weights.end(), prepared->weights.begin(), prepared->weights.end());
    AddStep(std::move(draft), prepared->nanoseconds.value_or(elements), prepared->splits);
  }

  void AddLate(Node& node, Draft draft) {
    draft.details.late = plan_.late_steps++;
    draft.outputs.push_back(AddPooled(nullptr));
    for (const TensorType& type : node.types) draft.outputs.push_back(AddPooled(&type));
    views_[node.id].assign(draft.outputs.begin() + 1, draft.outputs.end());
    AddStep(std::move(draft), kLateStepNanoseconds, false);
  }

  // Makes the producer write output `i` where the caller wants it, or else adds a step that copies,
  // moves or shares it.
  void AddOutput(int i) {
    const Port port = plan_.graph.outputs[i];
    const View view = ViewOf(port);
    const int32_t slot = plan_.input_count() + i;
    Buffer& source = buffers_[view.buffer];
    const bool shared = handover_.shares && source.kind != Buffer::kArena && Shareable(view);
    plan_.boundary.push_back(
        {port.type().Unlabelled(), port.shape() && !IsBoxed(port.dtype()) && !shared});
    const bool redirects =
        plan_.fills_output(i) ? source.kind == Buffer::kArena && source.bytes == BytesOf(*view.type)
                              : source.kind == Buffer::kPooled && supplied_.contains(view.type);
    if (redirects) {
      source.kind = Buffer::kFixed;
      source.slot = slot;
      return;
    }
    Draft draft{.inputs = {view}, .details = {.node = port.node, .fetch = true}};
    draft.outputs = {{-1}, {AddBuffer({.kind = Buffer::kFixed, .slot = slot}), 0, view.type}};
    if (plan_.fills_output(i)) {
      draft.kernel = [dtype = view.type->dtype, size = view.type->shape->size()](const Call& call) {
        CopyElements(dtype, call.in(0), call.out(0), size);
      };
    } else {
      draft.kernel = [](const Call& call) -> absl::Status {
        ASSIGN_OR_RETURN(Value value, call.Take(0));
        call.Set(0, std::move(value));
        return absl::OkStatus();
      };
    }
    AddStep(std::move(draft), 0, false);
  }

  void AddStep(Draft draft, double nanoseconds, bool splits) {
    Job step{.nanoseconds = kStepNanoseconds + nanoseconds, .splits = splits};
    const auto read = [&](const View& view) {
      Buffer& buffer = buffers_[view.buffer];
      if (buffer.produced) step.after.push_back(buffer.users.front());
      if (buffer.users.empty() || buffer.users.back() != job()) buffer.users.push_back(job());
    };
    for (const View& input : draft.inputs) read(input);
    if (draft.guard) read(*draft.guard);
    if (!draft.details.fetch && draft.details.node->stateful()) {
      if (last_stateful_ >= 0) step.after.push_back(last_stateful_);
      last_stateful_ = job();
    }
    plan_.nanoseconds += step.nanoseconds;
    jobs_.push_back(std::move(step));
    drafts_.push_back(std::move(draft));
  }

  void PlanReleases(const Schedule& schedule) {
    last_users_.assign(buffers_.size(), -1);
    for (size_t i = 0; i < buffers_.size(); ++i) {
      const Buffer& buffer = buffers_[i];
      if (buffer.kind != Buffer::kPooled) continue;
      plan_.pooled_slots.push_back(buffer.slot);
      const int last = last_users_[i] = LastUser(buffer, schedule);
      (last >= 0 ? drafts_[last].details.release : plan_.leftover_slots).push_back(buffer.slot);
    }
  }

  Operand OperandOf(const View& view) const {
    if (view.buffer < 0) return {.slot = plan_.arena_slot()};
    const Buffer& buffer = buffers_[view.buffer];
    if (buffer.kind == Buffer::kPart)
      return OperandOf({buffer.whole, buffer.offset + view.offset, view.type});
    return {.slot = buffer.slot, .offset = buffer.offset + view.offset, .type = view.type};
  }

  void Assemble(const Schedule& schedule) {
    size_t operands = 0;
    for (const Draft& draft : drafts_) operands += draft.inputs.size() + draft.outputs.size();
    plan_.operands.reserve(operands);
    std::vector<int> reads(buffers_.size());
    for (const int index : schedule.order()) {
      Draft& draft = drafts_[index];
      const Operand* first = plan_.operands.data() + plan_.operands.size();
      for (const View& input : draft.inputs) ++reads[input.buffer];
      for (const View& input : draft.inputs) {
        plan_.operands.emplace_back(OperandOf(input)).last_use =
            last_users_[input.buffer] == index && reads[input.buffer] == 1;
      }
      for (const View& input : draft.inputs) reads[input.buffer] = 0;
      for (const View& output : draft.outputs) plan_.operands.push_back(OperandOf(output));

      StepDetails& details = plan_.details.emplace_back(std::move(draft.details));
      if (draft.guard) details.guard = OperandOf(*draft.guard);
      const bool plain =
          !draft.guard && details.allocate.empty() && details.release.empty() && details.late < 0;
      plan_.steps.push_back(
          {std::move(draft.kernel), first, first + draft.inputs.size() + 1, plain});
    }
    plan_.tasks = schedule.tasks();
    plan_.bytes += sizeof(Plan) + plan_.graph.nodes().size() * kBytesPerNode;
  }

  Plan& plan_;
  const Handover handover_;
  std::vector<absl::InlinedVector<View, 1>> views_;  // By node and output.
  std::vector<Buffer> buffers_;
  absl::flat_hash_set<const TensorType*> supplied_;  // The outputs whose kernels set their slots.
  std::vector<int> last_users_;                      // By buffer, for those that are released.
  std::vector<Draft> drafts_;
  std::vector<Job> jobs_;
  int last_stateful_ = -1;
};

}  // namespace

Plan::Plan(Environment& session_environment)
    : environment(session_environment), id(next_plan_id++) {}

Plan::~Plan() = default;

std::shared_ptr<const Plan> Plan::Make(Graph graph, Handover handover, Environment& environment,
                                       bool fleeting) {
  auto plan = std::make_shared<Plan>(environment);
  plan->graph = std::move(graph);
  plan->fleeting = fleeting;
  Planner(*plan, handover).Build();
  return plan;
}

absl::StatusOr<std::shared_ptr<const Plan>> Plan::Build(const Graph& graph,
                                                        std::span<const TensorType> inputs,
                                                        Handover handover,
                                                        Environment& environment) {
  ASSIGN_OR_RETURN(Graph special, Specialize(graph, inputs, environment));
  if (environment.optimize) RETURN_IF_ERROR(Tune(special, environment));
  return Make(std::move(special), handover, environment, /*fleeting=*/false);
}

}  // namespace runnel::internal
