package io.walfeed.common;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * The JSON key of a field in a stored format. It is part of that format, and never changes.
 *
 * <p>Gson's own annotation would not do: the agent's Gson is shaded, and the commands run with both
 * copies on their class path.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.FIELD)
public @interface StoredAs {
  String value();
}
