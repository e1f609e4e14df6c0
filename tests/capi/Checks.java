import java.nio.file.Files;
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

  static long residentMegabytes() throws Exception {
    return Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ")[1]) >> 8;
  }

  static void freesStringsOnClose() throws Exception {
    byte[] large = new byte[64 << 20];
    Tensor tensor = Tensor.ofByteStrings(new long[] {1}, large);
    long held = residentMegabytes();
    tensor.close();
    assert held - residentMegabytes() > 48;
  }

  static void returnsTheParts() throws Exception {
    try (Session session = Session.load(Path.of("tests/fixtures/composite"));
        Tensor x = Tensor.ofFloats(new long[] {2, 2}, 5, 0, 6, 7);
        Session.Results all = session.run(Map.of("x", x));
        Session.Results one = session.run(Map.of("x", x), "sparse.indices")) {
      assert all.size() == 5;
      assert Arrays.equals(all.get(0).floats(), new float[] {5, 6, 7});
      assert Arrays.equals(all.get(1).longs(), new long[] {0, 1, 3});
      assert Arrays.equals(all.get(2).longs(), new long[] {2, 2});
      assert Arrays.equals(all.get(4).floats(), new float[] {5, 6, 7});
      assert Arrays.equals(one.get(0).longs(), new long[] {0, 0, 1, 0, 1, 1});
    }
  }

  public static void main(String[] arguments) throws Exception {
    String library = System.setProperty("runnel.library", "absent.so");
    assert failure(() -> Tensor.ofInts(new long[0], 1)).contains("-Drunnel.library=");
    System.setProperty("runnel.library", library);
    freesStringsOnClose();
    returnsTheParts();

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
