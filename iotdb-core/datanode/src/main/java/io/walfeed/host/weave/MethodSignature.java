package io.walfeed.host.weave;

import java.util.stream.Collectors;
import net.bytebuddy.description.method.MethodDescription;
import net.bytebuddy.description.type.TypeDescription;

/**
 * A method of IoTDB. Types are named by strings, because a class must not be loaded before it is
 * woven.
 *
 * @param method {@code <init>} for a constructor
 * @param parameters the simple names of their types, separated by commas, so that a type may move
 *     to another package
 */
public record MethodSignature(String type, String method, String parameters) {
  boolean matches(MethodDescription candidate) {
    return candidate.getInternalName().equals(method)
        && candidate.getParameters().asTypeList().asErasures().stream()
            .map(TypeDescription::getSimpleName)
            .collect(Collectors.joining(","))
            .equals(parameters);
  }

  @Override
  public String toString() {
    return type + "." + method + "(" + parameters + ")";
  }
}
