#ifndef RUNNEL_KERNELS_DNNL_PERMISSION_H_
#define RUNNEL_KERNELS_DNNL_PERMISSION_H_

namespace runnel::internal {

// Whether oneDNN may generate code now, can be loaded, and keeps to IsaCap(). Ask before any other
// call into it.
bool OneDnnIsPermitted();

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_DNNL_PERMISSION_H_
