/**
 * Replays an incremental topic into PostgreSQL. Start at {@link io.walfeed.replay.Replay} and
 * {@link io.walfeed.replay.Verifier}. Only this package is an API, and none of those below it.
 */
package io.walfeed.replay;
