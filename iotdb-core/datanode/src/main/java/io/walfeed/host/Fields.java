package io.walfeed.host;

import java.lang.reflect.Field;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Reaches the few fields that the host has no method for. {@link HostCheck} has seen that they
 * exist.
 */
final class Fields {
  private Fields() {}

  static @Nullable Object read(Object owner, String name) {
    try {
      return field(owner, name).get(owner);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  static <T> T read(Object owner, String name, Class<T> type) {
    return type.cast(Objects.requireNonNull(read(owner, name), name));
  }

  static void write(Object owner, String name, Object value) {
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
