package io.walfeed.host;

/**
 * Advice on one method of the host. Names are text, because a class must not be loaded before it is
 * changed.
 *
 * @param method {@code <init>} for a constructor
 * @param parameters the simple names of their types, separated by commas
 */
record Hook(String type, String method, String parameters, Class<?> advice) {
  @Override
  public String toString() {
    return type + "." + method + "(" + parameters + ")";
  }
}
