package io.walfeed.host.weave;

import static net.bytebuddy.matcher.ElementMatchers.named;

import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import net.bytebuddy.description.method.MethodDescription;
import net.bytebuddy.description.type.TypeDescription;
import net.bytebuddy.dynamic.ClassFileLocator;
import net.bytebuddy.pool.TypePool;

/** The class files of the host and the agent. Asking about a class does not load it. */
public final class HostClasses {
  public final ClassFileLocator locator;
  final TypePool types;

  public HostClasses(ClassFileLocator locator) {
    this.locator = locator;
    // The JDK's classes are loaded rather than parsed, as a later Java's may be too new for the
    // parser.
    types =
        new TypePool.Default.WithLazyResolution(
            new TypePool.CacheProvider.Simple(),
            locator,
            TypePool.Default.ReaderMode.FAST,
            TypePool.ClassLoading.ofPlatformLoader());
  }

  boolean has(String type) {
    return types.describe(type).isResolved();
  }

  boolean hasField(String type, String field) {
    return has(type) && !describe(type).getDeclaredFields().filter(named(field)).isEmpty();
  }

  boolean hasMethod(String type, String method) {
    return has(type) && !describe(type).getDeclaredMethods().filter(named(method)).isEmpty();
  }

  TypeDescription describe(String type) {
    if (!has(type)) {
      throw new UnsupportedHostException("the host has no class " + type);
    }
    return types.describe(type).resolve();
  }

  public void requireField(String type, String field) {
    if (describe(type).getDeclaredFields().filter(named(field)).isEmpty()) {
      throw new UnsupportedHostException("the host has no field " + type + "." + field);
    }
  }

  /** The first of the alternatives that the host has in a usable form. */
  MethodSignature choose(List<MethodSignature> alternatives, Predicate<MethodDescription> usable) {
    Optional<MethodSignature> found =
        alternatives.stream()
            .filter(one -> has(one.type()))
            .filter(
                one ->
                    describe(one.type()).getDeclaredMethods().stream()
                        .anyMatch(method -> one.matches(method) && usable.test(method)))
            .findFirst();
    return found.orElseThrow(
        () ->
            new UnsupportedHostException(
                alternatives.stream()
                    .map(MethodSignature::toString)
                    .collect(Collectors.joining(" or ", "the host has no method ", ""))));
  }
}
