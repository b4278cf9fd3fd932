package io.walfeed.host;

import java.util.stream.Collectors;
import net.bytebuddy.description.method.MethodDescription;
import net.bytebuddy.description.type.TypeDescription;

/**
 * A method of the host. Names are text, because a class must not be loaded before it is changed.
 *
 * @param method {@code <init>} for a constructor
 * @param parameters the simple names of their types, separated by commas, so that a type may move
 *     to another package
 */
record Signature(String type, String method, String parameters) {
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
