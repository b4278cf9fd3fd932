package io.walfeed.it.client;

import static io.walfeed.it.support.Errors.assertMentions;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.Source;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.it.replay.Database;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Rows;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.SocketTimeoutException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.tsfile.write.record.Tablet;
import org.junit.AfterClass;
import org.junit.BeforeClass;
import org.junit.ClassRule;
import org.junit.FixMethodOrder;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.runners.MethodSorters;

/** An IoTDB with TLS and Thrift compression, whose certificate names 127.0.0.1 alone. */
@FixMethodOrder(MethodSorters.NAME_ASCENDING)
public class TlsIT {
  private static final String PASSWORD = "store_password";

  @ClassRule public static final TemporaryFolder FOLDER = new TemporaryFolder();
  private static Path keyStore;
  private static Path certificate;
  private static Sandbox sandbox;

  @Rule public final Iotdb iotdb = new Iotdb(() -> sandbox);
  @Rule public final Database target = new Database();
  private final Clients clients = new Clients(iotdb);

  @BeforeClass
  public static void start() throws Exception {
    keyStore = FOLDER.getRoot().toPath().resolve("node.p12");
    certificate = keyStore.resolveSibling("node.pem");
    keytool("-genkeypair -keyalg RSA -dname CN=node -ext san=ip:127.0.0.1");
    keytool("-exportcert -rfc -file " + certificate.getFileName());
    sandbox =
        SharedSandbox.builder("tls")
            .set("enable_thrift_ssl", "true")
            .set("key_store_path", keyStore.toString())
            .set("key_store_pwd", PASSWORD)
            .set("dn_rpc_thrift_compression_enable", "true")
            .set("cn_rpc_thrift_compression_enable", "true")
            .set("default_data_region_group_num_per_database", "1")
            .jvmFlag("-XX:TieredStopAtLevel=1")
            .start();
  }

  private static void keytool(String words) throws Exception {
    List<String> command =
        new ArrayList<>(List.of(Checkout.java().resolveSibling("keytool").toString()));
    command.addAll(
        List.of((words + " -alias node -keystore node.p12 -storepass " + PASSWORD).split(" ")));
    Process process =
        new ProcessBuilder(command).directory(FOLDER.getRoot()).redirectErrorStream(true).start();
    assertEquals(new String(process.getInputStream().readAllBytes(), UTF_8), 0, process.waitFor());
  }

  @AfterClass
  public static void stop() {
    if (sandbox != null) {
      sandbox.close();
    }
  }

  private static String secured() {
    return " --thrift-compression --trust-store " + certificate;
  }

  @Test
  public void aConsumerReadsLargeBatchesAndCommits() throws Exception {
    String device = iotdb.treeDatabase() + ".d";
    String topic = iotdb.treeTopic("'path'='" + device + ".**'");
    Source source = clients.root().withTls(keyStore, PASSWORD).withThriftCompression(true);
    WalfeedConsumer consumer = clients.subscribe(WalfeedConsumer.builder(source).group("g"), topic);
    Tablet blobs = Rows.blobs(device, 0, 30, 100_000);
    iotdb.tree().insertTablet(blobs);

    Clients.cells(Clients.drain(consumer)).assertEquals(new Cells().add(blobs));
    assertTrue(consumer.commit());
    assertEquals(consumer.positions(), consumer.committed());
  }

  @Test
  public void eachWrongSettingIsNamed() throws Exception {
    assertMentions(clients.run(1, "status"), "it uses TLS", "--tls");
    assertMentions(clients.run(1, "status --thrift-compression"), "it uses TLS");
    assertMentions(clients.run(1, "status --tls --thrift-compression"), "certificate is refused");
    assertMentions(
        clients.run(1, "status --trust-store " + certificate), "with --thrift-compression");
    String byName =
        "status --source other.invalid:1 --map-address other.invalid:1=" + clients.address();
    assertMentions(run(1, byName + secured()), "it must name other.invalid");

    String withKeyStore = "status --thrift-compression --trust-store " + keyStore;
    assertMentions(
        clients.run(2, withKeyStore), "needs a password", "WALFEED_TRUST_STORE_PASSWORD");
    String[] words = (withKeyStore + " --source " + clients.address()).split(" ");
    clients.run(0, Map.of("WALFEED_TRUST_STORE_PASSWORD", PASSWORD), words);
    assertMentions(
        clients.run(2, "status --trust-store " + sandbox.dataNode().settingsFile()), "not PEM");
    assertMentions(clients.run(2, "status --map-address a"), "FROM=TO");

    String plain = "status --source " + Sandbox.HOST + ":" + SharedSandbox.get().port();
    assertMentions(run(1, plain + secured()), "does not use TLS");
    assertMentions(run(1, plain + " --thrift-compression"), "without --thrift-compression");
  }

  private String run(int expectedCode, String line) {
    return clients.run(expectedCode, Map.of(), line.split(" "));
  }

  @Test
  public void everyCommandConnectsThroughTheMapWithTls() throws Exception {
    String database = iotdb.treeDatabase();
    Rows.write(iotdb.tree(), database + ".d", 0, 3);
    String topic = " --topic " + iotdb.treeTopic("'path'='" + database + ".**'");
    String unmatched = iotdb.treeTopic("'path'='" + database + ".absent.v'");
    // Nothing answers here, so a connection that ignored the map would fail its command.
    try (ServerSocket unreachable = new ServerSocket(0, 50, InetAddress.getByName(Sandbox.HOST))) {
      String address = Sandbox.HOST + ":" + unreachable.getLocalPort();
      String source =
          " --source %s --map-address %s=%s".formatted(address, address, clients.address())
              + secured();
      String replay = topic + " --target " + target.url() + source;

      run(0, "replay --copy-existing --until-caught-up --workers 1" + replay);
      Rows.write(iotdb.tree(), database + ".d", 3, 5);
      run(0, "replay --until-caught-up --workers 1" + replay);
      assertEquals(5, target.count(database.substring("root.".length())));
      run(0, "verify" + replay);
      String history =
          run(0, "tail --from history --until-caught-up --format jsonl" + topic + source);
      assertEquals(history, 5, history.lines().filter(line -> line.startsWith("{")).count());
      assertMentions(run(0, "topic describe" + topic + source), "1 series");
      assertMentions(
          run(0, "tail --until-caught-up --topic " + unmatched + source), "matches no series");
      assertMentions(run(0, "doctor --probe" + source), "proved in the tree model");

      unreachable.setSoTimeout(1);
      assertThrows(SocketTimeoutException.class, unreachable::accept);
    }
  }

  /** It comes last, as it leaves the cluster with a DataNode that no client can use. */
  @Test
  public void theAgentFindsAPeerWithoutOneOverTls() throws Exception {
    DataNode second = sandbox.addDataNode().agent(false);
    second.start();
    Await.untilAsserted(
        () -> {
          assertMentions(clients.run(0, "status" + secured()), "runs without the Walfeed agent");
          assertMentions(
              sandbox.dataNode().log(), second.port() + " runs without the Walfeed agent");
        });
    String advertised = Sandbox.HOST + ":" + second.port();
    assertMentions(
        clients.run(0, "status --map-address " + advertised + "=" + clients.address() + secured()),
        "should be DataNode " + second.id());
  }
}
