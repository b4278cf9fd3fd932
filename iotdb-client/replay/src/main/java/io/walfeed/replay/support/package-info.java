/**
 * What every package shares: the options, the counters, the cluster's health, and the two kinds of
 * failure. Not an API.
 */
@NullMarked
package io.walfeed.replay.support;

import org.jspecify.annotations.NullMarked;
