/**
 * Turns transactions and backfilled chunks into statements, and commits them together with their
 * receipts or progress. Not an API.
 */
@NullMarked
package io.walfeed.replay.write;

import org.jspecify.annotations.NullMarked;
