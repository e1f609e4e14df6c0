package runnel;

/** A failure that the library reported. Whatever threw it stays usable. */
public final class RunnelException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final int code;

  RunnelException(int code, String message) {
    super(message);
    this.code = code;
  }

  /** A {@code TF_Code}. */
  public int code() {
    return code;
  }
}
