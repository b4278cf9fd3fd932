/**
 * Consumer groups: their registration in the cluster, their members and privileges, their saved
 * progress, and the WAL that is retained for them. A {@code Subscription} is one group on one
 * topic, and has a queue for each region. The {@code Stored} records are the formats on disk and on
 * the ConfigNode.
 */
package io.walfeed.group;
