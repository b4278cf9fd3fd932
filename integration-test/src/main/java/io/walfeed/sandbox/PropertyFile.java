package io.walfeed.sandbox;

import java.io.IOException;
import java.io.Reader;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import java.util.function.Consumer;

/** A UTF-8 properties file. It is read afresh each time, since people and IoTDB edit it too. */
record PropertyFile(Path path) {
  Map<String, String> read() {
    Map<String, String> values = new TreeMap<>();
    if (Files.exists(path)) {
      Properties properties = new Properties();
      try (Reader reader = Files.newBufferedReader(path)) {
        properties.load(reader);
      } catch (IOException | IllegalArgumentException e) {
        throw new SandboxException("Cannot read " + path, e);
      }
      properties.stringPropertyNames().forEach(key -> values.put(key, properties.getProperty(key)));
    }
    return values;
  }

  String get(String key) {
    String value = read().get(key);
    if (value == null) {
      throw new SandboxException(path + " lacks " + key);
    }
    return value.strip();
  }

  int getInt(String key) {
    try {
      return Integer.parseInt(get(key));
    } catch (NumberFormatException e) {
      throw new SandboxException(key + " in " + path + " is not a number", e);
    }
  }

  void update(Consumer<Map<String, String>> change) {
    Map<String, String> values = read();
    change.accept(values);
    if (values.equals(read())) {
      return;
    }
    Properties properties = new Properties();
    properties.putAll(values);
    try {
      StringWriter text = new StringWriter();
      properties.store(text, null);
      Path next = path.resolveSibling(path.getFileName() + ".new");
      Files.createDirectories(path.getParent());
      Files.write(
          next, text.toString().lines().filter(line -> !line.startsWith("#")).sorted().toList());
      Files.move(next, path, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      throw new SandboxException("Cannot write " + path, e);
    }
  }
}
