package io.walfeed.flink.table;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static org.mockito.ArgumentMatchers.anyLong;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.when;

import io.walfeed.client.Column;
import io.walfeed.client.Insert;
import io.walfeed.client.Notice;
import io.walfeed.flink.WalfeedDeserializer;
import io.walfeed.flink.table.TableOptions.OnDelete;
import io.walfeed.flink.table.TableOptions.OnNotice;
import java.time.DateTimeException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.tsfile.enums.TSDataType;
import org.junit.Test;
import org.junit.function.ThrowingRunnable;
import org.mockito.ArgumentCaptor;

/** What the end-to-end tests' cluster cannot show, such as other precisions of time. */
public class RowDeserializerTest {
  private final WalfeedDeserializer.Output<RowData> out = mock();

  private static TableColumn column(String name, DataType type) {
    return TableColumn.of(new RowType.RowField(name, type.getLogicalType()));
  }

  private RowData rowOf(TableColumn column, TimeUnit precision, long time, Column... written) {
    Insert insert = mock();
    when(insert.rowCount()).thenReturn(1);
    when(insert.time(0)).thenReturn(time);
    when(insert.columns()).thenReturn(List.of(written));
    WalfeedDeserializer.Output<RowData> rows = mock();
    when(rows.timePrecision()).thenReturn(precision);
    new RowDeserializer(List.of(column), List.of(), OnDelete.FAIL, OnNotice.FAIL)
        .deserialize(insert, rows);
    ArgumentCaptor<RowData> row = ArgumentCaptor.forClass(RowData.class);
    verify(rows).collect(row.capture(), anyLong());
    return row.getValue();
  }

  private String timeOf(long time, TimeUnit precision, int digits) {
    TableColumn column = column("time", DataTypes.TIMESTAMP_LTZ(digits));
    return rowOf(column, precision, time).getTimestamp(0, digits).toInstant().toString();
  }

  private static void assertFails(String reason, ThrowingRunnable action) {
    String message = assertThrows(RuntimeException.class, action).getMessage();
    assertTrue(message, message.contains(reason));
  }

  @Test
  public void timesAreCutToTheColumnsPrecision() {
    assertEquals("1970-01-01T00:00:01.234567891Z", timeOf(1_234_567_891, TimeUnit.NANOSECONDS, 9));
    assertEquals("1970-01-01T00:00:01.234Z", timeOf(1_234_567, TimeUnit.MICROSECONDS, 3));
    assertEquals("1969-12-31T23:59:59.999999Z", timeOf(-1, TimeUnit.NANOSECONDS, 6));
    assertEquals("1970-01-01T00:00:01Z", timeOf(1_999, TimeUnit.MILLISECONDS, 0));
  }

  @Test
  public void aTypeThatNoValueFitsIsRefused() {
    assertFails(
        "column v is DECIMAL(5, 2), but must be", () -> column("v", DataTypes.DECIMAL(5, 2)));
    assertFails("must be TIMESTAMP_LTZ or BIGINT", () -> column("Time", DataTypes.STRING()));
  }

  @Test
  public void aNotNullColumnThatAWriteLacksFails() {
    TableColumn column = column("v", DataTypes.INT().notNull());
    assertFails("column v is NOT NULL", () -> rowOf(column, TimeUnit.MILLISECONDS, 1));
  }

  @Test
  public void aDateOutsideTheCalendarCanBeReadOnlyAsText() {
    Column date = mock();
    when(date.name()).thenReturn("v");
    when(date.type()).thenReturn(TSDataType.DATE);
    when(date.getInt(0)).thenReturn(20260231);
    when(date.getDate(0)).thenThrow(DateTimeException.class);

    RowData asDate = rowOf(column("v", DataTypes.DATE()), TimeUnit.MILLISECONDS, 1, date);
    assertFails("20260231, which is no date", () -> asDate.getInt(0));
    RowData asText = rowOf(column("v", DataTypes.STRING()), TimeUnit.MILLISECONDS, 1, date);
    assertEquals("2026-02-31", asText.getString(0).toString());
  }

  @Test
  public void onlyANoticeThatCanChangeRowsFails() {
    Notice notice = mock();
    when(notice.kind()).thenReturn(Notice.Kind.UNOBSERVED);
    new RowDeserializer(List.of(), List.of(), OnDelete.FAIL, OnNotice.IGNORE)
        .deserialize(notice, out);
    RowDeserializer answering =
        new RowDeserializer(List.of(), List.of(), OnDelete.FAIL, OnNotice.ANSWER);
    assertFails("'on-delete'", () -> answering.deserialize(notice, out));

    when(notice.startTime()).thenReturn(1L);
    new RowDeserializer(List.of(), List.of(), OnDelete.FAIL, OnNotice.FAIL)
        .deserialize(notice, out);
  }
}
