package io.walfeed.replay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/** PostgreSQL identifiers for the source's names. */
final class Names {
  static final int MAX_BYTES = 63;

  private Names() {}

  static String quote(String identifier) {
    return '"' + identifier.replace("\"", "\"\"") + '"';
  }

  /** For a message. */
  static String shown(String identifier) {
    return identifier.matches("[a-z_][a-z0-9_]*") ? identifier : quote(identifier);
  }

  /** Of the column for a field's values of a second type. The hash keeps it from a user's own. */
  static String ofOtherType(String column, ValueType type) {
    return hashed(column + "_" + type.name().toLowerCase(Locale.ROOT), column + "/" + type);
  }

  static boolean fits(String name) {
    return !name.isEmpty() && name.getBytes(UTF_8).length <= MAX_BYTES;
  }

  /**
   * Names to try in turn, without end: the wishes that fit, then the first one with a hash of the
   * identity. PostgreSQL would cut a long name silently.
   */
  static Iterator<String> candidates(List<String> wishes, String identity) {
    return Stream.concat(
            wishes.stream().filter(Names::fits),
            Stream.iterate(0, n -> n + 1).map(n -> hashed(wishes.get(0), identity + "/" + n)))
        .iterator();
  }

  static String hashed(String wish, String identity) {
    CRC32C crc = new CRC32C();
    crc.update(identity.getBytes(UTF_8));
    String suffix = "_" + HexFormat.of().toHexDigits((int) crc.getValue());
    String stem = wish;
    while (!fits(stem + suffix)) {
      stem = stem.substring(0, stem.offsetByCodePoints(stem.length(), -1));
    }
    return stem + suffix;
  }

  static List<String> wishes(TableId table, String suffix) {
    if (!table.isTree()) {
      return List.of(table.table() + suffix, table.database() + "_" + table.table() + suffix);
    }
    Stream<String> levels = PathPattern.split(table.database()).stream().skip(1);
    return List.of(levels.map(PathPattern::unquote).collect(joining(".")) + suffix);
  }
}
