package io.walfeed.queue;

/** Batches in flight now, and what has been delivered since the DataNode started. */
public record QueueCounts(int inFlight, long redeliveries, long deliveredBytes) {}
