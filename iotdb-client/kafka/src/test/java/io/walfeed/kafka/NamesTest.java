package io.walfeed.kafka;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.apache.tsfile.enums.TSDataType;
import org.junit.Test;

public class NamesTest {
  private static final String KAFKA_TOPIC = "[a-zA-Z0-9._-]{1,249}";

  @Test
  public void fieldsAreNamedAsTheManualSays() {
    FieldNames avro = new FieldNames(true, false);
    assertEquals("flow_rate", avro.of("flow_rate", TSDataType.DOUBLE, false));
    assertEquals("a_x002d_b", avro.of("`a-b`", TSDataType.DOUBLE, false));
    assertEquals("_x0031_st", avro.of("1st", TSDataType.DOUBLE, true));
    assertEquals("__time", avro.of("_time", TSDataType.DOUBLE, true));
    assertEquals("a`b", new FieldNames(false, false).of("`a``b`", TSDataType.DOUBLE, false));
    assertEquals("t_int32", new FieldNames(true, true).of("t", TSDataType.INT32, true));
  }

  @Test
  public void everyFieldIsLegalInAvroAndBelongsToOneColumn() {
    List<String> pieces =
        List.of("_", "x", "002d", "005f", "-", "1", "a", "é", "😀", "time", "raw");
    Random random = new Random(1);
    Set<String> columns = new HashSet<>();
    while (columns.size() < 50_000) {
      StringBuilder column = new StringBuilder();
      random
          .ints(1 + random.nextInt(6), 0, pieces.size())
          .forEach(i -> column.append(pieces.get(i)));
      columns.add(column.toString());
    }
    Map<String, String> owners = new HashMap<>(Map.of("_time", "", "_device", ""));
    for (String column : columns) {
      String field = new FieldNames(true, false).of(column, TSDataType.TEXT, true);
      assertTrue(field, field.matches("[A-Za-z_][A-Za-z0-9_]*"));
      assertNull(field, owners.put(field, column));
      assertNull(field, owners.put(FieldNames.raw(field), column));
    }
  }

  @Test
  public void aTemplateIsFilledInOnce() {
    TopicTemplate template = TopicTemplate.ofRows("iot.{topic}.{database}.{target}", "plant");
    assertEquals("iot.plant.db.meters", template.name("db", "meters"));
    assertTrue(template.name("{target}", "$1").startsWith("iot.plant.-target-.-1-"));
    assertEquals("plant-events", TopicTemplate.ofEvents("{topic}-events", "plant"));
  }

  @Test
  public void namesThatKafkaRefusesBecomeLegalAndStayApart() {
    TopicTemplate template = TopicTemplate.ofRows("{target}", "plant");
    for (List<String> pair :
        List.of(List.of("温度", "湿度"), List.of("d".repeat(300) + 1, "d".repeat(300) + 2))) {
      assertTrue(template.name("db", pair.get(0)).matches(KAFKA_TOPIC));
      assertNotEquals(template.name("db", pair.get(0)), template.name("db", pair.get(1)));
    }
  }
}
