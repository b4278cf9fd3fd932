/**
 * The values that the other packages exchange: changes, rows, checkpoints, receipts, backfills and
 * gaps. Not an API.
 */
@NullMarked
package io.walfeed.replay.model;

import org.jspecify.annotations.NullMarked;
