package io.walfeed.bench;

/** The row of a connector's module, which is found as a service if that is on the class path. */
public interface ConnectorRow {
  BenchRow row();
}
