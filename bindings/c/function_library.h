#ifndef RUNNEL_BINDINGS_C_FUNCTION_LIBRARY_H_
#define RUNNEL_BINDINGS_C_FUNCTION_LIBRARY_H_

#include "proto/graph.pb.h"

namespace runnel::capi {

// The functions of `more` that `library` lacks. Throws if one name would stand for two definitions.
// As in TensorFlow, the order of nodes, attributes and control inputs is no difference, nor are a
// node's attributes that start with "_", nor how a tensor is encoded.
proto::FunctionDefLibrary NewFunctions(const proto::FunctionDefLibrary& library,
                                       const proto::FunctionDefLibrary& more);

}  // namespace runnel::capi

#endif  // RUNNEL_BINDINGS_C_FUNCTION_LIBRARY_H_
