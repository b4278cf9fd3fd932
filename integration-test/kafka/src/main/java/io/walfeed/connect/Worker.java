package io.walfeed.connect;

import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A Connect worker, through its REST API. */
public final class Worker {
  private static final Duration PATIENCE = Duration.ofMinutes(2);
  private static final long RETRY_MS = 100;

  /** While it starts or rebalances, and before a new connector has a status. */
  private static final Set<Integer> NOT_YET = Set.of(404, 409, 500, 503);

  private final HttpClient http =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final KafkaProcess process;
  private final KafkaProcess broker;
  private final String url;

  Worker(KafkaProcess process, KafkaProcess broker, String url) {
    this.process = process;
    this.broker = broker;
    this.url = url;
  }

  /** The least that Walfeed's connector needs, to be added to. */
  public static Map<String, String> walfeedConfig(DataNode node, String topic) {
    Map<String, String> config = new LinkedHashMap<>();
    config.put("connector.class", "io.walfeed.kafka.WalfeedSourceConnector");
    config.put("iotdb.addresses", Sandbox.HOST + ":" + node.port());
    config.put("iotdb.password", Sandbox.PASSWORD);
    config.put("iotdb.topic", topic);
    return config;
  }

  public void awaitReady() throws IOException, InterruptedException {
    request("GET", "/health", "");
  }

  /** Creates a connector, and returns once all its tasks run. */
  public void create(String name, Map<String, String> config)
      throws IOException, InterruptedException {
    request("PUT", "/connectors/" + name + "/config", new Gson().toJson(config));
    int wanted = Integer.parseInt(config.getOrDefault("tasks.max", "1"));
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (runningTasks(name).size() < wanted) {
      pause(deadline, "the tasks of " + name + " do not start");
    }
  }

  /** The worker of each running task. Throws the trace of one that has failed. */
  public List<String> runningTasks(String name) throws IOException, InterruptedException {
    JsonObject status = request("GET", "/connectors/" + name + "/status", "").getAsJsonObject();
    if (status.toString().contains("\"FAILED\"")) {
      throw new IOException(name + " has failed: " + status);
    }
    return status.getAsJsonArray("tasks").asList().stream()
        .map(JsonElement::getAsJsonObject)
        .filter(task -> task.get("state").getAsString().equals("RUNNING"))
        .map(task -> task.get("worker_id").getAsString())
        .toList();
  }

  public void delete(String name) throws IOException, InterruptedException {
    request("DELETE", "/connectors/" + name, "");
  }

  /** Repeats the request while the worker is not ready for it, and throws any other refusal. */
  public JsonElement request(String method, String path, String body)
      throws IOException, InterruptedException {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(url + path))
            .method(method, HttpRequest.BodyPublishers.ofString(body))
            .header("Content-Type", "application/json")
            .timeout(PATIENCE)
            .build();
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (true) {
      try {
        HttpResponse<String> answer = http.send(request, HttpResponse.BodyHandlers.ofString());
        if (answer.statusCode() < 300) {
          return JsonParser.parseString(answer.body());
        }
        if (!NOT_YET.contains(answer.statusCode())) {
          throw new IOException(method + " " + path + ": " + answer.body());
        }
        pause(deadline, method + " " + path + ": " + answer.body());
      } catch (ConnectException e) {
        pause(deadline, "the worker at " + url + " does not answer");
      }
    }
  }

  private void pause(long deadline, String failure) throws IOException, InterruptedException {
    broker.requireAlive();
    process.requireAlive();
    if (System.nanoTime() - deadline > 0) {
      throw new IOException(failure);
    }
    Thread.sleep(RETRY_MS);
  }

  /** As in a task's status. */
  public String id() {
    return URI.create(url).getAuthority();
  }

  public long pid() {
    return process.pid();
  }

  public void kill() {
    process.kill();
  }
}
