// Reads a handwritten digit with the bundled classifier, from a SavedModel and from a model.pb:
//
//   ./bazelw build //bindings/java:jar //package:libtensorflow.so.2
//   java --enable-native-access=ALL-UNNAMED -cp bazel-bin/bindings/java/runnel.jar \
//     -Drunnel.library=bazel-bin/package/libtensorflow.so.2 examples/Digits.java

import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import runnel.Session;
import runnel.Tensor;

class Digits {
  // clang-format off
  private static final float[] PIXELS = {
      0, 0,  5, 16, 12,  2, 0, 0,
      0, 0,  4, 11, 16, 10, 0, 0,
      0, 0,  0,  0, 14, 11, 0, 0,
      0, 0,  2,  4, 14, 14, 2, 0,
      0, 0, 13, 16, 16, 10, 4, 0,
      0, 0,  3, 10, 14,  0, 0, 0,
      0, 0,  0, 15,  5,  0, 0, 0,
      0, 0,  6, 11,  0,  0, 0, 0};
  // clang-format on

  public static void main(String[] arguments) throws IOException {
    for (String model : new String[] {"model", "model.pb"}) {
      try (Session session = Session.load(Path.of("examples/digits", model));
          Tensor pixels = Tensor.ofFloats(new long[] {1, 64}, PIXELS);
          Session.Results results = session.run(Map.of("pixels", pixels), "scores")) {
        float[] scores = results.get(0).floats();
        int digit = 0;
        for (int i = 0; i < scores.length; ++i) {
          digit = scores[i] > scores[digit] ? i : digit;
        }
        System.out.println(model + ": " + digit);
      }
    }
  }
}
