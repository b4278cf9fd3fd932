package io.walfeed.common;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import java.util.List;
import java.util.Map;
import org.junit.Test;

public class HostPortTest {
  @Test
  public void thePortMayBeLeftOut() {
    Map.of("a", "a:7", "a:1", "a:1", "[::1]", "[::1]:7", "[::1]:65535", "[::1]:65535")
        .forEach((typed, meant) -> assertEquals(meant, HostPort.format(HostPort.parse(typed, 7))));
  }

  @Test
  public void theHostMayBeLeftOut() {
    Map.of(
            "9100",
            "here:9100",
            "a:1",
            "a:1",
            "[::1]:2",
            "[::1]:2",
            "::1:2",
            "[::1]:2",
            ":::2",
            "[::]:2")
        .forEach(
            (typed, meant) -> assertEquals(meant, HostPort.format(HostPort.parse(typed, "here"))));
  }

  @Test
  public void neitherFormTakesWhatIsNoAddress() {
    for (String bad : List.of("", "a:", ":1", "a:0", "a:65536", "a:b", "a b:1", "x://a:1")) {
      assertThrows(bad, IllegalArgumentException.class, () -> HostPort.parse(bad, 7));
      assertThrows(bad, IllegalArgumentException.class, () -> HostPort.parse(bad, "here"));
    }
  }
}
