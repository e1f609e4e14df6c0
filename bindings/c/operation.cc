// An operation's name and edges.

#include <algorithm>

#include "bindings/c/graph.h"
#include "bindings/c/op_declaration.h"

namespace {

// Returns how many there are in all.
template <class T>
int CopyOut(const std::vector<T>& items, T* to, int room) {
  const int count = static_cast<int>(items.size());
  std::copy_n(items.begin(), std::clamp(room, 0, count), to);
  return count;
}

}  // namespace

const char* TF_OperationName(TF_Operation* oper) { return oper->def.name().c_str(); }
const char* TF_OperationOpType(TF_Operation* oper) { return oper->def.op().c_str(); }
const char* TF_OperationDevice(TF_Operation* oper) { return oper->def.device().c_str(); }
int TF_OperationNumOutputs(TF_Operation* oper) {
  return static_cast<int>(oper->output_types.size());
}
int TF_OperationNumInputs(TF_Operation* oper) { return static_cast<int>(oper->inputs.size()); }

TF_DataType TF_OperationOutputType(TF_Output output) {
  const bool exists = output.oper != nullptr && output.index >= 0 &&
                      output.index < TF_OperationNumOutputs(output.oper);
  return static_cast<TF_DataType>(exists ? output.oper->output_types[output.index] : 0);
}

int TF_OperationOutputListLength(TF_Operation* oper, const char* name, TF_Status* status) {
  return runnel::capi::Report(status, [&] { return runnel::capi::OutputLength(*oper, name); }, -1);
}

TF_Output TF_OperationInput(TF_Input input) {
  const bool exists = input.index >= 0 && input.index < TF_OperationNumInputs(input.oper);
  return exists ? input.oper->inputs[input.index] : TF_Output{nullptr, -1};
}

TF_DataType TF_OperationInputType(TF_Input input) {
  return TF_OperationOutputType(TF_OperationInput(input));
}
void TF_OperationAllInputs(TF_Operation* oper, TF_Output* inputs, int room) {
  CopyOut(oper->inputs, inputs, room);
}

int TF_OperationOutputConsumers(TF_Output output, TF_Input* consumers, int room) {
  const std::lock_guard lock(output.oper->graph->mutex());
  std::vector<TF_Input> all = output.oper->consumers;
  std::erase_if(
      all, [&](TF_Input consumer) { return TF_OperationInput(consumer).index != output.index; });
  return CopyOut(all, consumers, room);
}

int TF_OperationGetControlInputs(TF_Operation* oper, TF_Operation** inputs, int room) {
  return CopyOut(oper->control_inputs, inputs, room);
}

int TF_OperationGetControlOutputs(TF_Operation* oper, TF_Operation** outputs, int room) {
  const std::lock_guard lock(oper->graph->mutex());
  return CopyOut(oper->control_outputs, outputs, room);
}

int TF_OperationOutputNumConsumers(TF_Output output) {
  return TF_OperationOutputConsumers(output, nullptr, 0);
}
int TF_OperationNumControlInputs(TF_Operation* oper) {
  return TF_OperationGetControlInputs(oper, nullptr, 0);
}
int TF_OperationNumControlOutputs(TF_Operation* oper) {
  return TF_OperationGetControlOutputs(oper, nullptr, 0);
}

void TF_OperationToNodeDef(TF_Operation* oper, TF_Buffer* node_def, TF_Status* status) {
  runnel::capi::Report(status,
                       [&] { runnel::capi::Serialize(runnel::capi::WholeDef(*oper), node_def); });
}
