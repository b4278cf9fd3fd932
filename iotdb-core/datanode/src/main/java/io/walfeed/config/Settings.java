package io.walfeed.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import java.io.IOException;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The settings as read at start. An invalid one becomes a {@linkplain #problems problem}, and the
 * agent serves nothing until it is fixed. Its default is used meanwhile, only so that WAL is still
 * retained.
 */
public final class Settings {
  private final Map<Setting, String> given = new EnumMap<>(Setting.class);
  private final Map<Setting, Long> numbers = new EnumMap<>(Setting.class);
  private final List<String> problems = new ArrayList<>();

  /** IoTDB's own key store. Its getters have moved between releases, and its keys have not. */
  private TrustStore keyStore = new TrustStore("", null);

  /** A file of certificates. It is a class, so that no toString shows the password. */
  public static final class TrustStore {
    public final String path;
    public final @Nullable String password;

    TrustStore(String path, @Nullable String password) {
      this.path = path;
      this.password = password;
    }
  }

  private Settings() {
    for (Setting setting : Setting.values()) {
      if (setting.quantity != null && !setting.defaultValue.equals(Setting.AUTO)) {
        numbers.put(setting, setting.quantity.parse(setting.defaultValue));
      }
    }
  }

  public static Settings of(Map<Setting, String> values) {
    Settings settings = new Settings();
    values.forEach(settings::accept);
    return settings;
  }

  /** Reads the agent's keys from the content of iotdb-system.properties. */
  public static Settings parse(byte[] file) throws IOException {
    Properties properties = new Properties();
    Settings settings = new Settings();
    try {
      properties.load(new StringReader(new String(file, UTF_8).replace("\uFEFF", "")));
    } catch (IllegalArgumentException e) {
      throw new IOException("a backslash before u must be doubled in a properties file", e);
    }
    settings.keyStore =
        new TrustStore(
            trim(properties.getProperty("key_store_path", "")),
            trim(properties.getProperty("key_store_pwd", "")));
    Set<Setting> seen = EnumSet.noneOf(Setting.class);
    for (String typed : new TreeSet<>(properties.stringPropertyNames())) {
      String key = trim(typed).toUpperCase(Locale.ROOT);
      if (!key.startsWith(Setting.PREFIX.toUpperCase(Locale.ROOT))) {
        continue;
      }
      Setting setting;
      try {
        setting = Setting.valueOf(key.substring(Setting.PREFIX.length()));
      } catch (IllegalArgumentException e) {
        settings.problems.add(typed + " is not a setting");
        continue;
      }
      if (seen.add(setting)) {
        settings.accept(setting, trim(properties.getProperty(typed, "")));
      } else {
        settings.problems.add(setting.key() + " is set twice, in different letter case");
      }
    }
    return settings;
  }

  private static String trim(String typed) {
    return typed.replace('\u00A0', ' ').strip();
  }

  private void accept(Setting setting, String value) {
    try {
      boolean auto = value.equalsIgnoreCase(Setting.AUTO);
      if (auto && setting.defaultValue.equals(Setting.AUTO)) {
        return;
      }
      if (setting.quantity != null) {
        long number = setting.quantity.parse(value);
        if (number < setting.min || number > setting.max) {
          String bound = number < setting.min ? "least " + setting.min : "most " + setting.max;
          throw new IllegalArgumentException("must be at " + bound + ", not '" + value + "'");
        }
        numbers.put(setting, number);
      }
      given.put(setting, value);
    } catch (IllegalArgumentException e) {
      problems.add(setting.key() + " " + e.getMessage());
    }
  }

  /** One line for each bad setting, starting with its key. */
  public List<String> problems() {
    return List.copyOf(problems);
  }

  public long get(Setting setting) {
    Long number = numbers.get(setting);
    if (number == null) {
      throw new IllegalArgumentException(setting.key() + " has no fixed number");
    }
    return number;
  }

  /** For a setting whose default is {@code auto}. */
  public long get(Setting setting, long auto) {
    return given.containsKey(setting) ? get(setting) : auto;
  }

  /** What to trust when calling another DataNode with TLS. */
  public TrustStore trustStore() {
    String path = given.get(Setting.TRUST_STORE_PATH);
    return path == null ? keyStore : new TrustStore(path, given.get(Setting.TRUST_STORE_PWD));
  }

  /** Empty if the setting is left at {@code auto}. */
  public List<String> list(Setting setting) {
    return Splitter.on(',')
        .trimResults()
        .omitEmptyStrings()
        .splitToList(given.getOrDefault(setting, ""));
  }
}
