package io.walfeed.official;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.commons.lang3.ClassUtils;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.jspecify.annotations.Nullable;

/** Uses a client's members by name. Look-ups are cached, since the benchmark times these calls. */
final class Reflection {
  private record Member(Class<?> owner, String name, List<Class<?>> arguments) {}

  private static final Map<Member, Optional<Method>> METHODS = new ConcurrentHashMap<>();
  private static final Map<Member, Optional<Field>> FIELDS = new ConcurrentHashMap<>();

  private Reflection() {}

  static boolean hasMethod(Object target, String name) {
    return method(target, name).isPresent();
  }

  /** Calls a method whose result is never null. */
  static Object get(Object target, String name, Object... arguments) {
    return Objects.requireNonNull(call(target, name, arguments), name);
  }

  static @Nullable Object call(Object target, String name, Object... arguments) {
    Method method =
        method(target, name, arguments)
            .orElseThrow(
                () -> new IllegalStateException(target.getClass() + " has no method " + name));
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      throw OfficialException.of(e.getTargetException());
    } catch (IllegalAccessException e) {
      throw new IllegalStateException("Cannot call " + method, e);
    }
  }

  /** The first of these fields that the target has, unless it is null. */
  static Optional<Object> field(Object target, String... names) {
    for (String name : names) {
      Optional<Field> field =
          FIELDS.computeIfAbsent(
              new Member(target.getClass(), name, List.of()),
              key -> Optional.ofNullable(FieldUtils.getField(key.owner, key.name, true)));
      if (field.isPresent()) {
        try {
          return Optional.ofNullable(field.get().get(target));
        } catch (IllegalAccessException e) {
          throw new IllegalStateException("Cannot read " + field.get(), e);
        }
      }
    }
    return Optional.empty();
  }

  private static Optional<Method> method(Object target, String name, Object... arguments) {
    Class<?>[] types = ClassUtils.toClass(arguments);
    return METHODS.computeIfAbsent(
        new Member(target.getClass(), name, List.of(types)),
        key ->
            Stream.of(key.owner.getMethods())
                .filter(method -> method.getName().equals(name))
                .filter(method -> ClassUtils.isAssignable(types, method.getParameterTypes()))
                .filter(Method::trySetAccessible)
                .findFirst());
  }
}
