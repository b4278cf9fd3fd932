package io.walfeed.it.support;

import static org.junit.Assume.assumeTrue;

import io.walfeed.sandbox.IotdbInstallation;

/** The IoTDB under test, and the assumptions that skip a test where it lacks a feature. */
public final class Host {
  public static final IotdbInstallation IOTDB = IotdbInstallation.chosen();

  private Host() {}

  public static void assumeTableModel() {
    assumeTrue("This IoTDB has no table model", IOTDB.hasTableModel());
  }

  public static void assumeAttributesInWal() {
    assumeTableModel();
    assumeTrue("This IoTDB keeps attributes out of its WAL", IOTDB.logsAttributes());
  }

  public static void assumeTablePrivileges() {
    assumeTrue("This IoTDB has no table privileges", IOTDB.hasTablePrivileges());
  }

  /** Whether a sandbox can have them: see {@link SharedSandbox#withStockTopics}. */
  public static boolean canHaveStockTopics() {
    return IOTDB.stockTopics() != IotdbInstallation.StockTopics.NEVER;
  }

  /** How many deletes one DELETE TIMESERIES makes in a region: 1.3 has each replica run its own. */
  public static int deletesOfADroppedSeries(int replicas) {
    return IOTDB.hasTableModel() ? 1 : replicas;
  }

  public static void assumeStockTopics() {
    assumeTrue("This IoTDB withholds its own topics", canHaveStockTopics());
  }
}
