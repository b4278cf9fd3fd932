/**
 * The agent's dealings with the cluster: the topics and groups that the ConfigNode announces, what
 * the agent stores there, and the Pipes that an incremental topic must not run.
 */
package io.walfeed.host.metadata;
