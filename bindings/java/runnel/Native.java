package runnel;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Calls into the library that the property {@code runnel.library} names, or else the system's. */
final class Native {
  static final int INVALID_ARGUMENT = 3;
  static final int NOT_FOUND = 5;

  private static final Map<String, MethodHandle> FUNCTIONS = new ConcurrentHashMap<>();
  private static SymbolLookup library;

  private Native() {}

  static void call(String name, Object... arguments) {
    invoke(null, name, arguments);
  }

  static MemorySegment pointer(String name, Object... arguments) {
    return (MemorySegment) invoke(ADDRESS, name, arguments);
  }

  static int int32(String name, Object... arguments) {
    return (int) invoke(JAVA_INT, name, arguments);
  }

  static long int64(String name, Object... arguments) {
    return (long) invoke(JAVA_LONG, name, arguments);
  }

  /** Calls a function whose last parameter is a status, and throws if that is an error. */
  static Object checked(MemoryLayout result, String name, Object... arguments) {
    MemorySegment status = pointer("TF_NewStatus");
    try {
      Object[] all = Arrays.copyOf(arguments, arguments.length + 1);
      all[arguments.length] = status;
      Object value = invoke(result, name, all);
      int code = int32("TF_GetCode", status);
      if (code != 0) {
        throw new RunnelException(
            code, pointer("TF_Message", status).reinterpret(Long.MAX_VALUE).getString(0));
      }
      return value;
    } finally {
      call("TF_DeleteStatus", status);
    }
  }

  /** The result of the function {@code make}, which {@code delete} gets when the arena closes. */
  static MemorySegment scoped(Arena arena, String make, String delete, Object... arguments) {
    return pointer(make, arguments).reinterpret(arena, object -> call(delete, object));
  }

  // A function's parameter types are those of its first call: Integer, Long or MemorySegment.
  private static Object invoke(MemoryLayout result, String name, Object[] arguments) {
    MethodHandle function = FUNCTIONS.computeIfAbsent(name, key -> link(result, key, arguments));
    try {
      return (Object) function.invokeExact(arguments);
    } catch (RuntimeException | Error failure) {
      throw failure;
    } catch (Throwable failure) {
      throw new AssertionError(failure);
    }
  }

  private static synchronized MemorySegment find(String name) {
    String path = System.getProperty("runnel.library", "libtensorflow.so.2");
    String advice = "; name Runnel's with -Drunnel.library=PACKAGE/lib/compat/libtensorflow.so.2";
    try {
      if (library == null) {
        library = SymbolLookup.libraryLookup(path, Arena.global());
      }
    } catch (IllegalArgumentException failure) {
      throw new RunnelException(NOT_FOUND, "cannot open the library " + path + advice);
    }
    return library.find(name).orElseThrow(
        () -> new RunnelException(NOT_FOUND, "the library " + path + " lacks " + name + advice));
  }

  private static MethodHandle link(MemoryLayout result, String name, Object[] arguments) {
    MemoryLayout[] parameters = Arrays.stream(arguments)
                                    .map(value
                                        -> value instanceof Integer ? JAVA_INT
                                            : value instanceof Long ? JAVA_LONG
                                                                    : ADDRESS)
                                    .toArray(MemoryLayout[] ::new);
    FunctionDescriptor descriptor = result == null ? FunctionDescriptor.ofVoid(parameters)
                                                   : FunctionDescriptor.of(result, parameters);
    MethodHandle function = Linker.nativeLinker().downcallHandle(find(name), descriptor);
    return function.asType(function.type().generic()).asSpreader(Object[].class, parameters.length);
  }
}
