package io.walfeed.host;

import java.util.List;

/**
 * Advice on one method of the host.
 *
 * @param alternatives that method in each release, the latest first. Only the first that the host
 *     has is changed, since an older form may remain and call it.
 */
record Hook(List<Signature> alternatives, Class<?> advice) {
  Hook(String type, String method, String parameters, Class<?> advice) {
    this(List.of(new Signature(type, method, parameters)), advice);
  }
}
