package io.walfeed.endpoint;

/**
 * The sizes that the memory budget and IoTDB's largest frame allow.
 *
 * @param batchBytes the configured size of a batch, or less under a small memory budget
 * @param replyBytes the most that one reply should carry
 */
public record ReplyLimits(int batchBytes, long replyBytes) {}
