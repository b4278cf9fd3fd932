package io.walfeed.host.support;

import java.lang.reflect.Field;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Accesses the few fields for which IoTDB has no method. They are checked at start. */
public final class PrivateFields {
  private PrivateFields() {}

  public static @Nullable Object read(Object owner, String name) {
    try {
      return field(owner, name).get(owner);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  public static <T> T read(Object owner, String name, Class<T> type) {
    return type.cast(Objects.requireNonNull(read(owner, name), name));
  }

  public static void write(Object owner, String name, Object value) {
    try {
      field(owner, name).set(owner, value);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  private static Field field(Object owner, String name) throws NoSuchFieldException {
    Field field = owner.getClass().getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }
}
