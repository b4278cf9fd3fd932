package io.walfeed.replay.model;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.util.HashMap;
import java.util.Map;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** A device, or one of its series: the values of its key columns that are not null. */
public final class DeviceKey {
  /** Receipts name buckets, so their number and {@link #bucket} are part of the stored format. */
  public static final int BUCKETS = Long.SIZE;

  public static final long ALL_BUCKETS = -1L;

  private final Map<ColumnId, String> values;
  private final int hash;

  public DeviceKey(Map<ColumnId, String> values) {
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

  public static DeviceKey device(String path) {
    return new DeviceKey(Map.of(ColumnId.DEVICE, path));
  }

  public DeviceKey series(String measurement) {
    Map<ColumnId, String> extended = new HashMap<>(values);
    extended.put(ColumnId.MEASUREMENT, measurement);
    return new DeviceKey(extended);
  }

  public Map<ColumnId, String> values() {
    return values;
  }

  public String path() {
    return requireNonNull(values.get(ColumnId.DEVICE));
  }

  /** A mask with the one bit that stands for this device's bucket. */
  public long bucket() {
    return 1L << (hash >>> (Integer.SIZE - Integer.numberOfTrailingZeros(BUCKETS)));
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other == this || (other instanceof DeviceKey key && values.equals(key.values));
  }

  @Override
  public int hashCode() {
    return hash;
  }

  /** Unique within a table. A hash of it is stored, so its form must not change. */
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
