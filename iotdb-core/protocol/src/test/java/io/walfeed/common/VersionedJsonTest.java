package io.walfeed.common;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.Test;

public class VersionedJsonTest {
  private static final VersionedJson STORAGE = VersionedJson.forStorage(3);

  private record Renamed(@StoredAs("old") long renamed) {}

  private record Unnamed(long count) {}

  private record Outer(@StoredAs("inner") List<Unnamed> inner) {}

  private record WithEnum(@StoredAs("unit") TimeUnit unit) {}

  @Test
  public void theKeyIsTheAnnotationsAndNotTheFields() {
    ByteBuffer stored = UTF_8.encode("\3{\"old\":5}");
    assertEquals(stored, STORAGE.encode(new Renamed(5)));
    assertEquals(new Renamed(5), STORAGE.decode(stored, Renamed.class));
  }

  @Test
  public void nothingIsStoredUnderANameFromTheCode() {
    for (Object value :
        List.of(new Unnamed(1), new Outer(List.of()), new WithEnum(TimeUnit.DAYS))) {
      assertThrows(value.toString(), IllegalStateException.class, () -> STORAGE.encode(value));
    }
  }

  @Test
  public void anotherVersionIsRefused() {
    Exception e =
        assertThrows(
            IllegalArgumentException.class,
            () -> STORAGE.decode(UTF_8.encode("\4{}"), Renamed.class));
    assertEquals("the message has version 4, and this release reads version 3", e.getMessage());
  }
}
