package io.walfeed.it.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import com.github.luben.zstd.Zstd;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Iotdb;
import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.Sandbox;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.write.record.Tablet;
import org.apache.tsfile.write.schema.MeasurementSchema;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;

/** Plays docs/reference/protocol.md against a real DataNode, with none of the product's code. */
public class ProtocolIT {
  @Rule public final Iotdb iotdb = new Iotdb();
  private String page;
  private BareClient client;

  @Before
  public void logIn() throws Exception {
    page = Files.readString(Checkout.root().resolve("docs/reference/protocol.md"));
    client = iotdb.closeLater(new BareClient(Sandbox.HOST, iotdb.port()));
    assertEquals(200, client.logIn("root", "root"));
  }

  private List<String> all(String regex) {
    return Pattern.compile(regex, Pattern.DOTALL)
        .matcher(page)
        .results()
        .map(found -> found.group(1))
        .toList();
  }

  private List<String> blocks(boolean ofBytes) {
    return all("```text\n(.*?)```").stream()
        .filter(block -> block.matches("(?s)[0-9a-f].*") == ofBytes)
        .toList();
  }

  private BareClient.Answer ask(String name, JsonElement body) throws IOException {
    List<String> codes = all("\\| \\[" + name + "][^|]*\\| (\\d+) ");
    return client.request(Integer.parseInt(codes.get(0)), body);
  }

  private BareClient.Answer ask(String name, String body) throws IOException {
    return ask(name, JsonParser.parseString(body));
  }

  /** A line of hexadecimal digits and quoted text. */
  private static byte[] bytesOf(String line) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    for (Matcher token = Pattern.compile("'([^']*)'|(\\w+)").matcher(line.split("#")[0]);
        token.find(); ) {
      bytes.writeBytes(
          token.group(1) != null
              ? token.group(1).getBytes(UTF_8)
              : HexFormat.of().parseHex(token.group(2)));
    }
    return bytes.toByteArray();
  }

  private static byte[] bytesOfBlock(String block) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    block.lines().forEach(line -> bytes.writeBytes(bytesOf(line)));
    return bytes.toByteArray();
  }

  @Test
  public void theFrameIsAHelloAndThePageHasEveryFeatureAndRequestOfTheAgent() throws Exception {
    JsonObject hello = client.exchange(bytesOfBlock(blocks(true).get(0))).message();
    for (JsonElement feature : hello.getAsJsonArray("features")) {
      assertTrue("the page lacks " + feature, page.contains("`" + feature.getAsString() + "`"));
    }
    for (int code = 22_000; code < 22_100; code++) {
      boolean unknown =
          client.request(code, new JsonObject()).message().toString().contains("knows no request");
      assertEquals(
          "whether the page has request " + code, !unknown, page.contains("| " + code + " |"));
    }
    try (BareClient stranger = new BareClient(Sandbox.HOST, iotdb.port())) {
      assertEquals(801, stranger.logIn("root", "wrong"));
    }
  }

  /** It is tried again, since a busy DataNode may cut the example's one batch in two. */
  @Test
  public void theExamplesAreWhatADataNodeSays() throws Exception {
    Await.untilAsserted(
        () -> {
          try {
            playExamples();
          } finally {
            iotdb.treeSql("DROP TOPIC IF EXISTS meters");
            iotdb.treeSql("DROP DATABASE root.protocol");
          }
        });
  }

  private void playExamples() throws Exception {
    ExampleValues values = new ExampleValues(page);
    List<byte[]> batches = new ArrayList<>();
    BareClient.Answer answer = null;
    for (String step : String.join("", blocks(false)).split("\n(?=[<>$] )")) {
      String text = step.substring(2);
      if (step.startsWith("$")) {
        iotdb.treeSql(text);
      } else if (step.startsWith(">")) {
        String[] request = text.split(" ", 2);
        answer = ask(request[0], values.withRealValues("", JsonParser.parseString(request[1])));
        answer.buffers().stream().skip(1).forEach(batches::add);
      } else {
        JsonObject example = JsonParser.parseString(text).getAsJsonObject();
        assertEquals(
            answer.message().toString(), example.has("code") ? 1904 : 200, answer.status());
        values.assertMatches("", example, answer.message(), true);
      }
    }
    assertEquals(1, batches.size());
    String example = blocks(true).get(1);
    ByteBuffer real = ByteBuffer.wrap(batches.get(0));
    for (String line : example.lines().toList()) {
      byte[] found = new byte[bytesOf(line).length];
      real.get(found);
      if (!line.endsWith("(varies)")) {
        assertEquals(
            line, HexFormat.of().formatHex(bytesOf(line)), HexFormat.of().formatHex(found));
      }
    }
    assertFalse(real.hasRemaining());
    // The lines that vary must still agree with each other, and with the example's reply.
    List<JsonObject> shown = new BareBatch(bytesOfBlock(example)).bounds;
    List<JsonObject> sent = new BareBatch(batches.get(0)).bounds;
    assertEquals(values.withRealValues("", shown.get(5)), sent.get(5));
    for (List<JsonObject> bounds : List.of(shown, sent)) {
      List<Long> offsets = bounds.stream().map(one -> one.get("offset").getAsLong()).toList();
      assertEquals(offsets.stream().sorted().toList(), offsets);
    }
  }

  /** Joins, runs the writes, and returns all that comes of them. */
  private List<String> linesAfter(String topic, Await.Action writes) throws Exception {
    ask(
        "JOIN",
        "{group:g,member:m,topics:[%s],temporary:true,features:['short-rows']}".formatted(topic));
    writes.run();
    ask("DESCRIBE", "{topic:%s}".formatted(topic));
    List<String> lines = new ArrayList<>();
    Await.until(
        "every stream is caught up",
        () -> {
          BareClient.Answer answer =
              ask("POLL", "{maxWaitMs:50,maxBytes:1000000,compression:zstd}");
          JsonArray batches = answer.message().getAsJsonArray("batches");
          for (int i = 0; i < batches.size(); i++) {
            JsonElement size = batches.get(i).getAsJsonObject().get("uncompressedBytes");
            byte[] buffer = answer.buffers().get(1 + i);
            lines.addAll(
                new BareBatch(size == null ? buffer : Zstd.decompress(buffer, size.getAsInt()))
                    .lines);
          }
          return !answer.message().get("cursors").toString().contains("\"caughtUp\":false");
        });
    return lines;
  }

  @Test
  public void everyTypeAndNullsDecodeAsThePageSays() throws Exception {
    String device = iotdb.treeDatabase() + ".d";
    String topic = iotdb.treeTopic("'path'='" + device + ".**'");
    iotdb.treeSql(
        "CREATE ALIGNED TIMESERIES %s (a BOOLEAN, b INT32, c INT64, d FLOAT, e DOUBLE, f TEXT, g TIMESTAMP, h DATE, i BLOB, j STRING)"
            .formatted(device));
    Tablet sparse =
        new Tablet(
            device + ".plain",
            List.of(
                new MeasurementSchema("v", TSDataType.INT64),
                new MeasurementSchema("w", TSDataType.INT64)),
            200);
    for (int row = 0; row < 200; row++) {
      sparse.addTimestamp(row, row);
      sparse.addValue("v", row, row == 9 ? null : (Object) 5L);
      sparse.addValue("w", row, (Object) 6L);
    }
    List<String> lines =
        linesAfter(
            topic,
            () -> {
              iotdb.treeSql(
                  ("INSERT INTO %s (time, a, b, c, d, e, f, g, h, i, j) ALIGNED"
                          + " VALUES (-1, true, -2, 3, 0.5, 1.5, 'ü', 4, '2024-02-29', X'00ff', '')")
                      .formatted(device));
              iotdb.tree().insertTablet(sparse);
            });
    assertEquals(201, lines.size());
    assertTrue(
        "" + lines,
        lines.contains(device + " -1 a=true b=-2 c=3 d=0.5 e=1.5 f=ü g=4 h=20240229 i=00ff j="));
    assertEquals(
        List.of(device + ".plain 9 w=6"),
        lines.stream().filter(line -> line.contains("w=") && !line.contains("v=5")).toList());
  }

  @Test
  public void soDoATablesTagsAndDeletes() throws Exception {
    String database = iotdb.tableDatabase();
    String topic = iotdb.tableTopic("'database'='" + database + "'");
    iotdb.tableSql("CREATE TABLE " + database + ".t (site STRING TAG, kw INT32 FIELD)");
    List<String> lines =
        linesAfter(
            topic,
            () -> {
              iotdb.tableSql("INSERT INTO " + database + ".t (time, site, kw) VALUES (1, 'a', 7)");
              iotdb.tableSql("DELETE FROM " + database + ".t WHERE site = 'a'");
            });
    assertEquals(
        Set.of(
            "t 1 #site=a kw=7", "DELETE \"t\" [{\"index\":0,\"name\":\"site\",\"value\":\"a\"}]"),
        Set.copyOf(lines));
  }
}
