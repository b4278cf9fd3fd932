package io.walfeed.protocol;

import org.jspecify.annotations.Nullable;

/**
 * Where a member runs, as it says itself.
 *
 * @param host null if it does not know its machine's name
 */
public record ClientProcess(@Nullable String host, long pid) {}
