// Where the time of a Run goes.

#ifndef RUNNEL_PROFILE_H_
#define RUNNEL_PROFILE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runnel/dtype.h"
#include "runnel/export.h"

namespace runnel {
namespace internal {
class Recorder;
struct ProfileAccess;
}  // namespace internal

// One step of a plan, after fusion, summed over the Runs that were recorded.
struct StepProfile {
  std::string name;    // The main node that went into the step.
  std::string op;      // What it computes, such as "Conv2D+BiasAdd+Relu".
  std::string shapes;  // Its inputs and outputs.
  int64_t calls = 0;
  double seconds = 0;  // A loop's own time, without the steps of its body.
  double flops = 0;    // Arithmetic as the model states it, over all calls. 0 if not counted.
  // What it computes in: the narrowest type that it multiplies, or else that of its first output.
  DType precision = DType::kInvalid;
};

// Records the Runs that name it in RunOptions::profile. Thread-safe.
class RUNNEL_API Profile {
 public:
  Profile();

  // The slowest first.
  std::vector<StepProfile> Steps() const;

  // Steps() as text, with each step's share of the time and its GFLOP/s.
  std::string Table() const;

  // JSON in Chrome's trace format, for Perfetto: a lane per thread, with steps, help given to other
  // threads' steps, and memory reclamation. Holds the first million events.
  std::string ChromeTrace() const;

 private:
  friend struct internal::ProfileAccess;

  std::shared_ptr<internal::Recorder> recorder_;
};

}  // namespace runnel

#endif  // RUNNEL_PROFILE_H_
