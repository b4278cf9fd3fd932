/**
 * Decides which changes are committed together and concurrently, and how far the checkpoints may
 * move. It knows neither database. Not an API.
 */
@NullMarked
package io.walfeed.replay.schedule;

import org.jspecify.annotations.NullMarked;
