package runnel;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** A loaded model. Any number of threads may run it at once. */
public final class Session implements AutoCloseable {
  /** The fetched tensors, in order. Closing it closes them all. */
  public static final class Results extends AbstractList<Tensor> implements AutoCloseable {
    private final List<Tensor> tensors = new ArrayList<>();

    private Results() {}

    @Override
    public Tensor get(int index) {
      return tensors.get(index);
    }

    @Override
    public int size() {
      return tensors.size();
    }

    @Override
    public void close() {
      tensors.forEach(Tensor::close);
    }
  }

  private static final long OUTPUT_BYTES = 16; // A TF_Output: a pointer, and an index.
  private static final long BUFFER_BYTES = 24; // A TF_Buffer: a pointer, a length, a deallocator.

  private final ReadWriteLock lock = new ReentrantReadWriteLock();
  private MemorySegment graph = Native.pointer("TF_NewGraph");
  private MemorySegment session = NULL;
  private Signature signature = Signature.NONE;

  private Session() {}

  /** Loads a binary GraphDef, or a SavedModel folder with its default signature, on all CPUs. */
  public static Session load(Path path) throws IOException {
    return load(path, 0, null);
  }

  /**
   * With at most {@code threads}, unless that is 0. A null signature means "serving_default", if
   * there is one, and no tags mean the SavedModel's only graph, or else "serve".
   */
  public static Session load(Path path, int threads, String signature, String... tags)
      throws IOException {
    return load(path, Precision.FLOAT32, threads, signature, tags);
  }

  /** As {@link #load(Path)}, with layers that compute in {@code precision}. */
  public static Session load(Path path, Precision precision) throws IOException {
    return load(path, precision, 0, null);
  }

  /** As {@link #load(Path, int, String, String...)}, in {@code precision}. */
  public static Session load(Path path, Precision precision, int threads, String signature,
      String... tags) throws IOException {
    Session loaded = new Session();
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment options =
          Native.scoped(arena, "TF_NewSessionOptions", "TF_DeleteSessionOptions");
      // A ConfigProto with intra_op_parallelism_threads, as a varint of two bytes.
      int count = Math.clamp(threads, 0, 0x3FFF);
      MemorySegment config =
          arena.allocateFrom(JAVA_BYTE, (byte) 0x10, (byte) (count | 0x80), (byte) (count >> 7));
      Native.checked(null, "TF_SetConfig", options, config, config.byteSize());
      // TensorFlow's library and Runnel's older ones lack the function, and serve for the default.
      if (precision != Precision.FLOAT32) {
        Native.checked(null, "TF_RunnelSetPrecision", options, precision.ordinal());
      }
      if (Files.isDirectory(path)) {
        loaded.loadSavedModel(arena, path, options, signature, tags);
      } else {
        loaded.loadGraphDef(arena, path, options);
      }
      return loaded;
    } catch (IOException | RuntimeException failure) {
      loaded.close();
      throw failure;
    }
  }

  /**
   * A name is a key of the signature, "node:index", or "node" for output 0. With no fetches, all
   * the signature's outputs are fetched, sorted by key. The keys of a sparse tensor's parts are
   * "key.dense_shape", "key.indices" and "key.values", and of a ragged one's "key.0" and so on.
   */
  public Results run(Map<String, Tensor> feeds, String... fetches) {
    return run(feeds,
        fetches.length > 0 ? List.of(fetches) : List.copyOf(signature.outputs().keySet()),
        List.of());
  }

  /** Also runs the nodes {@code targets}, for their effects. */
  public Results run(Map<String, Tensor> feeds, List<String> fetches, List<String> targets) {
    lock.readLock().lock();
    try (Arena arena = Arena.ofConfined()) {
      if (graph == null) {
        throw new IllegalStateException("the session is closed");
      }
      List<String> fed = List.copyOf(feeds.keySet());
      MemorySegment values = arena.allocate(ADDRESS, fetches.size());
      Native.checked(null, "TF_SessionRun", session, NULL, outputs(arena, fed, signature.inputs()),
          array(arena, fed.stream().map(name -> feeds.get(name).handle()).toList()), fed.size(),
          outputs(arena, fetches, signature.outputs()), values, fetches.size(),
          array(arena, targets.stream().map(name -> operation(arena, name)).toList()),
          targets.size(), NULL);
      Results results = new Results();
      for (int i = 0; i < fetches.size(); ++i) {
        results.tensors.add(new Tensor(values.getAtIndex(ADDRESS, i), false));
      }
      return results;
    } finally {
      Reference.reachabilityFence(feeds);
      lock.readLock().unlock();
    }
  }

  /** Waits for the runs under way. Their results stay valid. */
  @Override
  public void close() {
    lock.writeLock().lock();
    try {
      if (graph != null) {
        Native.checked(null, "TF_DeleteSession", session);
        Native.call("TF_DeleteGraph", graph);
        graph = null;
      }
    } finally {
      lock.writeLock().unlock();
    }
  }

  private void loadGraphDef(Arena arena, Path path, MemorySegment options) throws IOException {
    MemorySegment bytes = arena.allocateFrom(JAVA_BYTE, Files.readAllBytes(path));
    MemorySegment buffer = arena.allocate(BUFFER_BYTES, 8);
    buffer.set(ADDRESS, 0, bytes);
    buffer.set(JAVA_LONG, 8, bytes.byteSize());
    MemorySegment defaults =
        Native.scoped(arena, "TF_NewImportGraphDefOptions", "TF_DeleteImportGraphDefOptions");
    Native.checked(null, "TF_GraphImportGraphDef", graph, buffer, defaults);
    session = (MemorySegment) Native.checked(ADDRESS, "TF_NewSession", graph, options);
  }

  private void loadSavedModel(
      Arena arena, Path path, MemorySegment options, String name, String[] tags) {
    MemorySegment buffer =
        Native.scoped(arena, "TF_NewBuffer", "TF_DeleteBuffer").reinterpret(BUFFER_BYTES);
    MemorySegment tagList = array(arena, List.of(tags).stream().map(arena::allocateFrom).toList());
    session = (MemorySegment) Native.checked(ADDRESS, "TF_LoadSessionFromSavedModel", options, NULL,
        arena.allocateFrom(path.toString()), tagList, tags.length, graph, buffer);
    MemorySegment metaGraph = buffer.get(ADDRESS, 0).reinterpret(buffer.get(JAVA_LONG, 8));
    Signature found =
        Signature.find(metaGraph.asByteBuffer(), name == null ? "serving_default" : name);
    if (found == null && name != null) {
      throw new RunnelException(Native.NOT_FOUND, "the model has no signature \"" + name + "\"");
    }
    signature = found == null ? Signature.NONE : found;
  }

  private MemorySegment operation(Arena arena, String name) {
    MemorySegment operation =
        Native.pointer("TF_GraphOperationByName", graph, arena.allocateFrom(name));
    if (operation.address() == 0) {
      throw new RunnelException(Native.NOT_FOUND, "no node \"" + name + "\" in the graph");
    }
    return operation;
  }

  private MemorySegment outputs(Arena arena, List<String> names, Map<String, String> keys) {
    MemorySegment outputs = arena.allocate(names.size() * OUTPUT_BYTES, 8);
    for (int i = 0; i < names.size(); ++i) {
      String[] parts = keys.getOrDefault(names.get(i), names.get(i)).split(":(?=\\d{1,9}$)");
      outputs.set(ADDRESS, i * OUTPUT_BYTES, operation(arena, parts[0]));
      outputs.set(
          JAVA_INT, i * OUTPUT_BYTES + 8, parts.length > 1 ? Integer.parseInt(parts[1]) : 0);
    }
    return outputs;
  }

  private static MemorySegment array(Arena arena, List<MemorySegment> pointers) {
    MemorySegment array = arena.allocate(ADDRESS, pointers.size());
    for (int i = 0; i < pointers.size(); ++i) {
      array.setAtIndex(ADDRESS, i, pointers.get(i));
    }
    return array;
  }
}
