/**
 * What both protocols share: a connection's membership, the loop that collects batches for a poll,
 * and the accounting of a reply's memory.
 */
package io.walfeed.endpoint;
