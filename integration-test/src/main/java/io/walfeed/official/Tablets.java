package io.walfeed.official;

import static io.walfeed.official.Reflection.field;
import static io.walfeed.official.Reflection.get;

import java.util.ArrayList;
import java.util.List;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.utils.Binary;
import org.apache.tsfile.utils.BitMap;
import org.apache.tsfile.write.record.Tablet;
import org.apache.tsfile.write.record.Tablet.ColumnCategory;
import org.apache.tsfile.write.schema.IMeasurementSchema;
import org.apache.tsfile.write.schema.MeasurementSchema;

/**
 * Brings a tablet over from another release of TsFile. It reads fields, since 1.3's tablet has no
 * accessors, and shares the arrays of numbers, so that a benchmark pays for no copy.
 */
final class Tablets {
  private Tablets() {}

  static Tablet convert(Object tablet) {
    if (tablet instanceof Tablet ours) {
      return ours;
    }
    List<IMeasurementSchema> schemas = new ArrayList<>();
    for (Object schema : (List<?>) required(tablet, "schemas")) {
      schemas.add(
          new MeasurementSchema(
              (String) required(schema, "measurementName", "measurementId"),
              TSDataType.valueOf(((Enum<?>) get(schema, "getType")).name())));
    }
    List<ColumnCategory> categories =
        field(tablet, "columnCategories")
            .map(theirs -> ((List<?>) theirs).stream().map(Tablets::category).toList())
            .orElseGet(() -> ColumnCategory.nCopy(ColumnCategory.FIELD, schemas.size()));
    Object[] values = ((Object[]) required(tablet, "values")).clone();
    for (int column = 0; column < values.length; column++) {
      if (schemas.get(column).getType().isBinary()) {
        values[column] = binaries((Object[]) values[column]);
      }
    }
    return new Tablet(
        (String) required(tablet, "insertTargetName", "deviceId"),
        schemas,
        categories,
        (long[]) required(tablet, "timestamps"),
        values,
        bitMaps((Object[]) field(tablet, "bitMaps").orElse(new Object[values.length])),
        (int) required(tablet, "rowSize"));
  }

  private static ColumnCategory category(Object category) {
    return ColumnCategory.valueOf(((Enum<?>) category).name());
  }

  private static Binary[] binaries(Object[] theirs) {
    Binary[] ours = new Binary[theirs.length];
    for (int row = 0; row < ours.length; row++) {
      if (theirs[row] != null) {
        ours[row] = new Binary((byte[]) get(theirs[row], "getValues"));
      }
    }
    return ours;
  }

  private static BitMap[] bitMaps(Object[] theirs) {
    BitMap[] ours = new BitMap[theirs.length];
    for (int column = 0; column < ours.length; column++) {
      Object nulls = theirs[column];
      if (nulls != null) {
        ours[column] = new BitMap((int) get(nulls, "getSize"), (byte[]) get(nulls, "getByteArray"));
      }
    }
    return ours;
  }

  private static Object required(Object target, String... names) {
    return field(target, names)
        .orElseThrow(() -> new IllegalStateException(target.getClass() + " lacks " + names[0]));
  }
}
