package io.walfeed.host.weave;

import java.util.List;

/**
 * Advice on one method of IoTDB.
 *
 * @param alternatives that method in each release, the latest first. Only the first that exists
 *     gets the advice, since an older overload may remain and call it.
 */
public record Hook(List<MethodSignature> alternatives, Class<?> advice) {
  public Hook(String type, String method, String parameters, Class<?> advice) {
    this(List.of(new MethodSignature(type, method, parameters)), advice);
  }
}
