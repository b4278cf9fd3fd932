package io.walfeed.wire;

/** The two dialects of IoTDB's own consumers. */
public enum Generation {
  /** 2.0.1-beta, which the host speaks. */
  LEGACY,
  /** 2.0.5 and 2.0.7. Their handshake has the attribute {@code sql-dialect}. */
  CURRENT
}
