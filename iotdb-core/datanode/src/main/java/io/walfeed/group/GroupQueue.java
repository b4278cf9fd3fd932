package io.walfeed.group;

import io.walfeed.queue.ConsensusPrefetchingQueue;

/** A queue, and the subscription that it belongs to. */
public record GroupQueue(Subscription subscription, ConsensusPrefetchingQueue queue) {}
