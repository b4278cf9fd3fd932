package io.walfeed.it.support;

import static org.junit.Assert.assertEquals;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.tsfile.write.record.Tablet;

/** A TsFile that the IoTDB under test wrote. IoTDB 1.3 cannot load one from our TsFile library. */
public final class HostTsFile {
  private HostTsFile() {}

  /** The tree database must be empty, and is empty again afterwards. */
  public static Path of(Iotdb iotdb, String database, Tablet tablet, Path folder) throws Exception {
    iotdb.tree().insertTablet(tablet);
    iotdb.treeSql("FLUSH " + database);
    List<Path> files =
        Disk.files(iotdb.node().dir()).stream()
            .filter(file -> file.toString().matches(".*/" + database + "/.*\\.tsfile"))
            .toList();
    assertEquals(files.toString(), 1, files.size());
    Path copy = Files.copy(files.get(0), folder.resolve("1-1-0-0.tsfile"));
    iotdb.treeSql("DELETE FROM " + database + ".**");
    return copy;
  }
}
