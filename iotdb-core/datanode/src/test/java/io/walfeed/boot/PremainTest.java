package io.walfeed.boot;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;
import org.junit.Test;

public class PremainTest {
  private static final int JAVA_8_CLASS_FILE = 52;

  @Test
  public void java8CanLoadItWithoutAnyOtherClassOfOurs() throws IOException {
    try (InputStream in = Premain.class.getResourceAsStream("Premain.class")) {
      byte[] file = in.readAllBytes();
      assertEquals(JAVA_8_CLASS_FILE, ByteBuffer.wrap(file).getShort(6));
      assertFalse(
          new String(file, ISO_8859_1)
              .replace("io/walfeed/boot/Premain", "")
              .contains("io/walfeed"));
    }
  }

  @Test
  public void theAgentStaysOffBeforeJava17() {
    assertEquals(
        List.of("17", "21"),
        Stream.of("1.8", "11", "16", "17", "21").filter(Premain::isSupported).toList());
  }
}
