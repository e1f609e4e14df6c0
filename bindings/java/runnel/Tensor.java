package runnel;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.stream.IntStream;

/** A dense, row-major array in native memory. Using a closed one throws. */
public final class Tensor implements AutoCloseable {
  /** The element types, with their numbers in the C API. */
  public enum Type {
    FLOAT32(1),
    FLOAT64(2),
    INT32(3),
    UINT8(4),
    STRING(7),
    INT64(9),
    BOOL(10),
    OTHER(0);

    private final int number;

    Type(int number) {
      this.number = number;
    }
  }

  private static final long STRING_BYTES = 24;

  private final boolean ownsStrings; // Those of a result are the library's to free.
  private MemorySegment handle;

  Tensor(MemorySegment handle, boolean ownsStrings) {
    this.handle = handle;
    this.ownsStrings = ownsStrings;
  }

  public static Tensor ofFloats(long[] shape, float... values) {
    return copyOf(Type.FLOAT32, shape, values.length, MemorySegment.ofArray(values));
  }

  public static Tensor ofDoubles(long[] shape, double... values) {
    return copyOf(Type.FLOAT64, shape, values.length, MemorySegment.ofArray(values));
  }

  public static Tensor ofInts(long[] shape, int... values) {
    return copyOf(Type.INT32, shape, values.length, MemorySegment.ofArray(values));
  }

  public static Tensor ofLongs(long[] shape, long... values) {
    return copyOf(Type.INT64, shape, values.length, MemorySegment.ofArray(values));
  }

  /** A UINT8 tensor. */
  public static Tensor ofBytes(long[] shape, byte... values) {
    return copyOf(Type.UINT8, shape, values.length, MemorySegment.ofArray(values));
  }

  public static Tensor ofBooleans(long[] shape, boolean... values) {
    byte[] bytes = new byte[values.length];
    for (int i = 0; i < values.length; ++i) {
      bytes[i] = (byte) (values[i] ? 1 : 0);
    }
    return copyOf(Type.BOOL, shape, values.length, MemorySegment.ofArray(bytes));
  }

  /** In UTF-8. */
  public static Tensor ofStrings(long[] shape, String... values) {
    return ofByteStrings(
        shape, Arrays.stream(values).map(value -> value.getBytes(UTF_8)).toArray(byte[][] ::new));
  }

  public static Tensor ofByteStrings(long[] shape, byte[]... values) {
    MemorySegment handle =
        allocate(Type.STRING, shape, values.length, values.length * STRING_BYTES);
    Tensor tensor = new Tensor(handle, true);
    MemorySegment elements = tensor.data(Type.STRING).fill((byte) 0);
    for (int i = 0; i < values.length; ++i) {
      MemorySegment element = elements.asSlice(i * STRING_BYTES);
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment bytes = arena.allocateFrom(JAVA_BYTE, values[i]);
        Native.call("TF_StringCopy", element, bytes, bytes.byteSize());
        if (Native.int64("TF_StringGetSize", element) != bytes.byteSize()) {
          throw new OutOfMemoryError("no native memory for a string");
        }
      } catch (RuntimeException | Error failure) {
        tensor.close();
        throw failure;
      }
    }
    return tensor;
  }

  public synchronized Type type() {
    int number = Native.int32("TF_TensorType", handle());
    return Arrays.stream(Type.values())
        .filter(type -> type.number == number)
        .findAny()
        .orElse(Type.OTHER);
  }

  public synchronized long[] shape() {
    return IntStream.range(0, Native.int32("TF_NumDims", handle()))
        .mapToLong(axis -> Native.int64("TF_Dim", handle, axis))
        .toArray();
  }

  /** A copy of the elements. Like the methods below, it throws if they are of another type. */
  public synchronized float[] floats() {
    return data(Type.FLOAT32).toArray(JAVA_FLOAT);
  }

  public synchronized double[] doubles() {
    return data(Type.FLOAT64).toArray(JAVA_DOUBLE);
  }

  public synchronized int[] ints() {
    return data(Type.INT32).toArray(JAVA_INT);
  }

  public synchronized long[] longs() {
    return data(Type.INT64).toArray(JAVA_LONG);
  }

  /** Of a UINT8 tensor, or 0 and 1 for a BOOL one. */
  public synchronized byte[] bytes() {
    return data(type() == Type.BOOL ? Type.BOOL : Type.UINT8).toArray(JAVA_BYTE);
  }

  public String[] strings() {
    return Arrays.stream(byteStrings())
        .map(bytes -> new String(bytes, UTF_8))
        .toArray(String[] ::new);
  }

  public synchronized byte[][] byteStrings() {
    MemorySegment elements = data(Type.STRING);
    byte[][] values = new byte[(int) (elements.byteSize() / STRING_BYTES)][];
    for (int i = 0; i < values.length; ++i) {
      MemorySegment element = elements.asSlice(i * STRING_BYTES);
      long size = Native.int64("TF_StringGetSize", element);
      values[i] =
          Native.pointer("TF_StringGetDataPointer", element).reinterpret(size).toArray(JAVA_BYTE);
    }
    return values;
  }

  /** Frees the elements. No run may be reading them. */
  @Override
  public synchronized void close() {
    if (handle != null) {
      if (ownsStrings) {
        MemorySegment elements = data(Type.STRING);
        for (long at = 0; at < elements.byteSize(); at += STRING_BYTES) {
          Native.call("TF_StringDealloc", elements.asSlice(at));
        }
      }
      Native.call("TF_DeleteTensor", handle);
      handle = null;
    }
  }

  synchronized MemorySegment handle() {
    if (handle == null) {
      throw new IllegalStateException("the tensor is closed");
    }
    return handle;
  }

  private MemorySegment data(Type wanted) {
    if (type() != wanted) {
      throw new RunnelException(
          Native.INVALID_ARGUMENT, "the tensor is " + type() + ", not " + wanted);
    }
    return Native.pointer("TF_TensorData", handle)
        .reinterpret(Native.int64("TF_TensorByteSize", handle));
  }

  private static Tensor copyOf(Type type, long[] shape, int count, MemorySegment values) {
    Tensor tensor = new Tensor(allocate(type, shape, count, values.byteSize()), false);
    tensor.data(type).copyFrom(values);
    return tensor;
  }

  private static MemorySegment allocate(Type type, long[] shape, int count, long bytes) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment handle = Native.pointer("TF_AllocateTensor", type.number,
          arena.allocateFrom(JAVA_LONG, shape), shape.length, bytes);
      if (handle.address() != 0 && Native.int64("TF_TensorElementCount", handle) == count) {
        return handle;
      }
      Native.call("TF_DeleteTensor", handle);
      throw new RunnelException(Native.INVALID_ARGUMENT,
          count + " values do not make a tensor of shape " + Arrays.toString(shape));
    }
  }
}
