package io.walfeed.kafka;

import static org.apache.tsfile.enums.TSDataType.DOUBLE;
import static org.apache.tsfile.enums.TSDataType.INT32;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertSame;

import io.walfeed.kafka.GrowingSchema.ColumnId;
import java.util.List;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Schema;
import org.junit.Test;

public class GrowingSchemaTest {
  private static final List<ColumnId> A = List.of(new ColumnId("a", DOUBLE));
  private static final List<ColumnId> A_AS_INT = List.of(new ColumnId("a", INT32));
  private static final List<ColumnId> B = List.of(new ColumnId("b", INT32));

  private final GrowingSchema schema = new GrowingSchema(new FieldNames(true, false));

  private static List<String> names(Schema schema) {
    return schema.fields().stream().map(Field::name).toList();
  }

  @Test
  public void aSchemaKeepsEveryColumnWhateverTheOrderTheyCameIn() {
    schema.layout(B, false);
    Schema grown = schema.layout(A, false).schema();
    assertEquals(List.of("_device", "_time", "a", "b"), names(grown));
    assertSame(grown, schema.layout(B, false).schema());

    GrowingSchema other = new GrowingSchema(new FieldNames(true, false));
    other.layout(A, false);
    assertEquals(grown, other.layout(B, false).schema());
  }

  @Test
  public void aFieldHasTheTypeOfTheColumnInThatRecord() {
    Schema doubles = schema.layout(A, false).schema();
    assertEquals(
        Schema.OPTIONAL_INT32_SCHEMA, schema.layout(A_AS_INT, false).schema().field("a").schema());
    assertSame(doubles, schema.layout(A, false).schema());
    assertEquals(Schema.OPTIONAL_FLOAT64_SCHEMA, doubles.field("a").schema());
  }

  @Test
  public void withSuffixesANewTypeIsANewField() {
    GrowingSchema suffixed = new GrowingSchema(new FieldNames(true, true));
    suffixed.layout(A, false);
    assertEquals(
        List.of("_device", "_time", "a_double", "a_int32"),
        names(suffixed.layout(A_AS_INT, false).schema()));
  }
}
