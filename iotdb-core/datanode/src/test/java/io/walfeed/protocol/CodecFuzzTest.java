package io.walfeed.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.wal.Fuzzer;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** A request is decoded on one of the host's threads, whose stack is small. */
public class CodecFuzzTest {
  private static final StreamId STREAM = new StreamId(1, 2, Long.MIN_VALUE);
  private static final LogPosition POSITION = LogPosition.ofRow(3, 4, 5);
  private static final List<Object> REQUESTS =
      List.of(
          new Requests.Describe("topic", "gröup"),
          new Requests.Join("group", "member", List.of("a", "b"), true),
          new Requests.Poll(1000, Long.MAX_VALUE),
          new Requests.Commit("t", "g", List.of(new Requests.Progress(STREAM, 1, POSITION))),
          new Requests.Seek(
              "t",
              "g",
              Requests.Target.POSITIONS,
              7,
              List.of(new Requests.SeekStream(STREAM, POSITION)),
              false),
          new Requests.DeleteGroup("t", "g"));

  @Rule public final Timeout hang = Timeout.millis(Fuzzer.TIMEOUT_MS);

  private static <T> T decode(String json, Class<T> type) {
    return Codec.decode(UTF_8.encode((char) Codec.VERSION + json), type);
  }

  @Test
  public void aDamagedRequestIsRefusedOrIsAWholeRequest() throws Exception {
    for (Object request : REQUESTS) {
      assertEquals(request, Codec.decode(Codec.encode(request), request.getClass()));
      Fuzzer.run(
          List.of(Codec.encode(request).array()),
          1500,
          1 << 20,
          IllegalArgumentException.class,
          in -> {
            Object decoded = Codec.decode(ByteBuffer.wrap(in), request.getClass());
            assertEquals(decoded, Codec.decode(Codec.encode(decoded), request.getClass()));
          });
    }
  }

  @Test
  public void everyValueReplacedByAnotherKindIsRefusedOrAccepted() {
    int refused = 0;
    for (Object request : REQUESTS) {
      String json = UTF_8.decode(Codec.encode(request).position(1)).toString();
      Matcher value = Pattern.compile("(?<=[:\\[])(\"[^\"]*\"|[-\\w]+|\\{[^{}]*})").matcher(json);
      while (value.find()) {
        for (String other :
            List.of("null", "[]", "{}", "\"x\"", "-1", "1e999999999", "0.5", "true")) {
          try {
            decode(
                json.substring(0, value.start()) + other + json.substring(value.end()),
                request.getClass());
          } catch (IllegalArgumentException e) {
            assertTrue(e.getMessage(), e.getMessage().startsWith("malformed"));
            refused++;
          }
        }
      }
    }
    assertTrue("refused " + refused, refused > 100);
  }

  @Test
  public void deepNestingIsRefusedBeforeItIsParsed() {
    String deep = "[".repeat(200_000);
    String json = "{\"later\":" + deep + "]".repeat(deep.length()) + ",\"maxBytes\":1}";
    assertEquals(
        "malformed Poll message: it is nested too deeply",
        assertThrows(IllegalArgumentException.class, () -> decode(json, Requests.Poll.class))
            .getMessage());
    assertEquals(
        new Requests.Poll(0, 1),
        decode("{\"later\":[[\"" + deep + "\"]],\"maxBytes\":1}", Requests.Poll.class));
    assertThrows(
        IllegalArgumentException.class, () -> decode("{\"topics\":" + deep, Requests.Join.class));
  }
}
