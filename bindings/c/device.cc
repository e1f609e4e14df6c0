#include "bindings/c/device.h"

#include <unistd.h>

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "bindings/c/status.h"

using namespace runnel::capi;  // NOLINT(google-build-using-namespace)

struct TF_DeviceList {};

void runnel::capi::CheckDevice(std::string_view name) {
  constexpr std::string_view kParts[] = {"job:localhost", "replica:0", "task:0",
                                         "cpu",           "cpu:0",     "cpu:*"};
  const std::string lower = absl::AsciiStrToLower(name);
  for (const std::string_view part : absl::StrSplit(lower, '/', absl::SkipEmpty())) {
    if (std::ranges::count(kParts, absl::StripPrefix(part, "device:")) == 0)
      Throw(Invalid("there is no device \"", name, "\"; Runnel has only ", kDeviceName));
  }
}

namespace {

// `value`, if `index` is that of the device.
template <class T>
T OfDevice(int index, TF_Status* status, T value, T fallback) {
  const auto checked = [&] {
    if (index != 0) Throw(Invalid("there is one device, so none has index ", index));
    return value;
  };
  return Report(status, checked, fallback);
}

}  // namespace

TF_DeviceList* TF_SessionListDevices(TF_Session* /*session*/, TF_Status* status) {
  return Report(status, [] { return new TF_DeviceList; });
}

TF_DeviceList* TFE_ContextListDevices(TFE_Context* /*context*/, TF_Status* status) {
  return TF_SessionListDevices(nullptr, status);
}

void TF_DeleteDeviceList(TF_DeviceList* list) { delete list; }
int TF_DeviceListCount(const TF_DeviceList* /*list*/) { return 1; }

const char* TF_DeviceListName(const TF_DeviceList* /*list*/, int index, TF_Status* status) {
  return OfDevice<const char*>(index, status, kDeviceName, nullptr);
}

const char* TF_DeviceListType(const TF_DeviceList* /*list*/, int index, TF_Status* status) {
  return OfDevice<const char*>(index, status, "CPU", nullptr);
}

int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* /*list*/, int index, TF_Status* status) {
  return OfDevice<int64_t>(index, status, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), -1);
}

// It tells a device from what it was before a restart, and is never 0.
uint64_t TF_DeviceListIncarnation(const TF_DeviceList* /*list*/, int index, TF_Status* status) {
  return OfDevice<uint64_t>(index, status, getpid(), 0);
}
