package io.walfeed.replay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.util.HashMap;
import java.util.Map;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** A device, or one of its series: the values of the key columns, without the null ones. */
final class Key {
  /** Receipts name buckets, so their number and {@link #bucket} are part of the stored format. */
  static final int BUCKETS = Long.SIZE;

  static final long ALL_BUCKETS = -1L;

  private final Map<ColumnId, String> values;
  private final int hash;

  Key(Map<ColumnId, String> values) {
    this.values = Map.copyOf(values);
    // A sum, so that neither the order of the tags nor a tag added later changes it.
    int sum = 0;
    for (Map.Entry<ColumnId, String> value : values.entrySet()) {
      CRC32C crc = new CRC32C();
      crc.update((value.getKey().name() + "=" + value.getValue()).getBytes(UTF_8));
      sum += (int) crc.getValue();
    }
    hash = sum * 0x9E3779B1;
  }

  static Key device(String path) {
    return new Key(Map.of(ColumnId.DEVICE, path));
  }

  Key series(String measurement) {
    Map<ColumnId, String> extended = new HashMap<>(values);
    extended.put(ColumnId.MEASUREMENT, measurement);
    return new Key(extended);
  }

  Map<ColumnId, String> values() {
    return values;
  }

  String path() {
    return requireNonNull(values.get(ColumnId.DEVICE));
  }

  /** The one bit that stands for this device's bucket. */
  long bucket() {
    return 1L << (hash >>> (Integer.SIZE - Integer.numberOfTrailingZeros(BUCKETS)));
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other == this || (other instanceof Key key && values.equals(key.values));
  }

  @Override
  public int hashCode() {
    return hash;
  }

  /** Distinct for the devices of one table, and the same in every run. */
  @Override
  public String toString() {
    if (values.containsKey(ColumnId.DEVICE)) {
      return path();
    }
    return values.entrySet().stream()
        .map(tag -> tag.getKey().name() + "='" + tag.getValue().replace("'", "''") + "'")
        .sorted()
        .collect(joining(", ", "(", ")"))
        .replace("\\", "\\\\")
        .replace("\0", "\\0");
  }
}
