package io.walfeed.it.conformance;

import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One of IoTDB's own consumers, of any release. It is the only type that the tests share with the
 * release's class loader, so it names none of IoTDB's.
 */
public interface OfficialConsumer extends AutoCloseable {
  long HEARTBEAT_MS = 1_000;

  /** The shortest interval that the clients accept. */
  long ENDPOINT_SYNC_MS = 5_000;

  /**
   * How to connect.
   *
   * @param table use the table consumer, if the release has one
   * @param files where TsFiles are saved
   */
  record Options(
      int port,
      String user,
      String password,
      String group,
      String topic,
      boolean table,
      boolean push,
      Path files) {}

  /** Something that a DataNode has sent. */
  sealed interface Received {}

  /**
   * A tablet as the client has decoded it, serialized again.
   *
   * @param database null for tree data, and in a release that does not tell
   * @param rows how many the data set's own iterator gave
   */
  record Rows(int node, @Nullable String database, int rows, byte[] tablet) implements Received {}

  /** A TsFile that the client has saved. */
  record TsFile(Path path) implements Received {}

  /** Opens the consumer and subscribes. */
  void open(Options options) throws Exception;

  /** What has come since the last call. It is committed, or about to be. */
  List<Received> poll() throws Exception;

  @Override
  void close();
}
