package io.walfeed.bench;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceConnector;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.source.SourceTask;
import org.jspecify.annotations.Nullable;

/**
 * The baseline of {@link KafkaRow}: it makes up the records that the tablets of a {@link Workload}
 * become. It runs in a worker, which has none of IoTDB's classes, so it takes only constants from
 * there.
 */
public final class GeneratorConnector extends SourceConnector {
  static final String TOPIC = "kafka.topic";
  static final String DATABASE = "database";
  static final String TABLETS = "tablets";
  static final int DEVICES = 100;

  /** As many records as a batch of Walfeed's connector has by default. */
  private static final int BATCH_RECORDS = 10_000;

  private Map<String, String> config = Map.of();

  @Override
  public String version() {
    return "1";
  }

  @Override
  public ConfigDef config() {
    return new ConfigDef();
  }

  @Override
  public void start(Map<String, String> properties) {
    config = properties;
  }

  @Override
  public Class<? extends Task> taskClass() {
    return Generator.class;
  }

  @Override
  public List<Map<String, String>> taskConfigs(int maxTasks) {
    return List.of(config);
  }

  @Override
  public void stop() {}

  /** Its one task. */
  public static final class Generator extends SourceTask {
    private static final Map<String, String> PARTITION = Collections.singletonMap("source", "all");
    private static final Schema SCHEMA = schema();

    private final SplittableRandom random = new SplittableRandom(1);
    private final double[][] values = new double[Workload.COLUMNS][Workload.TABLET_ROWS];
    private String topic = "";
    private String database = "";
    private int tablets;
    private int made;

    private static Schema schema() {
      SchemaBuilder builder =
          SchemaBuilder.struct()
              .field("_device", Schema.STRING_SCHEMA)
              .field("_time", Schema.INT64_SCHEMA);
      for (int column = 0; column < Workload.COLUMNS; column++) {
        builder.field("s" + column, Schema.OPTIONAL_FLOAT64_SCHEMA);
      }
      return builder.build();
    }

    @Override
    public String version() {
      return "1";
    }

    @Override
    public void start(Map<String, String> properties) {
      topic = String.valueOf(properties.get(TOPIC));
      database = String.valueOf(properties.get(DATABASE));
      tablets = Integer.parseInt(properties.get(TABLETS));
    }

    @Override
    public @Nullable List<SourceRecord> poll() throws InterruptedException {
      if (made == tablets) {
        Thread.sleep(100);
        return null;
      }
      List<SourceRecord> records = new ArrayList<>(BATCH_RECORDS);
      while (made < tablets && records.size() < BATCH_RECORDS) {
        addTablet(records);
      }
      return records;
    }

    private void addTablet(List<SourceRecord> records) {
      for (double[] column : values) {
        for (int row = 0; row < column.length; row++) {
          column[row] = random.nextInt(2000, 3000) / 100.0;
        }
      }
      String device = database + ".d" + made % DEVICES;
      long first = Workload.FIRST_TIME + (long) (made / DEVICES) * Workload.TABLET_ROWS;
      Map<String, Integer> offset = Map.of(TABLETS, ++made);
      Long now = System.currentTimeMillis();
      List<Field> fields = SCHEMA.fields();
      for (int row = 0; row < Workload.TABLET_ROWS; row++) {
        Struct struct =
            new Struct(SCHEMA).put(fields.get(0), device).put(fields.get(1), first + row);
        for (int column = 0; column < values.length; column++) {
          struct.put(fields.get(2 + column), values[column][row]);
        }
        records.add(
            new SourceRecord(
                PARTITION, offset, topic, null, Schema.STRING_SCHEMA, device, SCHEMA, struct, now));
      }
    }

    @Override
    public void stop() {}
  }
}
