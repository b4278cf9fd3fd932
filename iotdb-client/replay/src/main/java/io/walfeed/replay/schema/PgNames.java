package io.walfeed.replay.schema;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.common.DataType;
import io.walfeed.common.Identifiers;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/** Chooses PostgreSQL identifiers for the source's names. */
public final class PgNames {
  public static final int MAX_BYTES = Identifiers.MAX_BYTES;

  private PgNames() {}

  /** A column that a user adds under this name takes a field's values of that type. */
  public static String ofOtherType(String column, DataType type) {
    return hashed(column + "_" + type.name().toLowerCase(Locale.ROOT), column + "/" + type);
  }

  public static boolean fits(String name) {
    return !name.isEmpty() && name.getBytes(UTF_8).length <= MAX_BYTES;
  }

  /**
   * An endless list of names to try: the preferred ones that fit, and then the first of them with a
   * hash. A name must fit, because PostgreSQL would truncate it silently.
   */
  static Iterator<String> candidates(List<String> preferred, String uniqueSource) {
    Stream<String> seeds = Stream.iterate(0, n -> n + 1).map(n -> uniqueSource + "/" + n);
    Stream<String> hashed = seeds.map(seed -> hashed(preferred.get(0), seed));
    return Stream.concat(preferred.stream().filter(PgNames::fits), hashed).iterator();
  }

  static String hashed(String preferred, String uniqueSource) {
    CRC32C crc = new CRC32C();
    crc.update(uniqueSource.getBytes(UTF_8));
    String suffix = "_" + HexFormat.of().toHexDigits((int) crc.getValue());
    String stem = preferred;
    while (!fits(stem + suffix)) {
      stem = stem.substring(0, stem.offsetByCodePoints(stem.length(), -1));
    }
    return stem + suffix;
  }
}
