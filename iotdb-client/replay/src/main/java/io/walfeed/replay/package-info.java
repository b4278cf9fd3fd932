/**
 * Replays an incremental topic into PostgreSQL. Start at {@link io.walfeed.replay.Replay} and
 * {@link io.walfeed.replay.Verifier}.
 */
package io.walfeed.replay;
