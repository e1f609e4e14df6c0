// The one device that there is.

#ifndef RUNNEL_BINDINGS_C_DEVICE_H_
#define RUNNEL_BINDINGS_C_DEVICE_H_

#include <string_view>

namespace runnel::capi {

inline constexpr const char* kDeviceName = "/job:localhost/replica:0/task:0/device:CPU:0";

// Throws unless `name` is empty, or one of the ways to spell that device, such as "/cpu:0".
void CheckDevice(std::string_view name);

}  // namespace runnel::capi

#endif  // RUNNEL_BINDINGS_C_DEVICE_H_
