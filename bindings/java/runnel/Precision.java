package runnel;

/** What a session's layers compute in. Feeds and fetches keep their types under each. */
public enum Precision {
  // In the order of the C API's TF_RunnelPrecision.

  /** float32, with no Winograd and with each op's arithmetic in the model's order. */
  EXACT,
  /** float32, rearranged wherever that is faster. The default. */
  FLOAT32,
  /** Products and convolutions in bfloat16, summed in float32. */
  BFLOAT16,
  /** Weights quantized by channel at load, and activations as they run. */
  INT8,
}
