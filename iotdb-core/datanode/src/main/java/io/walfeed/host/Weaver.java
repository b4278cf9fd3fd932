package io.walfeed.host;

import static net.bytebuddy.matcher.ElementMatchers.named;

import java.lang.instrument.ClassFileTransformer;
import java.security.ProtectionDomain;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import net.bytebuddy.ByteBuddy;
import net.bytebuddy.asm.Advice;
import net.bytebuddy.description.method.MethodDescription;
import net.bytebuddy.description.modifier.FieldManifestation;
import net.bytebuddy.description.modifier.Visibility;
import net.bytebuddy.description.type.TypeDescription;
import net.bytebuddy.dynamic.ClassFileLocator;
import net.bytebuddy.dynamic.DynamicType;
import net.bytebuddy.dynamic.scaffold.MethodGraph;
import net.bytebuddy.implementation.Implementation;
import net.bytebuddy.pool.TypePool;
import org.jspecify.annotations.Nullable;

/** Changes all of the host's classes in advance, so that none is changed unless all can be. */
final class Weaver implements ClassFileTransformer {
  private final Map<String, byte[]> woven = new ConcurrentHashMap<>();

  private Weaver() {}

  /** Throws IllegalStateException, naming what the host lacks. */
  static Weaver prepare(List<Hook> hooks, Map<String, List<String>> fields, ClassLoader loader) {
    ClassFileLocator locator = ClassFileLocator.ForClassLoader.of(loader);
    TypePool types = TypePool.Default.WithLazyResolution.of(locator);
    fields.forEach(
        (type, names) -> {
          for (String name : names) {
            if (describe(types, type).getDeclaredFields().filter(named(name)).isEmpty()) {
              throw new IllegalStateException("the host has no field " + type + "." + name);
            }
          }
        });
    Weaver weaver = new Weaver();
    hooks.stream()
        .collect(Collectors.groupingBy(Hook::type, LinkedHashMap::new, Collectors.toList()))
        .forEach(
            (type, its) -> weaver.woven.put(type.replace('.', '/'), weave(types, locator, its)));
    return weaver;
  }

  private static byte[] weave(TypePool types, ClassFileLocator locator, List<Hook> hooks) {
    TypeDescription type = describe(types, hooks.get(0).type());
    DynamicType.Builder<?> builder =
        new ByteBuddy()
            .with(MethodGraph.Compiler.ForDeclaredMethods.INSTANCE)
            .with(Implementation.Context.Disabled.Factory.INSTANCE)
            .redefine(type, locator);
    if (Hooks.WITH_STATE.contains(type.getName())) {
      builder =
          builder.defineField(
              Hooks.STATE_FIELD,
              describe(types, WalFollower.class.getName()),
              Visibility.PUBLIC,
              FieldManifestation.VOLATILE);
    }
    for (Hook hook : hooks) {
      if (type.getDeclaredMethods().filter(method -> matches(hook, method)).isEmpty()) {
        throw new IllegalStateException("the host has no method " + hook);
      }
      Advice advice = Advice.to(describe(types, hook.advice().getName()), locator);
      builder = builder.visit(advice.on(method -> matches(hook, method)));
    }
    try {
      return builder.make(types).getBytes();
    } catch (RuntimeException e) {
      throw new IllegalStateException("the hooks on " + type.getName() + " do not fit: " + e, e);
    }
  }

  private static boolean matches(Hook hook, MethodDescription method) {
    return method.getInternalName().equals(hook.method())
        && method.getParameters().asTypeList().asErasures().stream()
            .map(TypeDescription::getSimpleName)
            .collect(Collectors.joining(","))
            .equals(hook.parameters());
  }

  private static TypeDescription describe(TypePool types, String name) {
    TypePool.Resolution resolution = types.describe(name);
    if (!resolution.isResolved()) {
      throw new IllegalStateException("the host has no class " + name);
    }
    return resolution.resolve();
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
