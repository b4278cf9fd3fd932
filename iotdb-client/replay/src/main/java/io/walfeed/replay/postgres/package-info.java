/**
 * Talking to PostgreSQL: connection strings, sessions, timeouts, error classes, and the binary form
 * of values. Not an API.
 */
@NullMarked
package io.walfeed.replay.postgres;

import org.jspecify.annotations.NullMarked;
