package runnel;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The tensors that a signature's keys stand for, read from a serialised MetaGraphDef. */
record Signature(Map<String, String> inputs, Map<String, String> outputs) {
  static final Signature NONE = new Signature(Map.of(), Map.of());

  private static final int SIGNATURE_DEF = 5;
  private static final int INPUTS = 1;
  private static final int OUTPUTS = 2;
  private static final int TENSOR_NAME = 1;
  private static final int COO_SPARSE = 4;
  private static final int COMPOSITE_TENSOR = 5;
  private static final int COMPONENTS = 2;
  private static final Map<Integer, String> SPARSE_PARTS =
      Map.of(1, ".values", 2, ".indices", 3, ".dense_shape");

  /** Null if there is none of that name. */
  static Signature find(ByteBuffer metaGraph, String name) {
    ByteBuffer signature = map(metaGraph, SIGNATURE_DEF).get(name);
    return signature == null
        ? null
        : new Signature(tensors(signature, INPUTS), tensors(signature, OUTPUTS));
  }

  private static Map<String, String> tensors(ByteBuffer signature, int field) {
    Map<String, String> tensors = new TreeMap<>();
    map(signature, field).forEach((key, info) -> addParts(key, info, tensors));
    return tensors;
  }

  // A sparse or a ragged tensor is its parts, such as "key.values" or "key.0".
  private static void addParts(String key, ByteBuffer info, Map<String, String> tensors) {
    fields(info, TENSOR_NAME).forEach(name -> tensors.put(key, text(name)));
    for (ByteBuffer sparse : fields(info, COO_SPARSE)) {
      for (Map.Entry<Integer, String> part : SPARSE_PARTS.entrySet()) {
        fields(sparse, part.getKey())
            .forEach(name -> tensors.put(key + part.getValue(), text(name)));
      }
    }
    for (ByteBuffer composite : fields(info, COMPOSITE_TENSOR)) {
      List<ByteBuffer> components = fields(composite, COMPONENTS);
      for (int i = 0; i < components.size(); ++i) {
        addParts(key + "." + i, components.get(i), tensors);
      }
    }
  }

  // A map is a repeated message whose fields 1 and 2 are the key and the value.
  private static Map<String, ByteBuffer> map(ByteBuffer message, int field) {
    Map<String, ByteBuffer> map = new TreeMap<>();
    for (ByteBuffer entry : fields(message, field)) {
      fields(entry, 1).forEach(key -> fields(entry, 2).forEach(value -> map.put(text(key), value)));
    }
    return map;
  }

  // The length-delimited fields of this number. The library wrote the message, so it is well
  // formed.
  private static List<ByteBuffer> fields(ByteBuffer message, int field) {
    List<ByteBuffer> found = new ArrayList<>();
    for (ByteBuffer rest = message.duplicate(); rest.hasRemaining();) {
      long tag = varint(rest);
      int wireType = (int) tag & 7;
      int length = wireType == 2 ? (int) varint(rest) : wireType == 1 ? 8 : wireType == 5 ? 4 : 0;
      if (wireType == 0) {
        varint(rest);
      } else if (wireType == 2 && tag >> 3 == field) {
        found.add(rest.slice(rest.position(), length));
      }
      rest.position(rest.position() + length);
    }
    return found;
  }

  private static long varint(ByteBuffer bytes) {
    long value = 0;
    for (int shift = 0;; shift += 7) {
      byte next = bytes.get();
      value |= (next & 0x7FL) << shift;
      if (next >= 0) {
        return value;
      }
    }
  }

  private static String text(ByteBuffer bytes) {
    return UTF_8.decode(bytes.duplicate()).toString();
  }
}
