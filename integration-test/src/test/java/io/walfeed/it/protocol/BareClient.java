package io.walfeed.it.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.walfeed.it.support.Await;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Thrift's binary protocol on a socket, written from docs/reference/protocol.md alone. */
final class BareClient implements AutoCloseable {
  /** A status code, and the result's list. */
  record Answer(int status, List<byte[]> buffers) {
    JsonObject message() {
      return messageIn(buffers.get(0));
    }
  }

  private interface Fields {
    void write(DataOutputStream out) throws IOException;
  }

  private final Socket socket;

  BareClient(String host, int port) throws IOException {
    socket = new Socket(host, port);
    socket.setSoTimeout((int) Await.TIMEOUT.toMillis());
  }

  static JsonObject messageIn(byte[] bytes) {
    assertEquals(1, bytes[0]);
    return JsonParser.parseString(new String(bytes, 1, bytes.length - 1, UTF_8)).getAsJsonObject();
  }

  int logIn(String user, String password) throws IOException {
    Fields login =
        out -> {
          field(out, 8, 1).writeInt(2);
          text(field(out, 11, 2), "UTC");
          text(field(out, 11, 3), user);
          text(field(out, 11, 4), password);
          field(out, 13, 5).write(new byte[] {11, 11, 0, 0, 0, 1});
          text(out, "version");
          text(out, "V_1_0");
        };
    return exchange(frame("openSession", 1, login)).status;
  }

  Answer request(int code, JsonElement body) throws IOException {
    Fields request =
        out -> {
          field(out, 3, 1).writeByte(1);
          field(out, 6, 2).writeShort(code);
          text(field(out, 11, 3), "\1" + body);
        };
    return exchange(frame("pipeSubscribe", -1, request));
  }

  private static DataOutputStream field(DataOutputStream out, int type, int id) throws IOException {
    out.writeByte(type);
    out.writeShort(id);
    return out;
  }

  private static void text(DataOutputStream out, String text) throws IOException {
    out.writeInt(text.getBytes(UTF_8).length);
    out.write(text.getBytes(UTF_8));
  }

  private static byte[] frame(String call, int argumentId, Fields argument) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bytes);
    out.writeInt(0x80010001);
    text(out, call);
    out.writeInt(1);
    argument.write(field(out, 12, argumentId));
    out.write(new byte[2]);
    return ByteBuffer.allocate(4 + bytes.size())
        .putInt(bytes.size())
        .put(bytes.toByteArray())
        .array();
  }

  Answer exchange(byte[] frame) throws IOException {
    socket.getOutputStream().write(frame);
    DataInputStream in = new DataInputStream(socket.getInputStream());
    ByteBuffer reply = ByteBuffer.wrap(in.readNBytes(in.readInt()));
    assertEquals("a reply, and no exception", 0x80010002, reply.getInt());
    bytes(reply);
    reply.getInt();
    Map<?, ?> result = (Map<?, ?>) struct(reply).get(0);
    List<?> buffers = result.get(4) instanceof List<?> list ? list : List.of();
    return new Answer(
        (Integer) ((Map<?, ?>) result.get(1)).get(1),
        buffers.stream().map(byte[].class::cast).toList());
  }

  static byte[] bytes(ByteBuffer in) {
    byte[] bytes = new byte[in.getInt()];
    in.get(bytes);
    return bytes;
  }

  private static Map<Integer, Object> struct(ByteBuffer in) {
    Map<Integer, Object> fields = new HashMap<>();
    for (byte type = in.get(); type != 0; type = in.get()) {
      fields.put((int) in.getShort(), value(in, type));
    }
    return fields;
  }

  private static Object value(ByteBuffer in, byte type) {
    return switch (type) {
      case 2, 3 -> in.get();
      case 6 -> in.getShort();
      case 8 -> in.getInt();
      case 10 -> in.getLong();
      case 11 -> bytes(in);
      case 12 -> struct(in);
      case 13 -> elements(in, in.get(), in.get());
      case 15 -> elements(in, in.get());
      default -> throw new AssertionError("Thrift type " + type);
    };
  }

  private static List<Object> elements(ByteBuffer in, byte... types) {
    List<Object> elements = new ArrayList<>();
    for (int left = in.getInt(); left > 0; left--) {
      for (byte type : types) {
        elements.add(value(in, type));
      }
    }
    return elements;
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
