package io.walfeed.bench;

import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Samples of one process during one row's measured parts, by async-profiler, summed by frame. */
final class Profile {
  private static final int TOP = 14;

  private final Path folder;
  private final String process;
  private final Map<String, Integer> threadMillis = new HashMap<>();
  private final Map<String, Integer> topFrames = new HashMap<>();
  private final Map<String, Integer> ourFrames = new HashMap<>();

  private int recordings;

  Profile(Path folder, String process) {
    this.folder = folder.toAbsolutePath();
    this.process = process;
  }

  /** Records until the result is closed. */
  AutoCloseable record(Jvm jvm) throws IOException, InterruptedException {
    Path library = unpackProfiler();
    if (recordings == 0) {
      deleteEarlierRecordings();
    }
    Path file = folder.resolve(process + "-" + ++recordings + ".collapsed");
    // The quotes keep jcmd from cutting the argument at its first equals sign.
    jvm.jcmd("JVMTI.agent_load", library.toString(), "\"start,event=cpu,interval=1ms\"");
    return () -> {
      jvm.jcmd("JVMTI.agent_load", library.toString(), "\"stop,collapsed,file=" + file + "\"");
      count(file);
    };
  }

  private void deleteEarlierRecordings() throws IOException {
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, process + "-*.collapsed")) {
      for (Path file : files) {
        Files.delete(file);
      }
    }
  }

  /** A process must load it from one path, also for later rows. */
  private Path unpackProfiler() throws IOException {
    Path library = Files.createDirectories(folder).resolveSibling("libasyncProfiler.so");
    if (!Files.exists(library)) {
      String linux = System.getProperty("os.arch").equals("aarch64") ? "linux-arm64" : "linux-x64";
      String platform = System.getProperty("os.name").startsWith("Mac") ? "macos" : linux;
      try (InputStream in =
          Profile.class.getResourceAsStream("/" + platform + "/libasyncProfiler.so")) {
        Files.copy(Objects.requireNonNull(in, "async-profiler is not on the class path"), library);
      }
    }
    return library;
  }

  /** Tells the time in the kernel apart, which the samples charge to the system call. */
  AutoCloseable timeThreads(Jvm jvm) throws IOException {
    Map<String, Integer> before = jvm.threadMillis();
    return () ->
        jvm.threadMillis()
            .forEach(
                (name, millis) ->
                    threadMillis.merge(
                        name, Math.max(0, millis - before.getOrDefault(name, 0)), Integer::sum));
  }

  /** A line is a stack, from its root and joined by semicolons, and then its number of samples. */
  private void count(Path file) throws IOException {
    for (String line : Files.readAllLines(file)) {
      int space = line.lastIndexOf(' ');
      int samples = Integer.parseInt(line.substring(space + 1));
      List<String> stack = List.of(line.substring(0, space).replace('/', '.').split(";"));
      topFrames.merge(stack.get(stack.size() - 1), samples, Integer::sum);
      String ours =
          stack.stream()
              .filter(frame -> frame.startsWith("io.walfeed."))
              .reduce("(none)", (outer, inner) -> inner);
      ourFrames.merge(ours, samples, Integer::sum);
    }
  }

  void print(PrintStream out) {
    if (recordings > 0) {
      out.println("\nProfile: " + folder.resolve(process + "-*.collapsed"));
      print(out, "CPU ms by thread", threadMillis);
      print(out, "Samples by top frame", topFrames);
      print(out, "Samples by Walfeed's innermost frame", ourFrames);
    }
  }

  private static void print(PrintStream out, String heading, Map<String, Integer> counts) {
    int total = counts.values().stream().mapToInt(Integer::intValue).sum();
    out.printf("%s (%d)%n", heading, total);
    counts.entrySet().stream()
        .sorted(Map.Entry.<String, Integer>comparingByValue().reversed())
        .filter(e -> e.getValue() > 0 && e.getValue() * 100 >= total)
        .limit(TOP)
        .forEach(e -> out.printf("  %5.1f%%  %s%n", 100.0 * e.getValue() / total, e.getKey()));
  }
}
