package io.walfeed.official;

import org.apache.commons.lang3.ClassUtils;

/** A client's {@code SubscriptionException}, whose class may belong to another class loader. */
public final class OfficialException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final boolean connectionLost;

  private OfficialException(Throwable thrown) {
    super(thrown.getMessage(), thrown);
    connectionLost = isA(thrown, "SubscriptionConnectionException");
  }

  /** Anything else, such as a reply that the client has misread, must not pass for a refusal. */
  static RuntimeException of(Throwable thrown) {
    return isA(thrown, "SubscriptionException")
        ? new OfficialException(thrown)
        : new IllegalStateException("IoTDB's client has failed: " + thrown, thrown);
  }

  public boolean isConnectionLost() {
    return connectionLost;
  }

  private static boolean isA(Throwable thrown, String simpleName) {
    for (Class<?> type : ClassUtils.hierarchy(thrown.getClass())) {
      if (type.getSimpleName().equals(simpleName)) {
        return true;
      }
    }
    return false;
  }
}
