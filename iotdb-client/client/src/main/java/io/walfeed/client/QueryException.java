package io.walfeed.client;

import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.rpc.TSStatusCode;

/**
 * A statement or a query failed. The cause is IoTDB's {@link StatementExecutionException} if IoTDB
 * refused it, and its {@code IoTDBConnectionException} if the connection failed. Close the
 * connection afterwards.
 */
public final class QueryException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final boolean retryable;

  QueryException(String message, Exception cause, boolean retryable) {
    super(message, cause);
    this.retryable = retryable;
  }

  /** Whether trying again, on a new connection, may help. */
  public boolean isRetryable() {
    return retryable;
  }

  /** Whether the user lacks a privilege. */
  public boolean isDenial() {
    return hasStatus(TSStatusCode.NO_PERMISSION);
  }

  /** Whether a device that a {@link HistoryReader} had reported as read in full may not be. */
  public boolean castsDoubtOnEarlierRows() {
    return isDenial() || getCause() instanceof DeviceGroupReader.DisorderException;
  }

  WalfeedException asWalfeedException() {
    WalfeedException.Kind kind = WalfeedException.Kind.REFUSED;
    if (isDenial()) {
      kind = WalfeedException.Kind.DENIED;
    } else if (getCause() instanceof IoTDBConnectionException) {
      kind = WalfeedException.Kind.UNAVAILABLE;
    }
    return new WalfeedException(kind, getMessage(), this);
  }

  boolean hasStatus(TSStatusCode status) {
    return getCause() instanceof StatementExecutionException refusal
        && refusal.getStatusCode() == status.getStatusCode();
  }

  @Override
  public String getMessage() {
    return String.valueOf(super.getMessage());
  }
}
