#!/usr/bin/env bash
set -euo pipefail

java() {
  external/runnel_deps/bin/java --enable-native-access=ALL-UNNAMED -cp java/runnel.jar \
    -Drunnel.library=package/libtensorflow.so.2 "$@"
}
diff <(java examples/Digits.java) - <<<$'model: 7\nmodel.pb: 7'
java -ea tests/capi/Checks.java
