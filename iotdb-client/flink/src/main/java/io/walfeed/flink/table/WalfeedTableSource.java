package io.walfeed.flink.table;

import io.walfeed.flink.WalfeedSource;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsReadingMetadata;
import org.apache.flink.table.connector.source.abilities.SupportsWatermarkPushDown;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.types.DataType;

/** A topic as an append-only table, with what the planner has pushed into it. */
final class WalfeedTableSource
    implements ScanTableSource,
        SupportsProjectionPushDown,
        SupportsReadingMetadata,
        SupportsWatermarkPushDown {
  private final String name;
  private final Configuration options;
  private List<TableColumn> columns;
  private List<Metadata> metadata = List.of();
  private DataType producedType;
  private WatermarkStrategy<RowData> watermarks = WatermarkStrategy.noWatermarks();

  WalfeedTableSource(
      String name, Configuration options, List<TableColumn> columns, DataType producedType) {
    this.name = name;
    this.options = options;
    this.columns = columns;
    this.producedType = producedType;
  }

  @Override
  public ChangelogMode getChangelogMode() {
    return ChangelogMode.insertOnly();
  }

  @Override
  public boolean supportsNestedProjection() {
    return false;
  }

  @Override
  public void applyProjection(int[][] projected, DataType type) {
    columns = Arrays.stream(projected).map(path -> columns.get(path[0])).toList();
    producedType = type;
  }

  @Override
  public Map<String, DataType> listReadableMetadata() {
    Map<String, DataType> readable = new LinkedHashMap<>();
    for (Metadata one : Metadata.values()) {
      readable.put(one.key(), one.type());
    }
    return readable;
  }

  @Override
  public void applyReadableMetadata(List<String> keys, DataType type) {
    metadata = keys.stream().map(Metadata::ofKey).toList();
    producedType = type;
  }

  @Override
  public void applyWatermark(WatermarkStrategy<RowData> strategy) {
    watermarks = strategy;
  }

  @Override
  public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
    RowDeserializer rows =
        new RowDeserializer(
            columns,
            metadata,
            options.get(TableOptions.ON_DELETE),
            options.get(TableOptions.ON_NOTICE));
    TypeInformation<RowData> type = context.createTypeInformation(producedType);
    WalfeedSource<RowData> source = TableOptions.build(WalfeedSource.builder(type, rows), options);
    return new DataStreamScanProvider() {
      @Override
      public DataStream<RowData> produceDataStream(
          ProviderContext provider, StreamExecutionEnvironment env) {
        DataStreamSource<RowData> stream = env.fromSource(source, watermarks, name);
        provider.generateUid("walfeed").ifPresent(stream::uid);
        return stream;
      }

      @Override
      public boolean isBounded() {
        return source.getBoundedness() == Boundedness.BOUNDED;
      }

      @Override
      public Optional<Integer> getParallelism() {
        return options.getOptional(FactoryUtil.SOURCE_PARALLELISM);
      }
    };
  }

  @Override
  public DynamicTableSource copy() {
    WalfeedTableSource copy = new WalfeedTableSource(name, options, columns, producedType);
    copy.metadata = metadata;
    copy.watermarks = watermarks;
    return copy;
  }

  @Override
  public String asSummaryString() {
    return "Walfeed topic " + options.get(TableOptions.TOPIC);
  }
}
