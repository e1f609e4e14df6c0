// What an op declares about its outputs and attributes, and a node does not say for itself.

#ifndef RUNNEL_BINDINGS_C_OP_DECLARATION_H_
#define RUNNEL_BINDINGS_C_OP_DECLARATION_H_

#include <string_view>

#include "bindings/c/graph.h"

namespace runnel::capi {

// How many tensors the output called `name` has. Throws if there is no such output.
int OutputLength(const TF_Operation& oper, std::string_view name);

// The kind of item in the list attribute `name`, or kNone if that is not known.
internal::Attr::Kind ListKind(const TF_Operation& oper, std::string_view name);

}  // namespace runnel::capi

#endif  // RUNNEL_BINDINGS_C_OP_DECLARATION_H_
