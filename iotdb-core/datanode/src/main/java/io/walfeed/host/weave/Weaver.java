package io.walfeed.host.weave;

import java.lang.instrument.ClassFileTransformer;
import java.security.ProtectionDomain;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import net.bytebuddy.ByteBuddy;
import net.bytebuddy.asm.Advice;
import net.bytebuddy.description.modifier.FieldManifestation;
import net.bytebuddy.description.modifier.Visibility;
import net.bytebuddy.dynamic.DynamicType;
import net.bytebuddy.dynamic.scaffold.MethodGraph;
import net.bytebuddy.dynamic.scaffold.TypeValidation;
import net.bytebuddy.implementation.Implementation;
import org.jspecify.annotations.Nullable;

/** Weaves all hooked classes in advance, so that none is changed unless all can be. */
public final class Weaver implements ClassFileTransformer {
  /** A public volatile field to add to each of those classes of IoTDB. */
  public record AddedField(Set<String> owners, String name, Class<?> type) {}

  private final Map<String, byte[]> woven = new ConcurrentHashMap<>();

  private Weaver() {}

  /** Throws {@link UnsupportedHostException}, naming what the host lacks. */
  public static Weaver prepare(List<Hook> hooks, AddedField field, HostClasses host) {
    Map<String, Map<MethodSignature, Class<?>>> byType = new LinkedHashMap<>();
    for (Hook hook : hooks) {
      MethodSignature method = host.choose(hook.alternatives(), any -> true);
      byType
          .computeIfAbsent(method.type(), any -> new LinkedHashMap<>())
          .put(method, hook.advice());
    }
    Weaver weaver = new Weaver();
    byType.forEach(
        (type, advice) ->
            weaver.woven.put(type.replace('.', '/'), weave(host, type, advice, field)));
    return weaver;
  }

  private static byte[] weave(
      HostClasses host, String type, Map<MethodSignature, Class<?>> advice, AddedField field) {
    DynamicType.Builder<?> builder =
        new ByteBuddy()
            // Validation would read every type that any method of the class names, at each start.
            .with(TypeValidation.DISABLED)
            .with(MethodGraph.Compiler.ForDeclaredMethods.INSTANCE)
            .with(Implementation.Context.Disabled.Factory.INSTANCE)
            .redefine(host.describe(type), host.locator);
    if (field.owners().contains(type)) {
      builder =
          builder.defineField(
              field.name(),
              host.describe(field.type().getName()),
              Visibility.PUBLIC,
              FieldManifestation.VOLATILE);
    }
    try {
      for (Map.Entry<MethodSignature, Class<?>> one : advice.entrySet()) {
        builder =
            builder.visit(
                Advice.to(host.describe(one.getValue().getName()), host.locator)
                    .on(one.getKey()::matches));
      }
      return builder.make(host.types).getBytes();
    } catch (RuntimeException e) {
      throw new UnsupportedHostException("the hooks on " + type + " do not fit: " + e);
    }
  }

  @Override
  public byte @Nullable [] transform(
      @Nullable ClassLoader loader,
      @Nullable String name,
      @Nullable Class<?> redefined,
      @Nullable ProtectionDomain domain,
      byte[] original) {
    return name == null || loader != Weaver.class.getClassLoader() ? null : woven.get(name);
  }
}
