package io.walfeed.bench;

import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordedFrame;
import jdk.jfr.consumer.RecordingFile;

/** Flight recordings of one process during one row's measured parts, summed by frame. */
final class Profile {
  private static final int TOP = 12;

  /** The recorder samples a thread in native code also while it waits. */
  private static final Pattern WAITING =
      Pattern.compile(
          "EPoll\\.wait|epollWait|Net\\.(poll|accept)|SocketDispatcher\\.read0|WatchService"
              + "|waitForProcessExit|FileInputStream\\.readBytes");

  private final Path folder;
  private final String process;
  private final Map<String, Integer> threadMillis = new HashMap<>();
  private final Map<String, Integer> javaFrames = new HashMap<>();
  private final Map<String, Integer> ourFrames = new HashMap<>();
  private final Map<String, Integer> nativeFrames = new HashMap<>();
  private int recordings;

  Profile(Path folder, String process) {
    this.folder = folder.toAbsolutePath();
    this.process = process;
  }

  /** Records until the result is closed. */
  AutoCloseable record(Jvm jvm) throws IOException, InterruptedException {
    Path file = Files.createDirectories(folder).resolve(process + "-" + ++recordings + ".jfr");
    jvm.jcmd(
        "JFR.start",
        "name=bench",
        "settings=none",
        "+jdk.ExecutionSample#enabled=true",
        "+jdk.ExecutionSample#period=2ms",
        "+jdk.NativeMethodSample#enabled=true",
        "+jdk.NativeMethodSample#period=2ms");
    return () -> {
      jvm.jcmd("JFR.stop", "name=bench", "filename=\"" + file + "\"");
      count(file);
    };
  }

  /** Shows what the recorder cannot: time in the kernel, the collector and the compiler. */
  AutoCloseable timeThreads(Jvm jvm) throws IOException {
    Map<String, Integer> before = jvm.threadMillis();
    return () ->
        jvm.threadMillis()
            .forEach(
                (name, millis) ->
                    threadMillis.merge(
                        name, Math.max(0, millis - before.getOrDefault(name, 0)), Integer::sum));
  }

  private void count(Path file) throws IOException {
    for (RecordedEvent event : RecordingFile.readAllEvents(file)) {
      if (event.getStackTrace() == null || !event.hasField("sampledThread")) {
        continue;
      }
      List<String> stack = event.getStackTrace().getFrames().stream().map(Profile::name).toList();
      if (stack.isEmpty() || WAITING.matcher(stack.get(0)).find()) {
        continue;
      }
      if (event.getEventType().getName().equals("jdk.NativeMethodSample")) {
        nativeFrames.merge(stack.get(0), 1, Integer::sum);
        continue;
      }
      javaFrames.merge(stack.get(0), 1, Integer::sum);
      ourFrames.merge(
          stack.stream().filter(f -> f.startsWith("io.walfeed.")).findFirst().orElse("(none)"),
          1,
          Integer::sum);
    }
  }

  private static String name(RecordedFrame frame) {
    return frame.getMethod().getType().getName() + "." + frame.getMethod().getName();
  }

  void print(PrintStream out) {
    if (recordings > 0) {
      out.println("\nProfile: " + folder.resolve(process + "-*.jfr"));
      print(out, "CPU ms by thread", threadMillis);
      print(out, "Java samples by top frame", javaFrames);
      print(out, "Java samples by Walfeed's innermost frame", ourFrames);
      print(out, "Native samples, which are taken less often", nativeFrames);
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
