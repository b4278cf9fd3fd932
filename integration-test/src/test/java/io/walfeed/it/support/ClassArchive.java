package io.walfeed.it.support;

import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.Sandbox;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.session.Session;

/**
 * The JVM's archive of the classes that a stock DataNode loads. Tests start DataNodes by the dozen,
 * and most of a start is class loading. A JVM that cannot use the archive ignores it.
 */
public final class ClassArchive {
  private ClassArchive() {}

  /** The flag that makes a DataNode use the archive, which is made at first need. */
  public static synchronized String jvmFlag() {
    String name = "datanode-%08x.jsa".formatted(Host.IOTDB.classPath().hashCode());
    Path archive = Checkout.root().resolve("integration-test/target").resolve(name);
    if (Files.notExists(archive)) {
      record(archive);
    }
    return "-XX:SharedArchiveFile=" + archive;
  }

  private static void record(Path archive) {
    try (Sandbox sandbox =
        Sandbox.temporary()
            .agent(false)
            .jvmFlag("-XX:TieredStopAtLevel=1")
            .jvmFlag("-XX:ArchiveClassesAtExit=datanode.jsa")
            .start()) {
      try (Session session = sandbox.dataNode().session()) {
        Rows.write(session, "root.warm.d", 0, 1);
        Cells.selectTree(session, "root.warm");
      }
      sandbox.dataNode().stop();
      Path made = sandbox.dataNode().dir().resolve("datanode.jsa");
      if (Files.exists(made)) {
        Path near = Files.createTempFile(archive.getParent(), "datanode", ".tmp");
        Files.move(made, near, StandardCopyOption.REPLACE_EXISTING);
        Files.move(near, archive, StandardCopyOption.ATOMIC_MOVE);
      } else {
        Files.write(archive, new byte[0]);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (IoTDBConnectionException | StatementExecutionException e) {
      throw new IllegalStateException(e);
    }
  }
}
