package io.walfeed.flink.table;

import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.types.logical.RowType;

/** What Flink finds for {@code 'connector'='walfeed'}. */
public final class WalfeedTableFactory implements DynamicTableSourceFactory {
  @Override
  public String factoryIdentifier() {
    return "walfeed";
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return TableOptions.REQUIRED;
  }

  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    return TableOptions.OPTIONAL;
  }

  @Override
  public DynamicTableSource createDynamicTableSource(Context context) {
    FactoryUtil.TableFactoryHelper helper = FactoryUtil.createTableFactoryHelper(this, context);
    helper.validate();
    RowType columns = (RowType) context.getPhysicalRowDataType().getLogicalType();
    return new WalfeedTableSource(
        context.getObjectIdentifier().asSummaryString(),
        Configuration.fromMap(helper.getOptions().toMap()),
        columns.getFields().stream().map(TableColumn::of).toList(),
        context.getPhysicalRowDataType());
  }
}
