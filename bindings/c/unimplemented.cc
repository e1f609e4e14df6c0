// What Runnel cannot offer, but bindings have to link to. Each function says why.

#include <algorithm>

#include "bindings/c/status.h"

namespace {

void Refuse(TF_Status* status, const char* reason) {
  if (status != nullptr) TF_SetStatus(status, TF_UNIMPLEMENTED, reason);
}

constexpr const char* kNoPartialRuns =
    "Runnel has no partial runs; give TF_SessionRun all the feeds and fetches at once";

}  // namespace

void TF_AddGradients(TF_Graph* graph, TF_Output* y, int y_count, TF_Output* x, int x_count,
                     TF_Output* initial, TF_Status* status, TF_Output* gradients) {
  TF_AddGradientsWithPrefix(graph, nullptr, y, y_count, x, x_count, initial, status, gradients);
}

void TF_AddGradientsWithPrefix(TF_Graph* /*graph*/, const char* /*prefix*/, TF_Output* /*y*/,
                               int /*y_count*/, TF_Output* /*x*/, int /*x_count*/,
                               TF_Output* /*initial*/, TF_Status* status,
                               TF_Output* /*gradients*/) {
  Refuse(status, "Runnel computes no gradients; export the model with its training step");
}

void TF_GraphGetOpDef(TF_Graph* /*graph*/, const char* /*op*/, TF_Buffer* /*op_def*/,
                      TF_Status* status) {
  Refuse(status, "Runnel holds no OpDefs; \"runnel ops\" lists the ops that it runs");
}

TF_Library* TF_LoadLibrary(const char* /*path*/, TF_Status* status) {
  Refuse(status,
         "Runnel cannot load an op library, which needs TensorFlow's C++ interface; see "
         "runnel/custom_op.h");
  return nullptr;
}

void TF_DeleteLibraryHandle(TF_Library* /*library*/) {}

void TF_SessionPRunSetup(TF_Session* /*session*/, const TF_Output* /*feeds*/, int /*feed_count*/,
                         const TF_Output* /*fetches*/, int /*fetch_count*/,
                         const TF_Operation* const* /*targets*/, int /*target_count*/,
                         const char** handle, TF_Status* status) {
  *handle = nullptr;
  Refuse(status, kNoPartialRuns);
}

void TF_SessionPRun(TF_Session* /*session*/, const char* /*handle*/, const TF_Output* /*feeds*/,
                    TF_Tensor* const* /*values*/, int /*feed_count*/, const TF_Output* /*fetches*/,
                    TF_Tensor** results, int fetch_count, const TF_Operation* const* /*targets*/,
                    int /*target_count*/, TF_Status* status) {
  std::fill_n(results, fetch_count, nullptr);
  Refuse(status, kNoPartialRuns);
}

void TF_DeletePRunHandle(const char* /*handle*/) {}
