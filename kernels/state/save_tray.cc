#include "kernels/state/save_tray.h"

namespace runnel::internal {

SaveTray& SaveTray::Of(Environment& environment) {
  const auto make = [] { return std::make_shared<SaveTray>(); };
  return static_cast<SaveTray&>(*environment.resources.FindOrMake("save tray", make));
}

}  // namespace runnel::internal
