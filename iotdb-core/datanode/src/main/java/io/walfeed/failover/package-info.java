/**
 * Serves the writes of a DataNode that is down from the copies that its replicas have.
 *
 * <p>Once a second each agent asks the others how far every group has got, in search indexes. From
 * that a replica knows what to retain, and where to start. Nothing is elected or fenced: an agent
 * skips only what a group has committed elsewhere, so a wrong guess repeats changes and loses none.
 */
package io.walfeed.failover;
