/**
 * Reading IoTDB: the feed through the client's consumer, and metadata and rows by query. It knows
 * nothing of PostgreSQL. Not an API.
 */
@NullMarked
package io.walfeed.replay.source;

import org.jspecify.annotations.NullMarked;
