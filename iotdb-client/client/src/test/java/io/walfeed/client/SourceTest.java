package io.walfeed.client;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.common.HostPort;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.Test;

public class SourceTest {
  @Test
  public void readsAddressesAndHidesThePassword() {
    assertEquals(
        "ann@a:1,b:6667,[::1]:7000", Source.of("a:1, b ,[::1]:7000", "ann", "secret").toString());
  }

  @Test
  public void refusesWhatIsNoAddress() {
    for (String bad : List.of("", "a:", ":1", "a:0", "a:65536", "a:b", "a,", "::1", "x://a:1")) {
      assertThrows(bad, IllegalArgumentException.class, () -> Source.of(bad, "u", "p"));
    }
  }

  @Test
  public void anAddressIsMappedByItsPortFirstAndThenByItsHost() {
    AddressMap map = AddressMap.of(Map.of("a:1", "x:2", "A", "y", "[::1]", "z:9"));
    assertEquals(
        List.of("a:1 via x:2", "a:3 via y:3", "[::1]:4 via z:9", "x:2"),
        Stream.of("a:1", "a:3", "[::1]:4", "x:2")
            .map(one -> map.describe(HostPort.parse(one, 0)))
            .toList());
    assertThrows(IllegalArgumentException.class, () -> AddressMap.of(Map.of("a", "x", "A", "y")));
    assertThrows(IllegalArgumentException.class, () -> AddressMap.of(Map.of("a", "x:0")));
  }

  @Test
  public void anotherKindOfServerIsNamedAsSuch() throws Exception {
    try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
      CompletableFuture<Void> answered = CompletableFuture.runAsync(() -> answerInHttp(server));
      assertUnavailable(sourceOf(server), "does not speak IoTDB's protocol");
      answered.get();
    }
  }

  @Test
  public void aSilentServerTimesOut() throws Exception {
    try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
      assertUnavailable(sourceOf(server).withTimeout(Duration.ofSeconds(1)), "timed out");
    }
  }

  private static Source sourceOf(ServerSocket server) {
    return Source.of("127.0.0.1:" + server.getLocalPort(), "u", "p");
  }

  private static void assertUnavailable(Source source, String reason) {
    WalfeedException e = assertThrows(WalfeedException.class, () -> WalfeedAdmin.connect(source));
    assertEquals(WalfeedException.Kind.UNAVAILABLE, e.kind());
    assertTrue(e.getMessage(), e.getMessage().contains(reason));
  }

  private static void answerInHttp(ServerSocket server) {
    try (Socket client = server.accept()) {
      client.getOutputStream().write("HTTP/1.1 400 Bad\r\n\r\n".getBytes(StandardCharsets.UTF_8));
      client.getInputStream().readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
