package io.walfeed.bench;

import com.sun.management.OperatingSystemMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;

/** Where the figures were taken. */
final class Machine {
  private Machine() {}

  static String describe() throws IOException {
    OperatingSystemMXBean system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
    Path cpuInfo = Path.of("/proc/cpuinfo");
    String processor = system.getArch();
    if (Files.isReadable(cpuInfo)) {
      processor =
          Files.readAllLines(cpuInfo).stream()
              .filter(line -> line.startsWith("model name"))
              .map(line -> line.substring(line.indexOf(':') + 1).strip())
              .findFirst()
              .orElse(processor);
    }
    return "%d cores (%s), %d GiB, %s, Java %s"
        .formatted(
            system.getAvailableProcessors(),
            processor,
            Math.round(system.getTotalMemorySize() / (double) (1 << 30)),
            system.getName(),
            System.getProperty("java.version"));
  }
}
