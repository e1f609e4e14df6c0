#include "bindings/c/graph.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "bindings/c/function_library.h"
#include "runtime/import/constant.h"
#include "runtime/import/graph_def.h"
#include "runtime/runtime_state.h"
#include "runtime/shape_trials.h"

namespace runnel::capi {
namespace {

using internal::PartialShape;
using internal::Shape;

// The tensor of a Const that holds numbers as bytes.
proto::TensorProto* ContentOf(proto::NodeDef& def) {
  if (def.op() != "Const" || def.attr_size() == 0) return nullptr;
  const auto value = std::ranges::find(*def.mutable_attr(), "value", &proto::AttrEntry::key);
  const bool bytes = value != def.attr().end() && value->value().tensor().has_tensor_shape() &&
                     value->value().tensor().dtype() != proto::DT_STRING;
  return bytes ? value->mutable_value()->mutable_tensor() : nullptr;
}

// A copy with one byte in place of the content, so that the weights are in memory once.
proto::NodeDef LightCopy(proto::NodeDef& def) {
  proto::TensorProto* const tensor = ContentOf(def);
  if (tensor == nullptr || tensor->tensor_content().empty()) return def;
  std::string content = std::exchange(*tensor->mutable_tensor_content(), std::string("-"));
  proto::NodeDef copy = def;
  tensor->set_tensor_content(std::move(content));
  return copy;
}

PartialShape DeclaredShape(TF_Output output) {
  const TF_Operation& oper = *output.oper;
  const std::string& op = oper.def.op();
  if (op == "Const" && oper.attrs.Find("value") != nullptr) return ConstantType(oper.attrs).shape;
  if (op == "VarHandleOp") return Shape();
  const internal::Attr* shape = oper.attrs.Find("shape");
  if (shape != nullptr && shape->shapes.size() == 1 && shape->shapes[0] &&
      (op.starts_with("Placeholder") || op == "VariableV2"))
    return shape->shapes[0];
  const internal::Attr* shapes = oper.attrs.Find("_output_shapes");
  return shapes != nullptr && output.index < std::ssize(shapes->shapes)
             ? shapes->shapes[output.index]
             : std::nullopt;
}

}  // namespace

std::string NameOf(TF_Output output) {
  if (output.oper == nullptr) Throw(Invalid("an operation is null; is its name in the graph?"));
  std::string name = absl::StrCat(output.oper->def.name(), ":", output.index);
  if (output.index < 0 || output.index >= std::ssize(output.oper->output_types)) {
    Throw(internal::Failure(absl::StatusCode::kOutOfRange, "there is no output \"", name, "\""));
  }
  return name;
}

proto::NodeDef WholeDef(const TF_Operation& oper) {
  proto::NodeDef def = oper.def;
  proto::TensorProto* const tensor = ContentOf(def);
  if (tensor != nullptr && !tensor->tensor_content().empty()) {
    const internal::Value value = Unwrap(ConstantValue(oper.attrs));
    tensor->set_tensor_content(std::string_view(value.data<char>(), value.bytes()));
  }
  return def;
}

void Graph::Connect(TF_Operation& oper, const Names& added) const {
  for (std::string_view input : oper.def.input()) {
    const bool control = absl::ConsumePrefix(&input, "^");
    int index = 0;
    const size_t colon = input.rfind(':');
    const bool numbered =
        colon == input.npos || (absl::SimpleAtoi(input.substr(colon + 1), &index) && index >= 0);
    const Names& names = added.contains(input.substr(0, colon)) ? added : by_name_;
    const auto source = names.find(input.substr(0, colon));
    if (!numbered || source == names.end())
      Throw(Invalid("node \"", oper.def.name(), "\" reads \"", input,
                    "\", which is not in the graph"));
    if (control) {
      oper.control_inputs.push_back(source->second);
    } else {
      oper.inputs.push_back({source->second, index});
    }
  }
}

void Graph::Add(proto::GraphDef more, bool strict) {
  if (more.node().empty()) return;
  const std::lock_guard lock(mutex_);
  std::vector<std::unique_ptr<TF_Operation>> added;
  Names names;
  for (proto::NodeDef& def : *more.mutable_node()) {
    TF_Operation& oper =
        *added.emplace_back(new TF_Operation{.graph = this, .def = LightCopy(def)});
    if (by_name_.contains(def.name()) || !names.emplace(oper.def.name(), &oper).second) {
      Throw(Invalid("two nodes are called \"", def.name(), "\""));
    }
  }
  for (const auto& oper : added) Connect(*oper, names);
  const proto::FunctionDefLibrary functions = NewFunctions(rest_.library(), more.library());
  internal::Model model = Unwrap(internal::ImportGraphDef(more));
  for (const internal::ModelNode& node : model.nodes) {
    if (const auto found = names.find(node.name); found != names.end())
      found->second->attrs = node.attrs;
  }
  InferTypes(model_, added, strict);

  for (std::unique_ptr<TF_Operation>& oper : added) {
    for (int i = 0; i < std::ssize(oper->inputs); ++i)
      oper->inputs[i].oper->consumers.push_back({oper.get(), i});
    for (TF_Operation* input : oper->control_inputs) input->control_outputs.push_back(oper.get());
    operations_.push_back(std::move(oper));
  }
  by_name_.merge(names);
  if (!functions.function().empty()) rest_.mutable_library()->MergeFrom(functions);
  if (!rest_.has_versions()) *rest_.mutable_versions() = more.versions();
  std::ranges::move(model.nodes, std::back_inserter(model_.nodes));
  model_.functions.merge(model.functions);
}

size_t Graph::size() const {
  const std::lock_guard lock(mutex_);
  return operations_.size();
}

TF_Operation* Graph::At(size_t position) {
  const std::lock_guard lock(mutex_);
  return position < operations_.size() ? operations_[position].get() : nullptr;
}

TF_Operation* Graph::Find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? found->second : nullptr;
}

internal::Model Graph::model() const {
  const std::lock_guard lock(mutex_);
  return model_;
}

proto::GraphDef Graph::Export() const {
  const std::lock_guard lock(mutex_);
  proto::GraphDef graph = rest_;
  for (const auto& oper : operations_) *graph.add_node() = WholeDef(*oper);
  return graph;
}

// From the shapes of the placeholders that `output` depends on.
PartialShape Graph::Infer(TF_Output output) {
  constexpr size_t kTrialMemory = size_t{4} << 30;
  std::vector<TensorInfo> inputs;
  absl::flat_hash_set<const TF_Operation*> seen = {output.oper};
  for (std::vector<TF_Operation*> pending = {output.oper}; !pending.empty();) {
    TF_Operation* const oper = pending.back();
    pending.pop_back();
    if (oper->def.op() == "Placeholder" || oper->def.op() == "PlaceholderV2") {
      TensorInfo& input = inputs.emplace_back(TensorInfo{
          .tensor = oper->def.name(), .dtype = static_cast<DType>(oper->output_types[0])});
      const PartialShape shape =
          oper->shapes.contains(0) ? oper->shapes[0] : DeclaredShape({oper, 0});
      input.shape = internal::PublicSizes(shape);
    }
    std::vector<TF_Operation*> sources = oper->control_inputs;
    for (const TF_Output& input : oper->inputs) sources.push_back(input.oper);
    std::ranges::copy_if(sources, std::back_inserter(pending),
                         [&](auto* source) { return seen.insert(source).second; });
  }
  const auto runtime = std::make_shared<internal::RuntimeState>(
      RuntimeOptions{.threads = 1, .memory_limit = kTrialMemory});
  const auto session = Unwrap(internal::SessionState::Open(model_, runtime, {.optimize = false}));
  const PartialShape planned = PlannedShape(*session, inputs, NameOf(output));
  return planned ? planned : RankFromRun(*session, inputs, NameOf(output));
}

PartialShape Graph::ShapeOf(TF_Output output) {
  NameOf(output);
  const std::lock_guard lock(mutex_);
  std::map<int, PartialShape>& shapes = output.oper->shapes;
  if (!shapes.contains(output.index) || !shapes[output.index]) {
    const PartialShape declared = DeclaredShape(output);
    const PartialShape shape = declared ? declared : Infer(output);
    shapes[output.index] = shape;
  }
  return shapes[output.index];
}

void Graph::SetShape(TF_Output output, const Shape& shape) {
  Shape merged = ShapeOf(output).value_or(shape);
  bool agrees = merged.rank() == shape.rank();
  for (int axis = 0; agrees && axis < shape.rank(); ++axis) {
    if (merged[axis] < 0) merged[axis] = shape[axis];
    agrees = shape[axis] < 0 || merged[axis] == shape[axis];
  }
  if (!agrees)
    Throw(Invalid("\"", NameOf(output), "\" has shape ", *ShapeOf(output), ", not ", shape));
  const std::lock_guard lock(mutex_);
  output.oper->shapes[output.index] = merged;
}

}  // namespace runnel::capi

using runnel::capi::Report;

TF_Graph* TF_NewGraph() {
  const auto graph = std::make_shared<TF_Graph>();
  return (graph->self = graph).get();
}

void TF_DeleteGraph(TF_Graph* graph) {
  if (graph != nullptr) std::exchange(graph->self, nullptr);
}

TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name) {
  return graph->Find(name);
}

TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position) {
  TF_Operation* const oper = graph->At(*position);
  if (oper != nullptr) ++*position;
  return oper;
}

void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status) {
  Report(status, [&] { runnel::capi::Serialize(graph->Export(), graph_def); });
}

int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status) {
  const auto rank = [&] {
    const auto shape = graph->ShapeOf(output);
    return shape ? shape->rank() : -1;
  };
  return Report(status, rank, -1);
}

void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int rank,
                            TF_Status* status) {
  Report(status, [&] {
    const auto shape = graph->ShapeOf(output);
    const int actual = shape ? shape->rank() : -1;
    if (rank != actual)
      runnel::capi::Throw(runnel::capi::Invalid("the rank is ", actual, ", not ", rank));
    if (shape) std::ranges::copy(*shape, dims);
  });
}

void TF_GraphSetTensorShape(TF_Graph* graph, TF_Output output, const int64_t* dims, int rank,
                            TF_Status* status) {
  Report(status, [&] {
    if (rank >= 0) graph->SetShape(output, runnel::internal::Shape(std::span(dims, rank)));
  });
}
