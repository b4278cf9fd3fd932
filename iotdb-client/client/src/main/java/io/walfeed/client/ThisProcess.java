package io.walfeed.client;

import io.walfeed.protocol.ClientProcess;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** How this JVM shows in a group's members. It is looked up at first use. */
final class ThisProcess {
  static final ClientProcess ID = new ClientProcess(hostName(), ProcessHandle.current().pid());

  private ThisProcess() {}

  /**
   * Linux is asked directly, since the JDK also looks the name up, which can take long and fail.
   */
  private static @Nullable String hostName() {
    try {
      Path kernel = Path.of("/proc/sys/kernel/hostname");
      return Files.isReadable(kernel)
          ? Files.readString(kernel).strip()
          : InetAddress.getLocalHost().getHostName();
    } catch (IOException e) {
      return null;
    }
  }
}
