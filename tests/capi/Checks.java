import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import runnel.Precision;
import runnel.RunnelException;
import runnel.Session;
import runnel.Tensor;

class Checks {
  static String failure(Runnable action) {
    try {
      action.run();
      return "";
    } catch (RunnelException | IllegalStateException error) {
      return error.getMessage();
    }
  }

  public static void main(String[] arguments) throws Exception {
    long[] two = {2};
    Session session = Session.load(Path.of("tests/fixtures/saved_v1"), 1, null, "serve", "cpu");
    Tensor words = Tensor.ofStrings(two, "blue", "green");
    assert Arrays.equals(session.run(Map.of("words", words)).get(0).floats(), new float[] {12, 11});
    assert Arrays.equals(
        session.run(Map.of("words", words), "words:0").get(0).strings(), words.strings());
    assert failure(() -> session.run(Map.of("words", Tensor.ofInts(two, 1, 2)))).contains("int32");
    assert failure(() -> session.run(Map.of(), "nothing")).contains("nothing");
    assert failure(() -> Tensor.ofFloats(two, 1)).contains("[2]");
    assert failure(words::floats).contains("STRING");
    for (Precision precision : Precision.values()) {
      try (Session other = Session.load(
               Path.of("tests/fixtures/saved_v1"), precision, 1, null, "serve", "cpu")) {
        assert Arrays.equals(
            other.run(Map.of("words", words)).get(0).floats(), new float[] {12, 11});
      }
    }
    session.close();
    session.close();
    words.close();
    assert failure(() -> session.run(Map.of())).contains("closed");
    assert failure(words::shape).contains("closed");
  }
}
