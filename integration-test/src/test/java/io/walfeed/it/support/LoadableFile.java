package io.walfeed.it.support;

import java.nio.file.Path;
import org.apache.tsfile.write.TsFileWriter;
import org.apache.tsfile.write.record.Tablet;

/** A TsFile for a LOAD into any sandbox, made without writing to that sandbox. */
public final class LoadableFile {
  private LoadableFile() {}

  /** It holds the tablet, whose device lies in that tree database. */
  public static Path of(String database, Tablet tablet, Path folder) throws Exception {
    if (!Host.IOTDB.hasTableModel()) {
      return writtenByTheSharedSandbox(database, tablet, folder);
    }
    Path file = folder.resolve("1-1-0-0.tsfile");
    try (TsFileWriter writer = new TsFileWriter(file.toFile())) {
      writer.registerTimeseries(
          new org.apache.tsfile.read.common.Path(tablet.getDeviceId()), tablet.getSchemas());
      writer.writeTree(tablet);
    }
    return file;
  }

  /** The format that our library writes came with the table model. */
  private static Path writtenByTheSharedSandbox(String database, Tablet tablet, Path folder)
      throws Exception {
    Iotdb shared = new Iotdb();
    try {
      shared.treeSql("CREATE DATABASE " + database);
      shared.closeLater(() -> shared.treeSql("DROP DATABASE " + database));
      return HostTsFile.of(shared, database, tablet, folder);
    } finally {
      shared.after();
    }
  }
}
