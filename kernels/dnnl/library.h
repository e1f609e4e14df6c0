// oneDNN's API, from a library that is loaded when first needed and may be missing.
//
// Its C++ API is inline code in the namespace dnnl that calls C functions. Here that namespace gets
// pointers with those functions' names, which such a call finds first. A call to a function that
// the list lacks does not link.

#ifndef RUNNEL_KERNELS_DNNL_LIBRARY_H_
#define RUNNEL_KERNELS_DNNL_LIBRARY_H_

#include <oneapi/dnnl/dnnl.h>             // IWYU pragma: export
#include <oneapi/dnnl/dnnl_threadpool.h>  // IWYU pragma: export

#define RUNNEL_DNNL_FUNCTIONS(X)                    \
  X(dnnl_convolution_forward_primitive_desc_create) \
  X(dnnl_engine_create)                             \
  X(dnnl_engine_destroy)                            \
  X(dnnl_get_effective_cpu_isa)                     \
  X(dnnl_get_primitive_cache_capacity)              \
  X(dnnl_matmul_primitive_desc_create)              \
  X(dnnl_memory_create_v2)                          \
  X(dnnl_memory_desc_clone)                         \
  X(dnnl_memory_desc_create_with_strides)           \
  X(dnnl_memory_desc_create_with_tag)               \
  X(dnnl_memory_desc_destroy)                       \
  X(dnnl_memory_desc_get_blob)                      \
  X(dnnl_memory_desc_get_size_v2)                   \
  X(dnnl_memory_desc_query)                         \
  X(dnnl_memory_destroy)                            \
  X(dnnl_memory_get_engine)                         \
  X(dnnl_memory_get_memory_desc)                    \
  X(dnnl_pooling_forward_primitive_desc_create)     \
  X(dnnl_post_ops_append_sum)                       \
  X(dnnl_post_ops_create)                           \
  X(dnnl_post_ops_destroy)                          \
  X(dnnl_primitive_attr_create)                     \
  X(dnnl_primitive_attr_destroy)                    \
  X(dnnl_primitive_attr_set_post_ops)               \
  X(dnnl_primitive_attr_set_scratchpad_mode)        \
  X(dnnl_primitive_create)                          \
  X(dnnl_primitive_desc_destroy)                    \
  X(dnnl_primitive_desc_query)                      \
  X(dnnl_primitive_desc_query_md)                   \
  X(dnnl_primitive_destroy)                         \
  X(dnnl_primitive_execute)                         \
  X(dnnl_reorder_primitive_desc_create)             \
  X(dnnl_set_max_cpu_isa)                           \
  X(dnnl_set_primitive_cache_capacity)              \
  X(dnnl_stream_destroy)                            \
  X(dnnl_threadpool_interop_get_max_concurrency)    \
  X(dnnl_threadpool_interop_set_max_concurrency)    \
  X(dnnl_threadpool_interop_stream_create)

// So that the linker does not merge that inline code with a host's, which makes the plain calls.
#define dnnl runnel_dnnl  // NOLINT(readability-identifier-naming)

namespace dnnl {
#define RUNNEL_DECLARE(name) \
  inline decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
RUNNEL_DNNL_FUNCTIONS(RUNNEL_DECLARE)
#undef RUNNEL_DECLARE
}  // namespace dnnl

#include <oneapi/dnnl/dnnl.hpp>             // IWYU pragma: export
#include <oneapi/dnnl/dnnl_threadpool.hpp>  // IWYU pragma: export

namespace runnel::internal {

// Sets the pointers on the first call, and says whether it could. Until then nothing may use them.
bool LoadOneDnn();

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_DNNL_LIBRARY_H_
